import { type Engine, expect, test } from './support/index.ts';

function writeFlow(engine: Engine): void {
  const records = [
    { order: 1, lines: [{ tea: 'Assam', qty: 2 }, { tea: 'Sencha', qty: 1 }] },
    { order: 2, lines: Array.from({ length: 20 }, () => ({ tea: 'Assam', qty: 3 })) },
  ];
  engine.write('teas.json', {
    millrace: 1,
    name: 'Teas',
    processors: {
      make: { type: 'GenerateRecords', config: { records } },
      once: { type: 'Deduplicate', config: { key: ['order'] }, discard: ['duplicate'] },
      check: { type: 'ValidateRecord', config: { schema: { required: ['order'] } }, discard: ['invalid'] },
      split: { type: 'Split', config: { path: 'lines', itemPath: 'line' }, discard: ['empty'] },
      code: { type: 'Script', config: { code: 'return record;' }, discard: ['dropped'] },
      total: { type: 'Collect', config: { key: ['line.tea'], gather: false, sum: ['line.qty'] } },
      save: { type: 'WriteFile', config: { path: 'totals.jsonl' } },
    },
    connections: [
      { from: 'make', to: 'once' },
      { from: 'once', to: 'check', relationships: ['unique'] },
      { from: 'check', to: 'split', relationships: ['valid'] },
      { from: 'split', to: 'code' },
      { from: 'code', to: 'total' },
      { from: 'total', to: 'save' },
    ],
  });
}

test('a script is written with completion, and its mistakes show before the run', async ({ page, editor, engine }) => {
  writeFlow(engine);
  await editor.open('/flows/teas?processor=code');
  const code = editor.inspector.getByRole('textbox', { name: 'JavaScript' });
  await expect(page.getByRole('columnheader', { name: 'order' }).first()).toBeVisible();
  await code.fill('// Grams, at 50 a tin\nreturn (;');
  await code.blur();
  await expect(editor.inspector).toContainText('Line 2');
  await code.fill('// Grams, at 50 a tin\n');
  await page.keyboard.type('record.grams = 50 * record.line.q');
  await page.screenshot({ path: '/tmp/tkp/shots/complete.png' });
  await page.getByRole('option', { name: /^qty/ }).click();
  await page.keyboard.type(';\nreturn record;');
  await expect(page.getByRole('columnheader', { name: 'grams' }).first()).toBeVisible();
  await editor.checkScreen('script');
  await editor.apply();
  expect(JSON.parse(engine.read('teas.json')).processors.code.config.code).toContain('record.line.qty;\nreturn record;');
});

test('lineage leads from an order through its split to its collections', async ({ page, editor, engine }) => {
  writeFlow(engine);
  for (const id of ['once', 'check', 'split', 'total']) {
    await editor.open(`/flows/teas?processor=${id}`);
    await page.waitForTimeout(1000);
    await page.screenshot({ path: `/tmp/tkp/shots/${id}.png` });
  }
  await editor.startFlow();
  await expect(editor.node('save')).toContainText('Finished');
  await page.getByRole('link', { name: 'Provenance' }).click();
  await page.getByRole('button', { name: 'Open record 1', exact: true }).click();
  await page.waitForTimeout(1000);
  await page.screenshot({ path: '/tmp/tkp/shots/l1.png' });
  await page.getByRole('region', { name: 'Lineage' }).getByRole('button').first().click();
  await page.waitForTimeout(1000);
  await page.screenshot({ path: '/tmp/tkp/shots/l2.png' });
});
