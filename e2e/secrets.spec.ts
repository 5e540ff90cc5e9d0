import { titleOf } from './support/canvas.ts';
import { expect, test } from './support/index.ts';
import { sampleFlow } from './support/sample-flow.ts';

const CANARY = 'heron-47';

test('a typed password reaches the secret store and nothing else', async ({ page, editor, engine }) => {
  const flow = sampleFlow();
  flow.processors.log = { type: 'MongoStore', config: { collection: 'parcels' } };
  engine.write('parcels.json', flow);
  const traffic: string[] = [];
  const secrets: string[] = [];
  page.on('request', (request) =>
    (request.url().includes('/secrets/') ? secrets : traffic).push(request.postData() ?? ''),
  );
  page.on(
    'response',
    async (response) => response.url().includes('/api/') && traffic.push(await response.text().catch(() => '')),
  );
  const stored = () => page.evaluate(() => JSON.stringify([localStorage, sessionStorage]));
  await editor.open('/flows/parcels?processor=log');

  // Paused before the @, where the password cannot yet be told from a port.
  await editor.inspector.getByLabel('URI').pressSequentially(`mongodb://clerk:${CANARY}`);
  await expect.poll(stored).toContain('mongodb://clerk');
  expect(await stored()).not.toContain('clerk:');
  await page.keyboard.type('@127.0.0.1/shop');
  await page.keyboard.press('Enter');
  await expect(editor.inspector.getByRole('group', { name: 'URI' })).toContainText('Set');

  await editor.inspector.getByRole('button', { name: 'Advanced' }).click();
  await editor.inspector.getByLabel('Password', { exact: true }).fill(`${CANARY}-old`);
  await page.keyboard.press('Enter');
  await editor.inspector.getByRole('group', { name: 'Password' }).getByRole('button', { name: 'Replace' }).click();
  await page.keyboard.type(`${CANARY}-new`);
  await page.keyboard.press('Enter');
  await expect
    .poll(() => secrets.map((body) => JSON.parse(body).value))
    .toEqual([`mongodb://clerk:${CANARY}@127.0.0.1/shop`, `${CANARY}-old`, `${CANARY}-new`]);
  await editor.checkScreen('secrets');

  await titleOf(editor.node('log')).click();
  await page.keyboard.press('ControlOrMeta+C');
  const copied = await page.evaluate(() => navigator.clipboard.readText());
  expect(JSON.parse(copied).processors.log.config).toMatchObject({ uri: '#{log_uri}', password: '#{log_password}' });
  await expect.poll(stored).toContain('log_password');
  const draft = await stored();
  await editor.apply();
  expect(JSON.parse(engine.read('parcels.json')).parameters).toEqual({
    log_uri: { secret: true },
    log_password: { secret: true },
  });
  expect(
    [copied, draft, engine.read('parcels.json'), engine.output, await page.content(), ...traffic].join(),
  ).not.toContain(CANARY);
});

test('a password typed into the JSON view is moved out too', async ({ page, editor, engine }) => {
  engine.write('parcels.json', { ...sampleFlow(), processors: { save: { type: 'MongoStore' } }, connections: [] });
  await editor.open('/flows/parcels?processor=save');
  await editor.inspector.getByRole('button', { name: 'Edit as JSON' }).click();
  const json = editor.inspector.getByRole('textbox', { name: 'Settings as JSON' });
  await json.fill(`{"collection": "parcels", "user": "clerk", "password": "${CANARY}"}`);
  await json.blur();
  await expect(json).toContainText('#{save_password}');
  await expect.poll(() => page.evaluate(() => JSON.stringify(localStorage))).toContain('#{save_password}');
  expect(await page.evaluate(() => JSON.stringify(localStorage))).not.toContain(CANARY);
});
