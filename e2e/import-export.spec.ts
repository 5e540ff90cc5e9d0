import { readdirSync } from 'node:fs';
import { nifiTemplate } from '../test-support/nifi-export.ts';
import { titleOf } from './support/canvas.ts';
import { downloadBy, loansFlow, writeLoans } from './support/data-views.ts';
import { expect, test } from './support/index.ts';

const BAD_FILES: [content: string | Buffer, reason: RegExp][] = [
  ['{\n  "millrace": 1,\n  "name": "Cut off', /Line 3/],
  ['{"nodes": [], "connections": {}}', /export from n8n/],
  ['loan,title\n1,Tides\n', /JSON/],
  ['{"millrace": 1, "procesors": {}}', /processors/],
  ['', /empty/i],
  [Buffer.from([0x89, 0x50, 0x4e, 0x47, 0, 0xff]), /UTF-8/],
  [Buffer.alloc(17 * 2 ** 20, ' '), /at most 16 MB/],
];

test('a broken or foreign file is refused with its reason, and changes nothing', async ({ page, editor, engine }) => {
  await editor.open();
  await page.getByRole('button', { name: 'Import', exact: true }).click();
  const dialog = page.getByRole('dialog');
  await editor.checkScreen('import');
  for (const [index, [content, reason]] of BAD_FILES.entries()) {
    const file = { name: 'flow.json', mimeType: 'application/json', buffer: Buffer.from(content) };
    await dialog.locator('input[type=file]').setInputFiles(file);
    await expect(dialog.getByRole('status')).toContainText('This cannot be imported');
    await expect(dialog.getByRole('status')).toContainText(reason);
    await expect(dialog.getByRole('button', { name: 'Import' })).toBeDisabled();
    if (index === 0) await editor.checkScreen('import-refused');
    await dialog.getByRole('button', { name: 'Choose another file' }).click();
  }
  expect(readdirSync(engine.flows)).toEqual([]);
});

test('a pasted flow shows what it lacks, and is added without starting', async ({ page, editor, engine }) => {
  const flow = { ...loansFlow(), services: {}, parameters: { library: { secret: true } } };
  flow.processors.hide = { type: 'Translate', name: 'Translate title', config: { into: 'nl' } };
  flow.processors.save = { type: 'MongoStore', name: 'Save loans', config: { uri: '#{library}', collection: 'loans' } };
  await editor.open();
  await page.getByRole('button', { name: 'Import', exact: true }).click();
  await page.keyboard.insertText(JSON.stringify(flow));
  const dialog = page.getByRole('dialog');
  await expect(dialog.getByRole('img', { name: /Read loans, Find town/ })).toBeVisible();
  await expect(dialog.getByRole('status')).toHaveText([/^Unknown types.*Translate/, /^Missing services.*towns/]);
  await dialog.getByLabel('library', { exact: true }).fill('marker-52');
  await editor.checkScreen('import-inspected');
  expect(readdirSync(engine.flows)).toEqual([]);

  await dialog.getByRole('button', { name: 'Import' }).click();
  await expect(editor.node('hide')).toContainText('Translate');
  await expect(page.getByRole('status', { name: 'Flow state' })).toHaveText('Stopped');
  expect(JSON.parse(engine.read('loans.json')).processors.hide).toEqual(flow.processors.hide);
  expect(engine.read('loans.json')).not.toContain('marker-52');
  expect(await page.evaluate("fetch('/api/flows/loans').then((answer) => answer.json())")).toMatchObject({
    secretsSet: ['library'],
  });
});

test('a NiFi template is converted, with a report and a placeholder', async ({ page, editor }) => {
  const template = nifiTemplate({
    processors: {
      orders: ['GetFile', { 'Input Directory': '/srv/orders' }],
      publish: ['PublishAMQP', { 'Routing Key': 'orders' }, { ends: ['success'] }],
    },
    links: ['orders>publish'],
  });
  await editor.open();
  await page.getByRole('button', { name: 'Import', exact: true }).click();
  const dialog = page.getByRole('dialog');
  await dialog
    .locator('input[type=file]')
    .setInputFiles({ name: 'shop.xml', mimeType: 'text/xml', buffer: Buffer.from(template) });
  await expect(dialog.getByRole('status')).toHaveText([
    /^Needs a person.*PublishAMQP/,
    /^Behaves differently.*does not delete/,
    /^Converted.*GetFile became ReadFile/,
    /^To fix before it can start.*outside the served folder/,
  ]);
  await editor.checkScreen('import-nifi');
  await dialog.getByRole('button', { name: 'Import' }).click();
  await expect(editor.node('publish')).toContainText("Replace NiFi's PublishAMQP");
});

test('a pasted Sugarcube command becomes a flow', async ({ page, editor }) => {
  await editor.open();
  await page.getByRole('button', { name: 'Import', exact: true }).click();
  const dialog = page.getByRole('dialog');
  await dialog
    .getByRole('textbox')
    .fill('sugarcube -p test_generate,workflow_pick,tap_writef --workflow.pick_fields title');
  await expect(dialog.getByRole('status')).toHaveText([/^Behaves differently.*always kept/, /^Converted/]);
  await editor.checkScreen('import-sugarcube');
  await dialog.getByRole('button', { name: 'Import' }).click();
  await expect(editor.node('pick-fields')).toContainText('_sc_id_hash');
  await editor.checkScreen('imported-sugarcube');
});

test('a selection is exported with its service, and comes back by a drop', async ({ page, editor, engine }) => {
  writeLoans(engine);
  await editor.open('/flows/loans');
  await titleOf(editor.node('town')).click();
  await page.getByRole('button', { name: 'Flow menu' }).click();
  const text = await downloadBy(page.getByRole('menuitem', { name: 'Export selection' }));
  const { processors, services } = JSON.parse(text);
  expect([Object.keys(processors), Object.keys(services)]).toEqual([['town'], ['towns']]);

  await page.getByRole('navigation').getByRole('link', { name: 'Flows' }).click();
  const dataTransfer = await page.evaluateHandle(
    `(() => { const data = new DataTransfer(); data.items.add(new File([${JSON.stringify(text)}], 'part.json')); return data; })()`,
  );
  await page.getByRole('table', { name: 'Flows' }).dispatchEvent('drop', { dataTransfer });
  await expect(page.getByRole('dialog')).toContainText('1 processor · 0 connections · 1 service');
});
