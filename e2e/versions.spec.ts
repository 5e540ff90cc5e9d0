import { loansFlow, writeLoans } from './support/data-views.ts';
import { expect, test } from './support/index.ts';

test('versions are compared without their moves, and one is restored as a draft', async ({ page, editor, engine }) => {
  writeLoans(engine);
  await editor.open('/flows/loans');
  await expect(page.getByText('Version 1', { exact: true })).toBeVisible();
  const flow = loansFlow();
  flow.processors.town!.config.resultPath = 'place';
  delete flow.processors.hide;
  flow.processors.mark = { type: 'Merge', name: 'Mark as lent', config: { fields: { lent: true } } };
  flow.connections.splice(1, 2, { from: 'town', to: 'mark' }, { from: 'mark', to: 'save' });
  engine.write('loans.json', flow);
  await expect(page.getByText('Version 2', { exact: true })).toBeVisible();
  engine.write('loans.json', { ...flow, layout: { positions: { read: { x: -64, y: 320 } } } });
  await expect(page.getByText('Version 3', { exact: true })).toBeVisible();
  const applied = engine.read('loans.json');

  await page.getByRole('button', { name: 'Versions' }).click();
  const dialog = page.getByRole('dialog');
  await expect(dialog).toContainText('No setting differs');
  await dialog.getByRole('radio', { name: /^Version 2/ }).click();
  const changes = dialog.getByRole('list', { name: 'Changes' }).getByRole('listitem');
  await expect(changes.filter({ hasNotText: 'Connection' })).toContainText([
    /Find townLookupRecordChanged~Result path"town" → "place"/,
    /Mark as lentMergeAdded/,
    /Hide emailOmitRemoved/,
  ]);
  await expect(changes.filter({ hasText: 'Connection' })).toHaveCount(4);
  await editor.checkScreen('versions');

  await dialog.getByRole('radio', { name: /^Version 1/ }).click();
  await dialog.getByRole('button', { name: 'Restore as draft' }).click();
  await expect(editor.node('hide')).toBeVisible();
  await expect(editor.node('mark')).toBeHidden();
  expect(engine.read('loans.json')).toBe(applied);
  await page.getByRole('button', { name: 'Apply', exact: true }).click();
  await expect(page.getByText('Version 4', { exact: true })).toBeVisible();
  expect(JSON.parse(engine.read('loans.json')).processors).toEqual(loansFlow().processors);
  await page.getByRole('button', { name: 'Versions' }).click();
  await expect(dialog.getByRole('radio').first()).toContainText(
    'Changed Find town; added Hide email; removed Mark as lent',
  );
});
