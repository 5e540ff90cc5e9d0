import { flowState, region } from './support/data-views.ts';
import { type Engine, expect, test } from './support/index.ts';

function writeFlow(engine: Engine): void {
  const records = [
    {
      order: 1,
      lines: [
        { tea: 'Assam', qty: 2 },
        { tea: 'Sencha', qty: 1 },
      ],
    },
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
  await expect(page.getByRole('option', { name: /^qty/ })).toBeVisible();
  await editor.checkScreen('script-completion');
  await page.getByRole('option', { name: /^qty/ }).click();
  await page.keyboard.type(';\nreturn record;');
  await expect(page.getByRole('columnheader', { name: 'grams' }).first()).toBeVisible();
  await editor.apply();
  expect(JSON.parse(engine.read('teas.json')).processors.code.config.code).toContain(
    'record.line.qty;\nreturn record;',
  );
});

test('lineage leads from a collection back through a split to an order', async ({ page, editor, engine }) => {
  writeFlow(engine);
  await editor.open('/flows/teas');
  await editor.startFlow();
  await expect(flowState(page)).toHaveText('Finished');
  await page.getByRole('link', { name: 'Provenance' }).click();
  await page.getByRole('button', { name: 'Open record 2', exact: true }).click();
  const lineage = region(page, 'Lineage');
  await expect(lineage).toContainText('+19 more parents');
  await editor.checkScreen('lineage-collection');
  await lineage.getByRole('button', { name: /^Parent record.*order: 2/ }).click();
  await expect(lineage.getByRole('button', { name: /^Child record.*Assam/ })).toBeVisible();
  await lineage.getByRole('button', { name: /^Parent record/ }).click();
  await expect(lineage).toContainText('+18 more children');
  await editor.checkScreen('lineage-split');
});
