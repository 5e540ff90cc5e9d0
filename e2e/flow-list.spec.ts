import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { flowState, loansFlow, runLoans, writeLoans } from './support/data-views.ts';
import { expect, test } from './support/index.ts';

test('on the first run, the offline template runs in three clicks', async ({ page, editor, engine }) => {
  await editor.open();
  const card = page.getByRole('button', { name: /^Sort parcels.*Runs offline/ });
  await expect(card).toBeVisible();
  await editor.checkScreen('first-run');
  await card.click();
  await expect(editor.node('depot')).toContainText(/unmatched\s*0/);
  await editor.startFlow();
  await expect(editor.node('depot')).toContainText(/unmatched\s*[1-9]/);
  await expect(flowState(page)).toHaveText('Finished');
  editor.expectClicksWithin(3);
  expect(engine.read('output/parcels.jsonl')).toContain('"depot":"Lyon"');
  await editor.checkScreen('first-run-finished');
});

test('the list shows states and problems, and finds, makes and deletes flows', async ({ page, editor, engine }) => {
  const flow = loansFlow();
  flow.processors.town!.config.resultPath = 'reader.town';
  writeLoans(engine, flow);
  const broken = { ...loansFlow(), name: 'Returns', description: 'Books that came back <b>late</b>.' };
  broken.processors.hide!.config = {};
  engine.write('returns.json', broken);
  await runLoans(editor);
  await page.getByRole('navigation').getByRole('link', { name: 'Flows' }).click();
  const rows = page.getByRole('table', { name: 'Flows' }).locator('tbody tr');
  await expect(rows).toHaveText([
    /^Loansloans\.jsonFinished.*1 failed/,
    /^ReturnsBooks that came back <b>late<\/b>.Stopped.*1 to fix/,
  ]);
  await editor.checkScreen('flow-list');

  await page.getByRole('searchbox').fill('LATE');
  await expect(rows).toHaveCount(1);
  await page.getByRole('button', { name: 'Actions for Returns' }).click();
  await page.getByRole('menuitem', { name: 'Delete' }).click();
  await page.getByRole('button', { name: 'Delete flow' }).click();
  await page.getByRole('button', { name: 'Show all flows' }).click();
  await expect(rows).toHaveText([/^Loans/]);
  expect(existsSync(join(engine.flows, 'returns.json'))).toBe(false);

  engine.write('fines.json', { ...loansFlow(), name: 'Fines' });
  await expect(rows).toHaveText([/^Fines/, /^Loans/]);

  await page.getByRole('button', { name: 'New flow' }).click();
  await expect(page.getByRole('button', { name: /^Sort parcels.*Runs offline/ })).toBeVisible();
  await editor.checkScreen('new-flow');
  await page.keyboard.type('Renewals\n');
  await expect(page.getByRole('heading', { name: 'Renewals', level: 1 })).toBeVisible();
});

test('services show their health and users, and only an unused one can be deleted', async ({
  page,
  editor,
  engine,
}) => {
  const flow = loansFlow();
  flow.services.spare = { type: 'SimpleKeyValueLookupService', name: 'Shelves', config: {} };
  writeLoans(engine, flow);
  await editor.open('/services');
  await expect(page.getByRole('row', { name: /Towns/ })).toContainText(/Loans.*Find town.*Working/);
  await expect(page.getByRole('row', { name: /Shelves/ })).toContainText(/No processor.*Failing.*Entries/i);
  await editor.checkScreen('services');
  await page.getByRole('button', { name: 'Actions for Towns' }).click();
  await expect(page.getByRole('menuitem', { name: 'Delete' })).toBeDisabled();
  await page.keyboard.press('Escape');
  await page.getByRole('button', { name: 'Actions for Shelves' }).click();
  await page.getByRole('menuitem', { name: 'Delete' }).click();
  await page.getByRole('button', { name: 'Delete service' }).click();
  await expect(page.getByRole('row', { name: /Shelves/ })).toBeHidden();
  expect(Object.keys(JSON.parse(engine.read('loans.json')).services)).toEqual(['towns']);
});
