import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { canvasOf, paletteItem, titleOf } from './support/canvas.ts';
import { Editor, expect, test } from './support/index.ts';
import { sampleFlow } from './support/sample-flow.ts';

test.beforeEach(({ engine }) => engine.write('parcels.json', sampleFlow()));

test('undo brings back a deleted processor with its settings and both connections', async ({
  page,
  editor,
  engine,
}) => {
  await editor.open('/flows/parcels');
  await titleOf(editor.node('tag')).click();
  await page.keyboard.press('Delete');
  await expect(editor.node('tag')).toBeHidden();
  await expect(editor.queue('make', 'tag')).toBeHidden();
  await editor.apply();
  expect(JSON.parse(engine.read('parcels.json')).connections).toEqual([{ from: 'trim', to: 'log' }]);

  await page.getByRole('button', { name: 'Undo: Delete' }).click();
  await expect(editor.queue('tag', 'trim')).toBeVisible();
  await page.keyboard.press('ControlOrMeta+Shift+Z');
  await expect(editor.node('tag')).toBeHidden();
  await page.keyboard.press('ControlOrMeta+Z');
  await editor.apply();
  expect(JSON.parse(engine.read('parcels.json'))).toMatchObject(sampleFlow());
});

test('typing is one undo step, and a changed setting changes one line of the file', async ({
  page,
  editor,
  engine,
}) => {
  await editor.open('/flows/parcels?processor=log');
  const message = editor.inspector.getByLabel('Message');
  await message.fill('First');
  await editor.apply();
  const before = engine.read('parcels.json').split('\n');
  await message.press('End');
  await message.pressSequentially(' and second');
  await page.keyboard.press('ControlOrMeta+S');
  await expect(page.getByText('Version 3', { exact: true })).toBeVisible();
  const after = engine.read('parcels.json').split('\n');
  expect(after.filter((line, index) => line !== before[index])).toEqual([expect.stringContaining('First and second')]);
  await page.getByRole('button', { name: /^Undo/ }).click();
  await expect(message).toHaveValue('First');
});

test('a draft survives a reload and the Back button, with its numbers as typed', async ({ page, editor, engine }) => {
  await editor.open('/flows/parcels');
  for (const type of ['Pick', 'Omit', 'Merge']) await paletteItem(page, type).click();
  await editor.inspector.getByRole('textbox', { name: 'Fields' }).fill('{"serial": 9007199254740993, "price": 1.50}');
  await page.reload();
  await expect(editor.inspector.getByRole('textbox', { name: 'Fields' })).toContainText('9007199254740993');
  await page.getByRole('link', { name: 'Services' }).click();
  await page.goBack();
  await expect(page.getByText('5 unapplied changes')).toBeVisible();
  await editor.apply();
  expect(Object.keys(JSON.parse(engine.read('parcels.json')).processors)).toEqual(
    expect.arrayContaining(['pick', 'omit', 'merge']),
  );
  expect(engine.read('parcels.json')).toMatch(/9007199254740993[\s\S]*1\.50/);
});

test('of two editors, the second to save gets a conflict and both keep their work', async ({
  page,
  editor,
  engine,
  browser,
}) => {
  await editor.open('/flows/parcels?processor=log');
  const context = await browser.newContext();
  const second = await Editor.watch(await context.newPage(), engine);
  await second.open('/flows/parcels?processor=log');
  await second.inspector.getByLabel('Message').fill('Second');
  await second.inspector.getByLabel('Limit').fill('7');

  await editor.inspector.getByLabel('Message').fill('First');
  await editor.inspector.getByLabel('Name', { exact: true }).fill('Show parcels');
  await editor.apply();
  await expect(second.page.getByText('Version 2 was saved elsewhere')).toBeVisible();
  await second.page.reload();
  await second.page.getByRole('button', { name: 'Apply', exact: true }).click();
  const conflict = second.page.getByRole('dialog', { name: 'This flow was changed elsewhere' });
  await expect(conflict.getByRole('button', { name: 'Merge' })).toBeDisabled();
  expect(JSON.parse(engine.read('parcels.json')).processors.log.config).toEqual({ message: 'First' });
  await conflict.getByRole('radio', { name: 'Keep theirs First' }).check();
  await second.checkScreen('conflict');
  await conflict.getByRole('button', { name: 'Merge' }).click();
  await second.apply();

  expect(JSON.parse(engine.read('parcels.json')).processors.log).toMatchObject({
    name: 'Show parcels',
    config: { message: 'First', limit: 7 },
  });
  await expect(editor.inspector.getByLabel('Limit')).toHaveValue('7');
  await expect(page.getByText('saved elsewhere')).toBeHidden();
  second.expectCleanConsole();
  await context.close();
});

test('an edit to the file shows up by itself', async ({ page, editor, engine }) => {
  await editor.open('/flows/parcels');
  await expect(canvasOf(page)).toBeVisible();
  engine.write('parcels.json', { ...sampleFlow(), name: 'Letters' });
  await expect(page.getByRole('heading', { name: 'Letters' })).toBeVisible();
});

test('a file that is damaged or deleted under the editor is pointed out, and the flow can be saved anew', async ({
  page,
  editor,
  engine,
}) => {
  editor.allowConsoleError(/404/);
  await editor.open('/flows/parcels');
  await expect(canvasOf(page)).toBeVisible();
  const damage = page.getByText('parcels.json cannot be read at line 1');
  engine.write('parcels.json', '{"millrace": 1, "name": ');
  await expect(damage).toBeVisible();
  engine.write('parcels.json', sampleFlow());
  await expect(damage).toBeHidden();

  rmSync(join(engine.flows, 'parcels.json'));
  await expect(page.getByText('parcels.json was deleted or renamed')).toBeVisible();
  await editor.checkScreen('file-gone');
  await page.getByRole('button', { name: 'Save as a new flow' }).click();
  await expect(page).toHaveURL(/parcels-2$/);
  await expect(editor.node('tag')).toBeVisible();
  expect(JSON.parse(engine.read('parcels-2.json')).processors).toMatchObject(sampleFlow().processors);
});

