import { MongoClient } from 'mongodb';
import { TestMongod } from '../test-support/mongod.ts';
import {
  dataTab,
  downloadBy,
  field,
  flowState,
  loansFlow,
  region,
  runLoans,
  writeLoans,
} from './support/data-views.ts';
import { type Editor, type Engine, expect, test } from './support/index.ts';

/** Fills a queue by starting only the processor that feeds it. */
async function fillQueue(editor: Editor, engine: Engine, count: number, limit: number): Promise<void> {
  const records = Array.from({ length: 250 }, (_, seat) => ({ seat, row: seat % 2 ? 'B' : 'A' }));
  engine.write('seats.json', {
    millrace: 1,
    name: 'Seats',
    processors: {
      make: { type: 'GenerateRecords', name: 'Make seats', config: { records, count } },
      save: { type: 'WriteFile', name: 'Save seats', config: { path: 'seats.jsonl' } },
    },
    connections: [{ from: 'make', to: 'save', limit }],
  });
  await editor.open('/flows/seats');
  await editor.startProcessor('make');
  await expect(editor.queue('make', 'save')).toHaveAccessibleName(/full/);
  editor.clicks = 0;
}

test('a full queue says why, shows a record, and drains, in four clicks', async ({ page, editor, engine }) => {
  await fillQueue(editor, engine, 5000, 1000);
  await editor.queue('make', 'save').click();
  await expect(region(page, 'Data')).toContainText(/Full.*Save seats.* is stopped/);
  await page.getByRole('button', { name: 'Open record 2', exact: true }).click();
  await expect(field(region(page, 'Record 2'), 'row')).toHaveText('row "B"');
  await editor.checkScreen('queue');
  await region(page, 'Data').getByRole('button', { name: 'Start Save seats' }).click();
  await expect(page.getByText('This queue is empty')).toBeVisible();
  await expect(flowState(page)).toHaveText('Finished');
  editor.expectClicksWithin(4);
  expect(engine.read('seats.jsonl').trimEnd().split('\n')).toHaveLength(5000);
});

test('of a large queue the browser gets one page; it can be filtered, downloaded and emptied', async ({
  page,
  editor,
  engine,
}) => {
  await fillQueue(editor, engine, 200_000, 200_000);
  const received: Promise<number>[] = [];
  page.on('response', (response) => {
    if (response.url().includes('/queues/') && !response.url().includes('/download'))
      received.push(response.json().then(({ records = [] }) => records.length));
  });
  await editor.queue('make', 'save').click();
  await expect(page.getByText('1–100 of 200,000')).toBeVisible();
  expect(await Promise.all(received)).toEqual([100]);
  const table = region(page, 'Queued records');
  expect(await table.getByRole('row').count()).toBeLessThan(50);
  await page.getByRole('button', { name: 'Next page' }).click();
  await expect(field(table, 'seat').first()).toHaveText('100');

  await page.getByRole('searchbox', { name: 'Filter the queue' }).fill('seat = 77');
  await page.keyboard.press('Enter');
  await expect(page.getByRole('button', { name: 'Open record 328', exact: true })).toBeVisible();
  const more = page.getByRole('button', { name: 'More for this queue' });
  await more.click();
  expect(await downloadBy(page.getByRole('menuitem', { name: 'Download the matches' }))).toBe(
    '{"seat":77,"row":"B"}\n'.repeat(800),
  );
  await more.click();
  await page.getByRole('menuitem', { name: 'Remove these 100' }).click();
  await page.getByRole('button', { name: 'Remove 100 records' }).click();
  await expect(page.getByRole('combobox', { name: 'Queue' })).toContainText('199,900');

  await page.getByRole('searchbox', { name: 'Filter the queue' }).clear();
  await more.click();
  await page.getByRole('menuitem', { name: 'Empty the queue' }).click();
  await page.getByRole('button', { name: 'Remove 199,900 records' }).click();
  await expect(page.getByText('This queue is empty')).toBeVisible();
  await dataTab(page, 'Provenance').click();
  await expect(region(page, 'Records found').getByRole('row').nth(2)).toContainText('Removed');
});

test('a problem leads to its setting and its failures, each then stored once, in eight clicks', async ({
  page,
  editor,
  engine,
}) => {
  const mongod = await TestMongod.start();
  const client = new MongoClient(mongod.uri);
  try {
    const flow = loansFlow();
    flow.processors.town!.config.resultPath = 'reader.town';
    flow.processors.save = {
      type: 'MongoStore',
      name: 'Save loans',
      config: { uri: mongod.uri, database: 'library', collection: 'loans' },
    };
    const lines = Array.from({ length: 9 }, (_, loan) =>
      JSON.stringify({ loan, branch: 'N', reader: loan % 3 ? {} : 'walk-in' }),
    );
    writeLoans(engine, flow, lines);
    await runLoans(editor);

    await dataTab(page, 'Problems').click();
    const problem = page.getByRole('button', { name: /Find town 3 records failed.*not an object/ });
    await expect(problem).toBeVisible();
    await editor.checkScreen('problems');
    await problem.click();
    await expect(field(region(page, 'Queued records'), 'loan')).toHaveText(['0', '3', '6']);
    await editor.checkScreen('failures');
    await editor.inspector.getByLabel('Result path').click();
    await page.keyboard.press('ControlOrMeta+a');
    await page.keyboard.type('town\n');
    await expect(page.getByRole('button', { name: 'Apply and retry all' })).toBeVisible();
    await page.getByRole('button', { name: 'Apply', exact: true }).click();
    await page.getByRole('button', { name: 'Retry all', exact: true }).click();
    await expect(page.getByText('No failures are held')).toBeVisible();
    editor.expectClicksWithin(8);

    const stored = () =>
      client
        .db('library')
        .collection('loans')
        .find()
        .sort({ loan: 1 })
        .map(({ loan, town }) => [loan, town])
        .toArray();
    await expect.poll(stored).toEqual(lines.map((_, loan) => [loan, loan % 3 ? undefined : 'Leiden']));
  } finally {
    await page.close();
    await engine.stop();
    await client.close();
    await mongod.stop();
  }
});

