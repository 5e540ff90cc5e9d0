import { randomUUID } from 'node:crypto';
import { dataTab, field, flowState, LOANS, loansFlow, region, runLoans, writeLoans } from './support/data-views.ts';
import { expect, test } from './support/index.ts';

test('from an email to the step that set a field, in three clicks', async ({ page, editor, engine }) => {
  writeLoans(engine);
  await runLoans(editor);
  await page.getByRole('link', { name: 'Provenance' }).click();
  const hits = region(page, 'Records found');
  await expect(field(hits, 'loan')).toHaveCount(4);
  await editor.checkScreen('provenance-hits');
  // The flow removes this value, so only earlier steps have it.
  await page.keyboard.type('omar@example.org\n');
  await expect(field(hits, 'loan')).toHaveText(['2']);
  await hits.getByText('Delivered').click();
  const record = region(page, 'Record');
  await field(record, 'town').click();
  await expect(record.getByRole('status')).toHaveText('town was set by Find town');
  editor.expectClicksWithin(3);

  const steps = region(page, 'Timeline').getByRole('listitem');
  await expect(steps).toHaveText([
    /^Read loansReceived from loans.jsonl, line 2/,
    /^Find townChangedset town.*v1\+town "Breda"$/,
    /^Hide emailChanged.*−reader.email "omar@example.org"$/,
    /^Save loansWritten/,
  ]);
  await editor.checkScreen('story');
  await field(record, 'title').click();
  await expect(record.getByRole('status')).toHaveText('title came with the record from Read loans');

  await field(record, 'reader').click();
  await expect(record.getByRole('status')).toHaveText('reader was last changed by Hide email');

  await page.reload();
  await expect(steps).toHaveCount(4);
  await page.getByRole('button', { name: 'Show on canvas' }).click();
  await expect(region(page, 'Data').getByRole('region', { name: 'Timeline' })).toBeVisible();
  await expect(page.locator('.react-flow__node [data-lit="true"]')).toHaveCount(4);
  await editor.checkScreen('story-on-canvas');

  await field(record, 'branch').click({ button: 'right' });
  await page.getByRole('menuitem', { name: 'Trace this value' }).click();
  await expect(page.getByRole('searchbox', { name: 'Search provenance' })).toHaveValue('branch = "S"');
  await expect(field(hits, 'loan')).toHaveText(['2']);
  await expect(page.locator('[data-lit="true"]')).toHaveCount(0);
});

test('chips narrow a search, and a story shows its branches and its failure', async ({ page, editor, engine }) => {
  const flow = loansFlow();
  flow.processors.town!.config.resultPath = 'reader.town';
  flow.processors.copy = { type: 'WriteFile', name: 'Keep a copy', config: { path: 'copy.jsonl' } };
  flow.connections.push({ from: 'read', to: 'copy' });
  writeLoans(engine, flow);
  await runLoans(editor);
  await page.getByRole('link', { name: 'Provenance' }).click();
  await page.getByRole('combobox', { name: 'Outcome' }).click();
  await page.getByRole('option', { name: 'Failed' }).click();
  await expect(page).toHaveURL(/outcome=failed/);
  await expect(field(region(page, 'Records found'), 'loan')).toHaveText(['3']);
  await page.getByRole('button', { name: 'Open record 1' }).click();
  await expect(region(page, 'Timeline')).toContainText(/Branch 1 of 2.*Branch 2 of 2/);
  await expect(region(page, 'Timeline')).toContainText('reader is "walk-in", not an object');
  await expect(region(page, 'Lineage').getByRole('button')).toHaveCount(3);
  await editor.checkScreen('story-branches');
  await page.goBack();
  await expect(region(page, 'Records found')).toBeVisible();
});

test('a replay is previewed, names its writers, and joins the old story', async ({ page, editor, engine }) => {
  const flow = loansFlow();
  flow.processors.save!.config.mode = 'append';
  writeLoans(engine, flow);
  await runLoans(editor);
  const written = () =>
    engine
      .read('out.jsonl')
      .trimEnd()
      .split('\n')
      .slice(LOANS.length)
      .map((line) => JSON.parse(line));
  flow.services.towns!.config = { entries: { N: 'Delft', S: 'Breda', X: 'Gouda' } };
  engine.write('loans.json', flow);
  await expect(page.getByText('Version 2', { exact: true })).toBeVisible();

  await dataTab(page, 'Provenance').click();
  const search = page.getByRole('searchbox', { name: 'Search provenance' });
  await search.fill('loan = 4');
  await search.press('Enter');
  await expect(field(region(page, 'Records found'), 'town')).toHaveCount(0);
  await page.getByRole('button', { name: 'Open record 1' }).click();
  await region(page, 'Timeline')
    .getByRole('button', { name: /^Find town/ })
    .click();
  await page.getByRole('button', { name: 'Replay…' }).click();
  const dialog = page.getByRole('dialog');
  await expect(dialog).toContainText('Save loans will write again');
  await expect(field(dialog, 'town')).toHaveText('+town "Gouda"');
  await editor.checkScreen('replay');
  expect(written()).toEqual([]);
  await dialog.getByRole('button', { name: 'Replay 1 record' }).click();
  await expect(region(page, 'Timeline')).toContainText(/First time.*Replay.*v2\+town "Gouda".*Written/);
  await expect.poll(written).toMatchObject([{ loan: 4, town: 'Gouda' }]);
  await expect(flowState(page)).toHaveText('Finished');
  await editor.checkScreen('story-replayed');

  await page.getByRole('button', { name: 'Results' }).click();
  await search.fill('Leiden');
  await search.press('Enter');
  await expect(field(region(page, 'Records found'), 'loan')).toHaveCount(2);
  await page.getByRole('button', { name: 'Replay all…' }).click();
  await dialog.getByRole('combobox', { name: 'From step' }).click();
  await page.getByRole('option', { name: 'Find town' }).click();
  await expect(field(dialog, 'town')).toHaveText(['+Delft', '+Delft']);
  await dialog.getByRole('button', { name: 'Replay 2 records' }).click();
  await expect.poll(written).toMatchObject([{ loan: 4 }, { loan: 1, town: 'Delft' }, { loan: 3, town: 'Delft' }]);
});