test('a processor of an unknown type is marked, and saved as it was', async ({ page, editor, engine }) => {
  const flow = sampleFlow();
  flow.processors.tag = { type: 'Teleport', config: { to: { planet: 'Mars' } } };
  engine.write('parcels.json', flow);
  await editor.open('/flows/parcels?processor=tag');
  await expect(editor.node('tag')).toContainText('Unknown type Teleport');
  await expect(editor.node('tag')).toContainText('Invalid');
  await expect(editor.inspector.getByRole('textbox', { name: 'Settings as JSON' })).toContainText('Mars');
  await editor.checkScreen('unknown-type');
  await titleOf(editor.node('trim')).click();
  await page.keyboard.press('F2');
  await expect(editor.inspector.getByLabel('Name', { exact: true })).toBeFocused();
  await page.keyboard.type('Tidy');
  await editor.apply();
  flow.processors.trim!.name = 'Tidy';
  expect(JSON.parse(engine.read('parcels.json'))).toMatchObject(flow);
});

test('markup in names, settings and notes is shown as text', async ({ page, editor, engine }) => {
  const markup = '<img src=x onerror="document.title=1"><b>bold</b>';
  const flow = sampleFlow();
  flow.processors.log = { ...flow.processors.log, name: markup, config: { message: markup } };
  const text = `**Careful** ${markup} [link](javascript:void(0)) ![picture](/logo.svg)`;
  const layout = {
    notes: { hint: { text, x: 0, y: 240, width: 480, height: 120 } },
    groups: { all: { name: markup, processors: ['log'] } },
  };
  engine.write('parcels.json', { ...flow, name: markup, layout });
  await editor.open('/flows/parcels');
  await expect(page.getByRole('heading', { level: 1 })).toHaveText(markup);
  await expect(editor.node('log')).toContainText(markup);
  await expect(editor.node('group:all')).toContainText(markup);
  await expect(editor.node('note:hint')).toContainText(`Careful ${markup} link picture`);
  await expect(page.getByRole('main').locator('img, b:text("bold"), [href^=javascript]')).toHaveCount(0);
});

test('each tab has its own draft, and one that a closed tab left is offered', async ({
  page,
  editor,
  engine,
  context,
}) => {
  await editor.open('/flows/parcels?processor=tag');
  await editor.inspector.getByLabel('Name', { exact: true }).fill('Tag in A');
  await page.getByRole('link', { name: 'Flows' }).first().click();

  const second = await Editor.watch(await context.newPage(), engine);
  await second.open('/flows/parcels?processor=trim');
  await expect(second.page.getByText('Another tab kept a draft')).toBeVisible();
  await second.checkScreen('other-draft');
  await second.inspector.getByLabel('Name', { exact: true }).fill('Trim in B');
  await second.apply();
  expect(engine.read('parcels.json')).not.toContain('Tag in A');

  await page.goBack();
  await expect(editor.node('tag')).toContainText('Tag in A');
  await page.close();
  await second.page.reload();
  await second.page.getByRole('button', { name: 'Open it here' }).click();
  await second.page.getByRole('button', { name: 'Review and merge' }).click();
  await second.page.getByRole('button', { name: 'Merge', exact: true }).click();
  await second.apply();
  expect(engine.read('parcels.json')).toMatch(/Tag in A[\s\S]*Trim in B/);
  second.expectCleanConsole();
});

test("a draft from before drafts had tabs opens, and a deleted flow's draft stays out of its successor", async ({
  page,
  editor,
  engine,
}) => {
  editor.allowConsoleError(/404/);
  await editor.open('/');
  const kept = JSON.stringify({ baseVersion: 1, draft: { ...sampleFlow(), name: 'Letters' } });
  await page.evaluate((text) => localStorage.setItem('millrace.draft.parcels', text), kept);
  await editor.open('/flows/parcels');
  await expect(page.getByRole('heading', { name: 'Letters' })).toBeVisible();

  await page.evaluate(async (flow) => {
    await fetch('/api/flows/parcels', { method: 'DELETE' });
    await fetch('/api/flows', {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ flow }),
    });
  }, sampleFlow());
  await page.getByRole('button', { name: 'Apply', exact: true }).click();
  await expect(page.getByText('was deleted, and is now another flow')).toBeVisible();
  await page.reload();
  await expect(page.getByRole('heading', { name: 'Parcels' })).toBeVisible();
  expect(engine.read('parcels.json')).not.toContain('Letters');
});

test('a step that one removed and the other connected is a clash', async ({ page, editor, engine }) => {
  await editor.open('/flows/parcels');
  await titleOf(editor.node('trim')).click();
  await page.keyboard.press('Delete');
  const theirs = sampleFlow();
  theirs.connections.push({ from: 'trim', to: 'tag', relationships: ['failure'] });
  engine.write('parcels.json', theirs);
  await page.getByRole('button', { name: 'Review and merge' }).click();
  await page.getByRole('radio', { name: /Keep theirs.*Drop note → Tag depot \(failure\)/ }).check();
  await editor.checkScreen('wiring-clash');
  await page.getByRole('button', { name: 'Merge', exact: true }).click();
  await expect(editor.queue('trim', 'log')).toBeVisible();
});
