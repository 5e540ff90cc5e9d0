import { titleOf } from './support/canvas.ts';
import { expect, test } from './support/index.ts';
import { sampleFlow } from './support/sample-flow.ts';

test('Start says what will start; a disabled writer stays off, and its queue is not lost unasked', async ({
  page,
  editor,
  engine,
}) => {
  const flow = sampleFlow();
  flow.processors.log = {
    type: 'MongoStore',
    name: 'Store parcels',
    disabled: true,
    config: { collection: 'parcels' },
  };
  engine.write('parcels.json', flow);
  await editor.open('/flows/parcels');
  const state = page.getByRole('status', { name: 'Flow state' });
  const dialog = page.getByRole('dialog');
  await page.getByRole('button', { name: 'Start', exact: true }).click();
  await expect(dialog).toContainText('3 processors will start. 1 disabled stays off.');
  await expect(dialog.getByRole('listitem').filter({ hasText: 'Store parcels' })).toContainText('Stays off');
  await editor.checkScreen('start');
  await dialog.getByRole('button', { name: 'Cancel' }).click();
  await expect(page.getByRole('button', { name: 'Start', exact: true })).toBeFocused();
  await expect(state).toHaveText('Stopped');

  await editor.startFlow();
  await expect(editor.queue('trim', 'log')).toHaveText('3');
  await expect(editor.node('log')).toContainText('Disabled');

  await page.getByRole('button', { name: 'Stop', exact: true }).click();
  await page.getByRole('button', { name: 'Start', exact: true }).click();
  await expect(dialog.getByRole('radio', { name: /^Resume.*3 queued records/ })).toBeChecked();
  await editor.checkScreen('resume');
  await page.keyboard.press('Escape');

  await titleOf(editor.node('log')).click();
  await page.keyboard.press('Delete');
  await expect(dialog).toContainText('Drop 3 queued records?');
  await dialog.getByRole('button', { name: 'Cancel' }).click();
  await expect(editor.node('log')).toBeVisible();
  await page.keyboard.press('Delete');
  await dialog.getByRole('button', { name: 'Delete' }).click();
  await editor.apply();
  const dropped = async () =>
    (await (await page.request.get(`${engine.link.origin}/api/provenance?outcome=dropped`)).json()).hits;
  await expect.poll(dropped).toHaveLength(3);
});

test('Start lists what blocks it, and a click leads to the setting', async ({ page, editor, engine }) => {
  const flow = sampleFlow();
  flow.processors.trim!.config = {};
  engine.write('parcels.json', flow);
  await editor.open('/flows/parcels');
  await page.getByRole('button', { name: 'Start', exact: true }).click();
  await expect(page.getByRole('dialog', { name: 'This flow cannot start yet' })).toBeVisible();
  await editor.checkScreen('blocked');
  await page
    .getByRole('dialog')
    .getByRole('button', { name: /Drop note/ })
    .click();
  await expect(editor.inspector.getByLabel('Fields 1')).toBeFocused();
  await page.keyboard.type('note');
  await editor.startFlow();
  await expect(page.getByRole('status', { name: 'Flow state' })).toHaveText('Finished');
  expect(engine.output).toContain('Parcel {"id":1,"depot":"north"}');
});

test('a schedule is set, and a setting applied while the flow runs', async ({ page, editor, engine }) => {
  engine.write('parcels.json', sampleFlow());
  await editor.open('/flows/parcels?processor=make');
  await editor.inspector.getByRole('tab', { name: 'Scheduling' }).click();
  await editor.inspector.getByRole('combobox', { name: 'Read' }).click();
  await page.getByRole('option', { name: 'On an interval' }).click();
  await editor.inspector.getByLabel('Every').fill('1');
  await page.getByRole('option', { name: '1s seconds' }).click();
  await editor.startFlow();
  await expect(editor.inspector).toContainText('Next read');
  await editor.checkScreen('schedule');

  await titleOf(editor.node('tag')).click();
  await editor.inspector.getByRole('textbox', { name: 'Fields' }).fill('{"depot": "south"}');
  await editor.apply();
  await expect.poll(() => engine.output).toMatch(/"depot":"north"[\s\S]*"depot":"south"/);
  await editor.inspector.getByRole('tab', { name: 'Stats' }).click();
  await expect(editor.inspector.getByRole('figure', { name: /Records a minute/ })).toContainText('peak');
  await editor.checkScreen('stats');
});

test('the editor outlasts the engine going away, and carries on when it is back', async ({ page, editor, engine }) => {
  editor.allowConsoleError(/ERR_CONNECTION_(REFUSED|RESET)|ERR_EMPTY_RESPONSE|WebSocket connection/);
  const flow = sampleFlow();
  flow.processors.make!.schedule = { every: '1s' };
  engine.write('parcels.json', flow);
  await editor.open('/flows/parcels?processor=log');
  await editor.startFlow();
  await expect.poll(() => engine.output).toContain('Parcel');

  await engine.stop();
  await expect(page.getByText('The engine is not answering.')).toBeVisible();
  await editor.inspector.getByLabel('Message').fill('Written offline');
  await editor.checkScreen('offline');

  await engine.start();
  await expect(page.getByText('The engine is not answering.')).toBeHidden();
  await editor.apply();
  await expect.poll(() => engine.output).toContain('Written offline');
});

test('without the printed link, the editor says how to sign in', async ({ page, editor, engine }) => {
  editor.allowConsoleError(/401/);
  await engine.start();
  await page.goto(engine.link.origin);
  await page.getByLabel('Sign-in link').fill('not the token');
  await page.keyboard.press('Enter');
  await expect(page.getByLabel('Sign-in link')).toHaveAttribute('aria-invalid', 'true');
  await editor.checkScreen('sign-in');
  await page.goto(engine.link.href);
  await expect(page.getByRole('navigation', { name: 'Screens' })).toBeVisible();
  expect(page.url()).toBe(`${engine.link.origin}/`);
});
