import { readdirSync } from 'node:fs';
import { titleOf } from './support/canvas.ts';
import { dataTab, field, loansFlow, region, runLoans, writeLoans } from './support/data-views.ts';
import { expect, test } from './support/index.ts';

test('a lookup is tried on pasted samples in five clicks, and nothing is written', async ({ page, editor, engine }) => {
  const flow = loansFlow();
  Object.assign(flow.processors.town!.config, { keys: { branch: 'code' }, routing: 'matched' });
  flow.connections[1]!.relationships = ['matched', 'unmatched'];
  writeLoans(engine, flow);
  await editor.open('/flows/loans');
  await titleOf(editor.node('town')).click();
  await expect(page.getByText('Fetch a few records from Read loans')).toBeVisible();
  await editor.checkScreen('preview-empty');
  await page.getByRole('button', { name: 'Paste samples' }).click();
  await page.keyboard.insertText('{"loan": 7, "desk": {"branch": "S"}}\n{"loan": 8, "desk": {"branch": "Q"}}');
  await page.getByRole('button', { name: 'Use samples' }).click();
  await expect(page.getByRole('tab', { name: 'unmatched 2' })).toBeVisible();

  await editor.inspector.locator('input[value="code"]').click({ clickCount: 1 });
  await page.keyboard.press('ControlOrMeta+a');
  await page.keyboard.type('bra');
  await page.getByRole('option', { name: /desk.branch.*in 2 of 2/ }).click();
  await expect(page.getByRole('tab', { name: 'matched 1', exact: true })).toHaveAttribute('aria-selected', 'true');
  await expect(field(region(page, 'Output'), 'town')).toHaveText('+Breda');
  editor.expectClicksWithin(5);
  await editor.checkScreen('preview');

  await page.getByRole('radio', { name: 'Tree' }).click();
  await expect(region(page, 'Output')).toHaveText(/town "Breda".*2 unchanged fields/);
  await editor.checkScreen('preview-tree');
  expect(readdirSync(engine.flows).sort()).toEqual(['loans.json', 'loans.jsonl']);
  await dataTab(page, 'Provenance').click();
  await expect(page.getByText('No history yet')).toBeVisible();
});

test('a source is read only when asked, and a writer shows what it would send', async ({ page, editor, engine }) => {
  writeLoans(engine);
  await editor.open('/flows/loans');
  await titleOf(editor.node('read')).click();
  await page.getByRole('button', { name: 'Fetch sample' }).click();
  await expect(field(region(page, 'Output'), 'title')).toHaveText(['Tides', 'Maps', 'Bees', 'Clocks']);
  await editor.checkScreen('preview-source');

  engine.write('loans.jsonl', '{"title":"Changed since"}\n');
  await titleOf(editor.node('hide')).click();
  await page.keyboard.press('ArrowRight');
  await expect(region(page, 'What would be sent')).toContainText(
    '{"loan":1,"branch":"N","reader":{},"title":"Tides","town":"Leiden"}',
  );
  await editor.checkScreen('preview-writer');
  expect(readdirSync(engine.flows).sort()).toEqual(['loans.json', 'loans.jsonl']);
});

test('after a run, samples come from history, and a field is dragged into a setting', async ({
  page,
  editor,
  engine,
}) => {
  writeLoans(engine);
  await runLoans(editor);
  await titleOf(editor.node('hide')).click();
  await expect(page.getByRole('button', { name: 'Samples: From history' })).toBeVisible();
  const output = region(page, 'Output');
  await expect(field(output, 'reader.email').first()).toHaveText('−ines@example.org');
  await region(page, 'Input')
    .getByRole('columnheader', { name: 'branch' })
    .dragTo(editor.inspector.getByLabel('Fields 1', { exact: true }));
  await expect(field(output, 'branch')).toHaveText(['−N', '−S', '−N', '−X']);
});

test('values keep their digits and types, and markup stays text', async ({ page, editor, engine }) => {
  const markup = '<img src=x onerror="document.title=1"><b>bold</b>';
  const record =
    `{"id":9007199254740995,"price":2.50,"zip":"01234","none":null,"empty":"","html":${JSON.stringify(markup)},` +
    '"at":{"$date":"2025-05-06T07:08:09Z"},"long":{"$numberLong":"12"},"__proto__":{"x":1}}';
  writeLoans(engine, loansFlow(), [record, '{"id":2}']);
  await editor.open('/flows/loans?processor=read');
  await page.getByRole('button', { name: 'Fetch sample' }).click();
  const output = region(page, 'Output');
  const shown = {
    id: '9007199254740995',
    price: '2.50',
    zip: '"01234"',
    none: 'null',
    empty: '""',
    html: markup,
    at: 'Date2025-05-06T07:08:09.000Z',
    long: 'Int6412',
    '__proto__.x': '1',
  };
  for (const [path, text] of Object.entries(shown)) await expect(field(output, path).first()).toHaveText(text);
  await expect(field(output, 'none').last()).toHaveText('absent');
  await field(output, 'id').first().click({ button: 'right' });
  await page.getByRole('menuitem', { name: 'Copy value' }).click();
  expect(await page.evaluate('navigator.clipboard.readText()')).toBe('9007199254740995');
  for (const view of ['Tree', 'Raw']) {
    await page.getByRole('radio', { name: view }).click();
    await expect(output).toContainText(/9007199254740995.*<b>bold<\/b>/);
    await expect(output.locator('img, b')).toHaveCount(0);
    await editor.checkScreen(`values-${view}`);
  }
});

test("a source's failure, used as a sample, passes once the setting is fixed", async ({ page, editor, engine }) => {
  const flow = loansFlow();
  flow.processors.read!.config.types = { title: 'integer' };
  writeLoans(engine, flow);
  await runLoans(editor);
  await dataTab(page, 'Queue').click();
  await page.getByRole('button', { name: 'More for this queue' }).click();
  await page.getByRole('menuitem', { name: 'Use as samples' }).click();
  await expect(page.getByRole('tab', { name: 'failure 4' })).toBeVisible();
  await editor.inspector.getByRole('radio', { name: 'As they are' }).click();
  await expect(page.getByRole('tab', { name: 'success 4' })).toBeVisible();
});

test('on a small screen, selecting a step opens its preview until the user folds it', async ({
  page,
  editor,
  engine,
}) => {
  await page.setViewportSize({ width: 1280, height: 720 });
  const flow = loansFlow();
  flow.processors.save = { type: 'MongoStore', name: 'Save loans', config: { collection: 'loans', key: ['town'] } };
  writeLoans(engine, flow);
  await editor.open('/flows/loans');
  await titleOf(editor.node('save')).click();
  await page.getByRole('button', { name: 'Fetch sample' }).click();
  await expect(region(page, 'What would be sent')).toContainText('Maps');
  await expect(region(page, 'What would be sent')).not.toContainText('Clocks');
  await page.getByRole('tab', { name: 'failure 1' }).click();
  await expect(page.getByText(/The key "town" is/)).toBeVisible();
  await editor.checkScreen('preview-refused');

  await page.getByRole('button', { name: 'Fold the data panel' }).click();
  await titleOf(editor.node('hide')).click();
  await expect(editor.inspector).toContainText('Omit');
  await expect(page.getByRole('button', { name: 'Open the data panel' })).toBeVisible();
});
