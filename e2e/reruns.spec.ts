import type { Page } from '@playwright/test';
import { titleOf } from './support/canvas.ts';
import { dataTab, flowState } from './support/data-views.ts';
import { type Editor, type Engine, expect, test } from './support/index.ts';

test.use({ viewport: { width: 1280, height: 720 } });

const ROWS = 40_000;
const TOTALS = { key: ['shop'], gather: false, sum: ['tax'] };
const MARK = { type: 'UpdateRecord', config: { set: { mark: '#{mark}' } } };

const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
const written = (engine: Engine) =>
  engine
    .read('out.jsonl')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

function writeChain(engine: Engine, lines: string, steps: Record<string, object>): void {
  const save = { type: 'WriteFile', config: { path: 'out.jsonl', mode: 'append' } };
  const processors = { read: { type: 'ReadFile', config: { path: 'in.jsonl' } }, ...steps, save };
  const ids = Object.keys(processors);
  const connections = ids.slice(1).map((to, at) => ({ from: ids[at], to }));
  engine.write('in.jsonl', lines);
  engine.write('sales.json', { millrace: 1, parameters: { mark: { default: 'old' } }, processors, connections });
}

/** Leaves a run stopped, with a part of the input through the step and the writer, by starting each alone. */
async function stopMidRun(editor: Editor, engine: Engine, step: object): Promise<void> {
  writeChain(engine, '{"shop":"a","total":5,"tax":1}\n'.repeat(ROWS), { step });
  await editor.open('/flows/sales');
  for (const [id, to] of [['read', 'step'], ['step'], ['save']] as const) {
    await editor.startProcessor(id);
    if (to) await expect(editor.queue(id, to)).toHaveAccessibleName(/full/);
    else await expect(editor.node(id)).toContainText(id === 'step' || step === MARK ? /in [1-9]/ : 'Idle');
    await button(editor.page, 'Stop').click();
    await expect(flowState(editor.page)).toHaveText('Stopped');
  }
}

async function startAs({ page }: Editor, says: RegExp, action: string): Promise<void> {
  await button(page, 'Start').click();
  await expect(page.getByRole('dialog')).toContainText(says);
  await button(page, action).click();
  await expect(flowState(page)).toHaveText('Finished');
}

test('a stopped run resumes with an edited parameter, as Start says', async ({ page, editor, engine }) => {
  await stopMidRun(editor, engine, MARK);
  await button(page, 'Flow menu').click();
  await page.getByRole('menuitem', { name: 'Flow settings' }).click();
  await editor.inspector.getByLabel('Value of mark').fill('new');
  await startAs(editor, /Carries on where the last run stopped/, 'Apply and resume');
  const records = written(engine);
  expect([records.length, records[0].mark, records.at(-1).mark]).toEqual([ROWS, 'old', 'new']);
});

test('a stopped run starts over for an added sum, as Start says', async ({ editor, engine }) => {
  await stopMidRun(editor, engine, { type: 'Collect', config: TOTALS });
  await editor.configure('step', { ...TOTALS, sum: ['tax', 'total'] });
  await startAs(editor, /cannot go on, since step was edited/, 'Apply and start over');
  expect(written(engine)).toEqual([{ shop: 'a', count: ROWS, sum_tax: ROWS, sum_total: 5 * ROWS }]);
});

test('a stopped run starts over for another input, and takes back its lines', async ({ editor, engine }) => {
  await stopMidRun(editor, engine, MARK);
  engine.write('other.jsonl', '{"shop":"b"}\n');
  await editor.configure('read', { path: 'other.jsonl' });
  await startAs(editor, /since read was edited.*taken back/, 'Apply and start over');
  expect(written(engine)).toEqual([{ shop: 'b', mark: 'old' }]);
});

test('a total waits for a failure, which an invalid draft does not retry', async ({ page, editor, engine }) => {
  const sale = (tax: number, day: string) => `${JSON.stringify({ shop: 'a', tax, day })}\n`;
  writeChain(engine, sale(100, '2026-01-05') + sale(200, '2026-01-06') + sale(5, 'soon'), {
    date: { type: 'UpdateRecord', config: { set: { day: "${day:toDate('yyyy-MM-dd')}" } } },
    total: { type: 'Collect', config: TOTALS },
  });
  await editor.open('/flows/sales');
  await editor.startFlow();
  await expect(editor.node('total')).toContainText('Waiting');
  await titleOf(editor.node('total')).click();
  await expect(editor.inspector).toContainText('Failures before it are held');
  await editor.checkScreen('total-waits');

  await dataTab(page, 'Provenance').click();
  await page.getByRole('button', { name: 'Replay all' }).click();
  await expect(page.getByRole('dialog')).toContainText('Records left out: 2');
  await page.keyboard.press('Escape');

  await editor.configure('date', { set: { day: '${day:nope()}' } });
  await dataTab(page, 'Queue').click();
  await button(page, 'Apply and retry all').click();
  await expect(page.getByText(/^Nothing was applied or retried.*nope/)).toBeVisible();
  expect(engine.read('sales.json')).not.toContain('nope');

  await editor.configure('date', { set: { day: '${day:trim()}' } });
  await button(page, 'Apply and retry all').click();
  await expect(editor.node('total')).toContainText('Finished');
  await expect(() => expect(written(engine)).toEqual([{ shop: 'a', count: 3, sum_tax: 305 }])).toPass({
    timeout: 30_000,
  });
});
