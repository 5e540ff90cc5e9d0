import type { Page } from '@playwright/test';
import { drag, pointIn, portOf, titleOf } from './support/canvas.ts';
import { dataTab, field, flowState, region } from './support/data-views.ts';
import { type Editor, type Engine, expect, test } from './support/index.ts';

test.use({ viewport: { width: 1280, height: 720 } });

const saved = (engine: Engine) => JSON.parse(engine.read('shop.json'));

/** Two sources, and a step that is connected to neither. */
function writeShop(engine: Engine, step: object, relationship: string): void {
  engine.write('orders.csv', 'order,customer,total\n1,7,20\n2,8,5\n3,7,30\n');
  engine.write('people.csv', 'id,city\n7,Cork\n8,Graz\n');
  engine.write('shop.json', {
    millrace: 1,
    name: 'Shop',
    processors: {
      orders: { type: 'ReadFile', config: { path: 'orders.csv' } },
      people: { type: 'ReadFile', config: { path: 'people.csv' } },
      step,
      save: { type: 'WriteFile', config: { path: 'out.jsonl' } },
    },
    connections: [{ from: 'step', to: 'save', relationships: [relationship] }],
    layout: {
      positions: { orders: { x: 0, y: 0 }, people: { x: 0, y: 192 }, step: { x: 336, y: 0 }, save: { x: 672, y: 0 } },
    },
  });
}

async function connect(editor: Editor, from: string, input?: string): Promise<void> {
  const step = editor.node('step');
  await drag(
    editor.page,
    await pointIn(portOf(editor.node(from))),
    await pointIn(input ? step.getByTitle(input, { exact: true }) : titleOf(step)),
  );
  await expect(editor.queue(from, 'step')).toBeVisible();
}

async function choose(page: Page, label: string, option: string): Promise<void> {
  await page.getByRole('combobox', { name: label, exact: true }).click();
  await page.getByRole('option', { name: option, exact: true }).click();
}

test('two files are joined by their ports, previewed side by side, and a story has both parents', async ({
  page,
  editor,
  engine,
}) => {
  writeShop(engine, { type: 'Join', discard: ['leftOnly', 'rightOnly'] }, 'matched');
  await editor.open('/flows/shop');
  await connect(editor, 'people', 'right');
  await connect(editor, 'orders');
  await titleOf(editor.node('step')).click();
  await page.getByRole('button', { name: 'Fetch sample' }).click();
  await page.getByRole('radio', { name: 'right 2' }).click();
  await expect(field(region(page, 'Input'), 'city')).toHaveText(['Cork', 'Graz']);

  await editor.inspector.getByLabel('Left field 1').fill('cu');
  await page.getByRole('option', { name: /^customer/ }).click();
  await editor.inspector.getByLabel('Right field 1').fill('order');
  await page.keyboard.press('Tab');
  await expect(editor.inspector).toContainText('“order” is not in the 2 samples of right');
  await editor.inspector.getByLabel('Right field 1').fill('id');
  await page.keyboard.press('Tab');
  await expect(field(region(page, 'Output'), 'right.city')).toHaveText(['Cork', 'Graz', 'Cork']);
  await editor.checkScreen('join');

  await page.getByRole('button', { name: 'Paste samples' }).click();
  await page.getByRole('dialog').getByLabel('Records').fill('{"id":8,"city":"Lyon"}');
  await page.getByRole('button', { name: 'Use samples' }).click();
  await expect(page.getByRole('radio', { name: 'left 3' })).toBeVisible();
  await expect(field(region(page, 'Output'), 'right.city')).toHaveText(['Lyon']);

  await editor.startFlow();
  await expect(flowState(page)).toHaveText('Finished');
  await page.getByRole('button', { name: 'Samples: Pasted' }).click();
  await page.getByRole('menuitem', { name: 'From history' }).click();
  await expect(field(region(page, 'Output'), 'right.city')).toHaveText(['Cork', 'Graz', 'Cork']);

  await dataTab(page, 'Provenance').click();
  await page
    .getByRole('searchbox', { name: /Search/ })
    .last()
    .fill('right.city = Graz');
  await page.keyboard.press('Enter');
  await expect(region(page, 'Records found').getByText('Delivered')).toHaveCount(1);
  await region(page, 'Records found').getByText('Delivered').click();
  const parents = page.getByRole('list', { name: 'Made from' }).getByRole('button');
  await expect(parents.getByText('right', { exact: true })).toBeVisible();
  await expect(parents).toHaveText([/^left.*order: .?2.*orders.csv, line 3/, /^right.*Graz.*people.csv, line 3/]);
  await editor.checkScreen('join-story');
  await parents.last().click();
  await expect(field(region(page, 'Record'), 'city')).toContainText('Graz');
});

