import { paletteItem, titleOf } from './support/canvas.ts';
import { Editor, expect, test } from './support/index.ts';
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

  const uri = editor.inspector.getByLabel('URI', { exact: true });
  await uri.pressSequentially(`mongodb://clerk:${CANARY}@127.0.0.1/shop`);
  await page.keyboard.press('Enter');
  await expect(uri).toHaveValue('mongodb://clerk:#{log_uri_password}@127.0.0.1/shop');
  await expect(editor.inspector.getByRole('group', { name: 'Secret log_uri_password' })).toContainText(
    /Set.*clerk:\*+@127.0.0.1\/shop/,
  );

  await editor.inspector.getByRole('button', { name: 'Advanced' }).click();
  await editor.inspector.getByLabel('Password', { exact: true }).fill(`${CANARY}-old`);
  await page.keyboard.press('Enter');
  await editor.inspector
    .getByRole('group', { name: 'Password', exact: true })
    .getByRole('button', { name: 'Replace' })
    .click();
  await page.keyboard.type(`${CANARY}-new`);
  await page.keyboard.press('Enter');
  await expect
    .poll(() => secrets.map((body) => JSON.parse(body).value))
    .toEqual([CANARY, `${CANARY}-old`, `${CANARY}-new`]);
  await editor.checkScreen('secrets');

  await titleOf(editor.node('log')).click();
  await page.keyboard.press('ControlOrMeta+C');
  const copied = await page.evaluate(() => navigator.clipboard.readText());
  expect(JSON.parse(copied).processors.log.config).toMatchObject({ password: '#{log_password}' });
  await expect.poll(stored).toContain('log_password');
  const draft = await stored();
  await editor.apply();
  expect(JSON.parse(engine.read('parcels.json')).parameters).toEqual({
    log_uri_password: { secret: true },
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

const storing = (name: string, database: string) => ({
  ...sampleFlow(),
  name,
  parameters: { collection: { default: `${database}-parcels` } },
  processors: {
    ...sampleFlow().processors,
    log: {
      type: 'MongoStore',
      name: 'Store',
      config: { uri: `mongodb://clerk:${CANARY}-${database}@127.0.0.1:1/${database}`, collection: '#{collection}' },
    },
  },
});

async function expectToWrite({ page }: Editor, ...places: RegExp[]): Promise<void> {
  await page.getByRole('button', { name: 'Start', exact: true }).click();
  await expect(page.getByRole('dialog').getByRole('listitem').filter({ hasText: 'Writes' })).toHaveText(places);
}

test('a URI follows a reload, a discard, a restored version and a paste', async ({ page, editor, engine }) => {
  engine.write('live.json', storing('Live', 'prod'));
  engine.write('old.json', storing('Old', 'archive'));
  await editor.open('/flows/live?processor=log');
  const uri = editor.inspector.getByLabel('URI', { exact: true });
  await uri.clear();
  await uri.pressSequentially(`mongodb://clerk:${CANARY}-scratch@127.0.0.1:1/scratch`);
  await expect(page.getByRole('button', { name: 'Apply', exact: true })).toBeEnabled();
  await page.reload();
  await expect(uri).toHaveValue('mongodb://clerk:#{log_uri_password}@127.0.0.1:1/scratch');
  await expectToWrite(editor, /clerk:\*\*\*@127.0.0.1:1\/scratch/);
  await page.keyboard.press('Escape');
  await page.getByRole('button', { name: 'Flow menu' }).click();
  await page.getByRole('menuitem', { name: 'Discard unapplied changes' }).click();
  await page.getByRole('button', { name: 'Discard', exact: true }).click();
  await expectToWrite(editor, /1\/prod/);
  await page.keyboard.press('Escape');

  await page.getByRole('button', { name: /^Undo/ }).click();
  await editor.apply();
  await page.getByRole('button', { name: 'Versions' }).click();
  await expect(page.getByRole('list', { name: 'Changes' })).toContainText(
    /\*\*\*@127.0.0.1:1\/prod.*replaced.*scratch/,
  );
  await editor.checkScreen('secret-versions');
  await page.getByRole('radio', { name: /Version 1/ }).click();
  await page.getByRole('button', { name: 'Restore as draft' }).click();
  await expect(uri).toHaveValue(/prod$/);

  await editor.open('/flows/old');
  await titleOf(editor.node('log')).click();
  await page.keyboard.press('ControlOrMeta+C');
  await editor.open('/flows/live');
  await titleOf(editor.node('tag')).click();
  await page.keyboard.press('ControlOrMeta+V');
  await expectToWrite(editor, /prod-parcels.*1\/prod/, /archive-parcels.*1\/archive/);
  await editor.checkScreen('secret-start');
});

test('two tabs that each add a store keep their own passwords', async ({ page, editor, engine, context }) => {
  engine.write('parcels.json', sampleFlow());
  const second = await Editor.watch(await context.newPage(), engine);
  const sent: Record<string, string> = {};
  context.on('request', (request) => {
    if (request.url().includes('/revisions/')) sent[request.url().split('/').at(-1)!] = request.postDataJSON().value;
  });
  for (const [tab, database] of [
    [editor, 'first'],
    [second, 'second'],
  ] as const) {
    await tab.open('/flows/parcels');
    await paletteItem(tab.page, 'MongoStore').click();
    await tab.inspector.getByLabel('Collection').fill('parcels');
    await tab.inspector.getByLabel('URI', { exact: true }).fill(`mongodb://clerk:${database}-word@127.0.0.1:1/shop`);
    await tab.page.keyboard.press('Enter');
  }
  await second.apply();
  await page.getByRole('button', { name: 'Review and merge' }).click();
  await page.getByRole('button', { name: 'Merge', exact: true }).click();
  await expect(editor.inspector.getByLabel('Collection')).toBeHidden();
  // The merge puts it below the other store, which may be past the edge of the canvas.
  await page.getByRole('button', { name: 'Fit the flow in view' }).click();
  await expect(titleOf(editor.node('mongo-store-2'))).toHaveText('Mongo store 2');
  await titleOf(editor.node('mongo-store-2')).click();
  await expect(editor.inspector.getByRole('group', { name: 'Secret mongo_store_2_uri_password' })).toBeVisible();
  await page.keyboard.press('ControlOrMeta+C');
  const { parameters } = JSON.parse(await page.evaluate(() => navigator.clipboard.readText()));
  expect(sent[parameters.mongo_store_2_uri_password.stored.id.split('/').at(-1)]).toBe('first-word');
  second.expectCleanConsole();
});