test('a mistake in a setting is listed, and a click focuses its field', async ({ page, editor, engine }) => {
  const flow = loansFlow();
  flow.processors.town!.config.resultPath = 'reader..town';
  writeLoans(engine, flow);
  await editor.open('/flows/loans');
  await dataTab(page, 'Problems').click();
  await page
    .getByRole('list', { name: 'Problems' })
    .getByRole('button', { name: /Find town Result path: "reader..town" lacks/ })
    .click();
  await expect(editor.inspector.getByLabel('Result path')).toBeFocused();
  await editor.checkScreen('problem-in-setting');
  await editor.inspector.getByLabel('Result path').fill('town');
  await expect(page.getByText('No problems').first()).toBeVisible();
});

test('a failure can be retried alone, tried in the preview, and removed', async ({ page, editor, engine }) => {
  const flow = loansFlow();
  flow.processors.town!.config.resultPath = 'reader.town';
  writeLoans(engine, flow);
  await runLoans(editor);
  await dataTab(page, 'Queue').click();
  const open = page.getByRole('button', { name: 'Open record 1' });
  await open.click();
  await page.getByRole('button', { name: 'Retry', exact: true }).click();
  await expect(region(page, 'Queued records').getByRole('row', { name: /not an object. 2 / })).toBeVisible();

  await open.click();
  await page.getByRole('button', { name: 'Use as sample' }).click();
  await expect(page.getByRole('tab', { name: 'failure 1' })).toHaveAttribute('aria-selected', 'true');
  await editor.checkScreen('preview-failure');
  await editor.inspector.getByLabel('Result path').fill('town');
  await expect(field(region(page, 'Output'), 'town')).toHaveText('+Leiden');

  await dataTab(page, 'Queue').click();
  await open.click();
  await page.getByRole('button', { name: 'More for this record' }).click();
  await page.getByRole('menuitem', { name: 'Remove' }).click();
  await page.getByRole('button', { name: 'Remove 1 record' }).click();
  await expect(page.getByText('No failures are held')).toBeVisible();
});

test('a flow that is stuck with empty queues still says why', async ({ page, editor, engine }) => {
  const flow = loansFlow();
  flow.processors.save!.config.path = 'loans.jsonl/out.jsonl';
  writeLoans(engine, flow);
  await editor.open('/flows/loans');
  await editor.startFlow();
  await dataTab(page, 'Queue').click();
  await expect(region(page, 'Data').getByRole('status')).toContainText(/Save loans is waiting to retry.*not a folder/);
  await dataTab(page, 'Problems').click();
  await expect(page.getByRole('list', { name: 'Problems' })).toContainText(/Save loans.*not a folder/);
});

test('emptying a queue removes what was confirmed, and not what came since', async ({ page, editor, engine }) => {
  const config = { url: 'http://127.0.0.1:0/in', token: 'a-long-enough-token' };
  engine.write('hook.json', {
    millrace: 1,
    processors: {
      hook: { type: 'HttpListen', config },
      save: { type: 'WriteFile', config: { path: 'out.jsonl', mode: 'append' } },
    },
    connections: [{ from: 'hook', to: 'save' }],
  });
  await editor.open('/flows/hook');
  await editor.startProcessor('hook');
  const address = await editor
    .node('hook')
    .getByText(/^http:.*:[1-9]\d+\/in$/)
    .innerText();
  const post = (count: number) =>
    fetch(`${address}?token=${config.token}`, { method: 'POST', body: JSON.stringify(Array(count).fill({ count })) });
  const queue = editor.queue('hook', 'save');
  await post(3);
  await expect(queue).toHaveText('3');
  await queue.click();
  await page.getByRole('button', { name: 'More for this queue' }).click();
  await page.getByRole('menuitem', { name: 'Empty the queue' }).click();
  const confirm = page.getByRole('button', { name: 'Remove 3 records' });
  await expect(confirm).toBeVisible();
  await post(500);
  await expect(queue).toHaveText('503');
  await editor.checkScreen('empty-queue');
  await confirm.click();
  await expect(queue).toHaveText('500');
  await expect(field(region(page, 'Queued records'), 'count').first()).toHaveText('500');
});