test("a total's story lists its joined records, each of which has both parents", async ({ page, editor, engine }) => {
  writeShop(
    engine,
    { type: 'Join', config: { on: { customer: 'id' } }, discard: ['leftOnly', 'rightOnly'] },
    'matched',
  );
  const flow = saved(engine);
  flow.processors.total = { type: 'Collect', config: { key: ['right.city'], gather: false, sum: ['total'] } };
  flow.connections = [
    { from: 'orders', to: 'step', input: 'left' },
    { from: 'people', to: 'step', input: 'right' },
    { from: 'step', to: 'total', relationships: ['matched'] },
    { from: 'total', to: 'save' },
  ];
  engine.write('shop.json', flow);
  await editor.open('/flows/shop');
  await editor.startFlow();
  await expect(flowState(page)).toHaveText('Finished');
  await dataTab(page, 'Provenance').click();
  await page
    .getByRole('searchbox', { name: /Search/ })
    .last()
    .fill('sum_total = 50');
  await page.keyboard.press('Enter');
  await expect(region(page, 'Records found').getByText('Delivered')).toHaveCount(1);
  await region(page, 'Records found').getByText('Delivered').click();
  const parents = page.getByRole('list', { name: 'Made from' }).getByRole('button');
  await expect(parents).toHaveText([/^order.*line 2/, /^order.*line 4/]);
  await parents.last().click();
  await expect(parents).toHaveText([/^left.*line 4/, /^right.*Cork/]);
});

test('each input of a query is a table, whose fields are completed', async ({ page, editor, engine }) => {
  writeShop(engine, { type: 'QueryRecord' }, 'success');
  await editor.open('/flows/shop');
  await connect(editor, 'orders');
  await connect(editor, 'people', '+ table');
  await editor.queue('orders', 'step').click();
  await editor.inspector.getByLabel('Table').fill('sales');
  await page.keyboard.press('Enter');
  await expect(editor.node('step')).toContainText(/sales.*people.*\+ table/);

  await titleOf(editor.node('step')).click();
  await page.getByRole('button', { name: 'Fetch sample' }).click();
  await expect(page.getByRole('radio', { name: 'sales 3' })).toBeVisible();
  const sql = editor.inspector.getByRole('textbox', { name: 'Query' });
  await sql.pressSequentially('SELECT city, count(*) AS n FROM sal');
  await page.getByRole('option', { name: /^sales/ }).click();
  await sql.pressSequentially(' s JOIN people p ON s.customer = p.');
  await expect(page.getByRole('option')).toHaveText([/^city.*Cork/, /^id/]);
  await editor.checkScreen('query');
  await sql.pressSequentially('id GROUP BY city ORDER BY n ');
  await expect(field(region(page, 'Output'), 'n')).toHaveText(['1', '2']);
  await editor.startFlow();
  await expect(flowState(page)).toHaveText('Finished');
  expect(engine.read('out.jsonl')).toBe('{"city":"Graz","n":1}\n{"city":"Cork","n":2}\n');
});

test('a source waits for another, also from a sub-flow, and a schedule follows a flow', async ({
  page,
  editor,
  engine,
}) => {
  writeShop(engine, { type: 'Merge', config: { fields: { seen: true } } }, 'success');
  engine.write('load.json', { millrace: 1, name: 'Load' });
  await editor.open('/flows/shop');
  await connect(editor, 'orders');
  await connect(editor, 'people');
  await titleOf(editor.node('orders')).click();
  await editor.inspector.getByRole('tab', { name: 'Scheduling' }).click();
  await choose(page, 'Wait for', 'people');
  await expect(editor.node('orders')).toContainText('after people');
  await choose(page, 'Read', 'After another flow');
  await choose(page, 'Flow', 'Load');
  await editor.checkScreen('order');
  await editor.apply();
  expect(saved(engine).processors.orders).toMatchObject({ after: ['people'], schedule: { after: 'load.json' } });

  await choose(page, 'Read', 'Once');
  await titleOf(editor.node('orders')).click({ button: 'right' });
  await page.getByRole('menuitem', { name: 'Make a sub-flow…' }).click();
  await page.keyboard.press('Enter');
  await expect(editor.node('shop-part')).toContainText('after people');
  await editor.startFlow();
  await expect(flowState(page)).toHaveText('Finished');
  expect(engine.read('out.jsonl')).toMatch(/^.*Cork.*\n.*Graz.*\n.*"order"/);
});