test('the address of a record that history lacks says so', async ({ page, editor, engine }) => {
  writeLoans(engine);
  editor.allowConsoleError(/404/);
  await editor.open('/provenance?flow=loans&record=gone.1&outcome=odd&period=constructor');
  await expect(page.getByText('This record is no longer in history')).toBeVisible();
  await page.getByRole('button', { name: 'Results' }).click();
  await expect(page.getByText('No history yet')).toBeVisible();
});

test('history that has expired is labelled so, and a held failure outlives it', async ({ page, editor, engine }) => {
  const flow = loansFlow();
  flow.processors.town!.config.resultPath = 'reader.town';
  const later = Array.from({ length: 60_000 }, (_, at) => `{"loan":${at + 5},"title":"${randomUUID()}"}`);
  writeLoans(engine, flow, [...LOANS, ...later]);
  await expect(engine.cli('run', 'loans.json', '--history-size', '500KB')).rejects.toMatchObject({ code: 1 });

  await editor.open('/provenance?where=omar@example.org');
  await expect(page.getByText(/History from before .* has expired/)).toBeVisible();
  await editor.checkScreen('expired');
  await editor.open('/flows/loans');
  await expect(page.getByRole('button', { name: '1 failed', exact: true })).toBeVisible();
  await dataTab(page, 'Queue').click();
  await page.getByRole('button', { name: 'Open record 1' }).click();
  await expect(field(region(page, 'Record 1'), 'title')).toHaveText('title "Bees"');
  await page.getByRole('button', { name: 'Show its story' }).click();
  await expect(page.getByText('earliest steps have expired')).toBeVisible();
  await expect(region(page, 'Timeline')).toContainText(/Find town.*Failed.*not an object/);
});

test('scrolling to the last hit fetches older ones', async ({ page, editor, engine }) => {
  writeLoans(
    engine,
    loansFlow(),
    Array.from({ length: 450 }, (_, at) => `{"loan":${at},"branch":"N"}`),
  );
  await engine.cli('run', 'loans.json');
  await editor.open('/provenance');
  const hits = region(page, 'Records found');
  for (const count of ['Latest 200', 'Latest 400', '450 records']) {
    await expect(page.getByText(count)).toBeVisible();
    await hits.evaluate((list) => list.scrollTo(0, list.scrollHeight));
  }
  await expect(field(hits, 'loan').last()).toHaveText('0');
  await editor.open('/flows/loans');
  await expect(editor.node('save')).toContainText(/in 450\s*success\s*450/);
});

test('the lineage leads across a split and a merge, and folds a wide family', async ({ page, editor, engine }) => {
  const crate = { crate: 'K7', jars: Array.from({ length: 500 }, (_, jar) => ({ jar, shelf: jar % 2 })) };
  engine.write('jars.json', {
    millrace: 1,
    name: 'Jars',
    processors: {
      make: { type: 'GenerateRecords', name: 'Make a crate', config: { records: [crate] } },
      split: { type: 'Split', name: 'Unpack', discard: ['empty'], config: { path: 'jars', itemPath: 'item' } },
      count: { type: 'Collect', name: 'Count per shelf', config: { key: ['item.shelf'], gather: false } },
      save: { type: 'WriteFile', name: 'Save counts', config: { path: 'counts.jsonl' } },
    },
    connections: [
      { from: 'make', to: 'split' },
      { from: 'split', to: 'count' },
      { from: 'count', to: 'save' },
    ],
  });
  await engine.cli('run', 'jars.json');
  await editor.open('/provenance?where=count = 250');
  await page.getByRole('button', { name: 'Open record 1' }).click();
  const lineage = region(page, 'Lineage');
  const parents = lineage.getByRole('button', { name: /^Parent record/ });
  await lineage.getByRole('button', { name: '+248 more parents' }).click();
  await expect(parents).toHaveCount(12);
  await parents.first().click();
  await expect(lineage.getByRole('button')).toHaveText([
    /^Parent/,
    /^Unpack/,
    /^Count per shelf/,
    /^Child.*count: 250/,
  ]);
  await editor.checkScreen('lineage');
  await parents.click();
  await expect(lineage.getByRole('button', { name: '+498 more children' })).toBeVisible();
  await expect(lineage.getByRole('button', { name: /^Child/ })).toContainText(['item.jar: 0', 'item.jar: 1']);
  await editor.checkScreen('lineage-split');
});
