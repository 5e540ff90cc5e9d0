import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from '@playwright/test';
import { titleOf } from './support/canvas.ts';
import { dataTab, field, flowState, region } from './support/data-views.ts';
import { type Editor, type Engine, expect, test } from './support/index.ts';
import { inSqlite } from './support/sqlite.ts';

test.use({ viewport: { width: 1280, height: 720 } });

const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
const result = (page: Page) => page.getByRole('status', { name: 'Test result' });
const shop = (engine: Engine, sql: string) => inSqlite(engine, 'shop.db', sql);
const cents = (engine: Engine) => shop(engine, 'select count(*), sum(cast(round(amount * 100) as int)) from sales');

async function runAgain(editor: Editor): Promise<void> {
  await expect(flowState(editor.page)).toHaveText('Finished');
  await editor.startFlow();
}

test('a nightly sync is drawn, and mirrors changes and deletions past a bad row', async ({ page, editor, engine }) => {
  const night = (...rows: string[]) => engine.write('sales.csv', `invoice,amount\n${rows.join('\n')}\n`);
  shop(
    engine,
    'create table sales (invoice integer primary key, amount decimal(10,2) check (amount >= 0)); create table staff (id)',
  );
  night('1,19.99', '2,0.10', '3,0.20', '4,1200.05');
  await editor.open();
  const { inspector } = editor;
  await button(page, 'New flow').click();
  await page.keyboard.type('Nightly\n');
  await button(page, 'Choose a processor').click();
  await page.keyboard.type('ReadFile\n');
  await inspector.getByLabel('Path', { exact: true }).fill('sales.csv');
  await expect(button(page, 'Test connection')).toBeHidden();
  await button(page, 'Add a processor').click();
  await page.keyboard.type('SqlStore\n');

  await button(page, 'Test connection').click();
  await expect(result(page)).toContainText(/Settings.*uri/);
  await inspector.getByLabel('URI').fill('sqlite:other.db');
  await button(page, 'Test connection').click();
  await expect(result(page)).toContainText('The file will be created.');
  expect(existsSync(join(engine.flows, 'other.db'))).toBe(false);
  await inspector.getByLabel('URI').fill('sqlite:shop.db');
  await inspector.getByLabel('Table').click();
  await expect(result(page)).toBeEmpty();
  await expect(page.getByRole('option')).toHaveText(['sales', 'staff']);
  await page.getByRole('option', { name: 'sales' }).click();
  await inspector.getByLabel('Key 1').click();
  await expect(page.getByRole('option')).toHaveText([/^invoice.*integer/, /^amount.*decimal/]);
  await editor.checkScreen('sql-columns');
  await page.getByRole('option', { name: /^invoice/ }).click();
  await inspector.getByRole('switch', { name: 'Mirror' }).click();
  await button(page, 'Test connection').click();
  await expect(result(page)).toContainText('Columns: invoice, amount. Primary key: invoice.');
  await button(page, 'Fetch sample').click();
  await expect(page.getByRole('tabpanel', { name: 'Would send' })).toContainText(/insert into "sales"/i);
  await expect(editor.node('sql-store')).toContainText('sales · invoice · mirror');
  await editor.checkScreen('sql-store');
  await editor.startFlow();
  await expect.poll(() => cents(engine)).toEqual([[4, 122034]]);

  night('1,19.99', '2,0.15', '4,1200.05', '5,-7.50');
  await runAgain(editor);
  await expect(inspector).toContainText('It holds 1 failed record.');
  await expect(inspector).toContainText(/Waiting.*Nothing was deleted/);
  expect(cents(engine)).toEqual([[4, 122039]]);
  await editor.checkScreen('sql-held');
  night('1,19.99', '2,0.15', '4,1200.05', '5,7.50');
  await runAgain(editor);
  await expect.poll(() => cents(engine)).toEqual([[4, 122769]]);
  await expect(inspector).not.toContainText(/failed record|Nothing was deleted/);

  night('5,7.50');
  await runAgain(editor);
  await expect(inspector).toContainText('Mirroring would delete 3 of the 4 keys');
  expect(cents(engine)).toEqual([[4, 122769]]);
  await editor.checkScreen('sql-mirror');
  await button(page, 'Delete 3 of 4, this once').click();
  await expect.poll(() => cents(engine)).toEqual([[1, 750]]);

  shop(engine, 'insert into sales values (6, 1), (7, 1), (8, 1)');
  await runAgain(editor);
  await expect(button(page, 'Delete 3 of 4, this once')).toBeVisible();
  expect(cents(engine)).toEqual([[4, 1050]]);
});

test("a query completes a database's tables and columns, and so does a lookup", async ({ page, editor, engine }) => {
  shop(engine, `create table sales (id integer primary key, "order" text); insert into sales values (1, 'A-7')`);
  engine.write('report.json', {
    millrace: 1,
    services: { sales: { type: 'SqlLookupService', config: { uri: 'sqlite:shop.db' } } },
    processors: {
      read: { type: 'SqlQuery', config: { uri: 'sqlite:shop.db' } },
      find: { type: 'LookupRecord', config: { service: 'sales' } },
    },
    connections: [{ from: 'read', to: 'find' }],
  });
  await editor.open('/flows/report');
  await titleOf(editor.node('read')).click();
  const sql = editor.inspector.getByRole('textbox', { name: 'Query' });
  await sql.pressSequentially('select  from sa');
  await page.getByRole('option', { name: /^sales/ }).click();
  await page.keyboard.press('Home');
  for (const _ of 'select ') await page.keyboard.press('ArrowRight');
  await page.keyboard.type('ord');
  await expect(page.getByRole('option', { name: /^order\s*text/ })).toBeVisible();
  await editor.checkScreen('sql-query');
  await page.getByRole('option', { name: /^order\s*text/ }).click();
  await expect(sql).toHaveText('select "order" from sales');
  await dataTab(page, 'Preview').click();
  await button(page, 'Fetch sample').click();
  await expect(field(region(page, 'Output'), 'order')).toHaveText(['A-7']);

  await titleOf(editor.node('find')).click();
  await button(page, 'Edit service').click();
  const sheet = page.getByRole('dialog');
  await sheet.getByLabel('Table').click();
  await page.getByRole('option', { name: 'sales' }).click();
  await sheet.getByLabel('Lookup Value Field').fill('ordr');
  await button(page, 'Test connection').click();
  await expect(result(page)).toContainText(/has 1 table.*no column "ordr"/);
  await editor.checkScreen('sql-lookup');
});
