import { Editor, expect, test } from './support/index.ts';

const FLOW = {
  millrace: 1,
  name: 'Odd names',
  processors: {
    read: { type: 'ReadFile', config: { path: 'in.jsonl' } },
    typed: { type: 'UpdateRecord', config: { types: { n: 'integer' } }, discard: ['success'] },
  },
  connections: [{ from: 'read', to: 'typed' }],
};

test('a viewer looks but cannot act, until the owner revokes the token', async ({ page, browser, engine, editor }) => {
  engine.write('odd.json', FLOW);
  engine.write('in.jsonl', '{"n":1,"__proto__":{"polluted":"passed"}}\n{"n":"x","__proto__":{"polluted":"held"}}\n');
  await editor.open('/flows/odd');
  await editor.startFlow();
  await page.getByRole('link', { name: 'Access' }).click();
  await page.getByRole('button', { name: 'New token' }).click();
  await page.getByLabel('Name').fill('wall');
  await page.getByRole('button', { name: 'Make token' }).click();
  const link = await page.getByRole('textbox', { name: 'Sign-in link' }).inputValue();
  await page.getByRole('button', { name: 'Done' }).click();
  await expect(page.getByRole('table', { name: 'Audit list' })).toContainText(/Create token.*Start/);
  await editor.checkScreen('access');

  const other = await (await browser.newContext()).newPage();
  const viewer = await Editor.watch(other, engine);
  await other.goto(link);
  await expect(other.getByRole('button', { name: 'New flow' })).toBeDisabled();
  await other.getByRole('link', { name: 'Odd names' }).click();
  await expect(other.getByRole('button', { name: 'Start', exact: true })).toBeDisabled();
  await viewer.node('read').click();
  await expect(viewer.inspector.getByRole('combobox', { name: 'Path', exact: true })).toBeDisabled();
  await other.keyboard.press('Delete');
  await expect(viewer.node('read')).toBeVisible();
  await viewer.checkScreen('viewer');
  await other.getByRole('tab', { name: /Queue/ }).click();
  await viewer.node('typed').click();
  await expect(other.getByRole('button', { name: /^Retry/ })).toBeDisabled();
  await expect(other.getByRole('columnheader', { name: /__proto__/ })).toBeVisible();
  await other.getByRole('link', { name: 'Provenance' }).click();
  await other
    .getByText(/passed/)
    .first()
    .click();
  await expect(other.getByRole('button', { name: /^Replay/ }).first()).toBeDisabled();
  await expect(other.getByText('__proto__').first()).toBeVisible();
  expect(await other.evaluate('({}).polluted')).toBeUndefined();
  viewer.expectCleanConsole();

  await page.getByRole('button', { name: 'Revoke wall' }).click();
  await page.getByRole('dialog').getByRole('button', { name: 'Revoke' }).click();
  await expect(other.getByRole('heading', { name: 'Sign in to Millrace' })).toBeVisible();
  await expect(other.getByText('The token "wall" was revoked.')).toBeVisible();
  await other.context().close();

  await page.getByRole('link', { name: 'Flows' }).click();
  await page.getByRole('link', { name: 'Odd names' }).click();
  await page.getByRole('button', { name: 'Odd names', exact: true }).click();
  await editor.checkScreen('flow-settings');
  await page.getByRole('button', { name: 'Erase…' }).click();
  await page.getByRole('button', { name: 'Erase history' }).click();
  await expect(page.getByText('Erased the history of “Odd names”')).toBeVisible();
  expect((await engine.cli('provenance', '--where', 'n=1').catch((ended) => ended)).stdout).toBe('');
});
