import { titleOf } from './support/canvas.ts';
import { flowState, loansFlow, writeLoans } from './support/data-views.ts';
import { expect, test } from './support/index.ts';
import { sampleFlow } from './support/sample-flow.ts';

test.use({ viewport: { width: 1280, height: 720 } });

test('a selection becomes a sub-flow, which is run, fixed in place and saved as a test', async ({
  page,
  editor,
  engine,
}) => {
  const flow = loansFlow();
  flow.processors.hide = { type: 'UpdateRecord', name: 'Mark reader', config: { set: { 'reader.known': true } } };
  writeLoans(engine, flow);
  await editor.open('/flows/loans');
  await titleOf(editor.node('town')).click();
  await titleOf(editor.node('hide')).click({ modifiers: ['Shift'] });
  await titleOf(editor.node('hide')).click({ button: 'right' });
  await page.getByRole('menuitem', { name: 'Make a sub-flow…' }).click();
  await page.getByRole('dialog').getByLabel('Name').fill('Enrich');
  await page.keyboard.press('Enter');
  await expect(editor.node('town')).toBeHidden();
  await editor.startFlow();
  await expect(flowState(page)).toHaveText('Finished');
  await expect(editor.node('enrich')).toContainText(/in 4.*success3.*failure1/);
  await editor.node('enrich').getByRole('button', { name: 'Show 1 failed record' }).click();
  await expect(page.getByText('walk-in').first()).toBeVisible();
  await editor.checkScreen('sub-flow-step');

  await titleOf(editor.node('enrich')).dblclick();
  await expect(page.getByRole('link', { name: 'Loans' })).toBeVisible();
  await expect(editor.node('hide')).toContainText(/in 4.*success3.*failure1/);
  await titleOf(editor.node('hide')).click();
  await editor.inspector.getByRole('button', { name: 'Edit as JSON' }).click();
  await editor.inspector.getByLabel('Settings as JSON').fill('{"set": {"known": true}}');
  await page.getByRole('tab', { name: 'Preview' }).click();
  await expect(page.getByRole('tab', { name: /^success ?4/ })).toBeVisible();
  await editor.apply();
  await editor.checkScreen('sub-flow-in-place');
  await editor.node('hide').getByRole('button', { name: 'Show 1 failed record' }).click();
  await page
    .getByRole('button', { name: /^Retry/ })
    .first()
    .click();
  await expect(() => expect(engine.read('out.jsonl').trim().split('\n')).toHaveLength(4)).toPass({ timeout: 30_000 });

  await page.getByRole('button', { name: 'Back', exact: true }).click();
  await page.getByRole('tab', { name: 'Provenance' }).click();
  await page.getByText('Tides').first().click();
  await expect(page.getByText('Enrich › Find town').first()).toBeVisible();
  await page.getByRole('tab', { name: 'Preview' }).click();
  await page.getByRole('button', { name: 'Save as test' }).click();
  await editor.checkScreen('save-as-test');
  await page.getByRole('button', { name: 'Save test' }).click();
  await expect(page.getByText('Saved in loans.test.json')).toBeVisible();
  const [saved] = JSON.parse(engine.read('loans.test.json')).tests;
  expect(saved.expect.enrich.success).toContainEqual(expect.objectContaining({ loan: 2, town: 'Breda', known: true }));
});

test('a sub-flow takes its password along, can be passed another, and its users follow its ports', async ({
  page,
  editor,
  engine,
}) => {
  const flow = sampleFlow();
  const config = { uri: 'mongodb://127.0.0.1:1/shop', collection: 'parcels', user: 'clerk', password: 'heron-47' };
  flow.processors.trim = { type: 'MongoStore', name: 'Store', config };
  engine.write('parcels.json', flow);
  await editor.open('/flows/parcels');
  await titleOf(editor.node('trim')).click({ button: 'right' });
  await page.getByRole('menuitem', { name: 'Make a sub-flow…' }).click();
  await page.getByRole('dialog').getByLabel('Name').fill('Keep');
  await page.keyboard.press('Enter');
  await titleOf(editor.node('keep')).click();
  await expect(editor.inspector.getByLabel('trim_password')).toHaveAttribute('placeholder', "The sub-flow's own");
  await editor.apply();
  await expect(page.getByText(/There is no setting|\d error/)).toHaveCount(0);

  await titleOf(editor.node('keep')).dblclick();
  await titleOf(editor.node('trim')).click();
  await editor.inspector.getByRole('button', { name: 'Advanced' }).click();
  await expect(editor.inspector.getByRole('group', { name: 'Password' })).toContainText('Set');
  await titleOf(editor.node('success')).click();
  await editor.inspector.getByLabel('Port name').fill('stored');
  await page.keyboard.press('Enter');
  await editor.apply();
  expect(JSON.parse(engine.read('parcels.json')).connections).toContainEqual({
    from: 'keep',
    to: 'log',
    relationships: ['stored'],
  });
  await titleOf(editor.node('stored')).click();
  await page.keyboard.press('Delete');
  await page.getByRole('button', { name: 'Apply', exact: true }).click();
  await expect(page.getByRole('dialog')).toContainText('Parcels: "Keep" has no relationship "stored"');
  await editor.checkScreen('sub-flow-breaks');
  await page.getByRole('button', { name: 'Cancel' }).click();

  await page.getByRole('button', { name: 'Back', exact: true }).click();
  await page.getByRole('button', { name: 'Start', exact: true }).click();
  await expect(page.getByRole('dialog')).toContainText('Your changes to the sub-flow Keep are not applied');
  await expect(page.getByRole('dialog').getByRole('listitem')).toHaveText([/Reads$/, /Writes$/]);
  await editor.checkScreen('sub-flow-unapplied');
  await page.keyboard.press('Escape');
  await editor.inspector.getByLabel('trim_password').fill('egret-12');
  await page.keyboard.press('Enter');
  await expect(editor.inspector.getByRole('group', { name: 'trim_password' })).toContainText('Set');
  await editor.apply();
  await editor.checkScreen('sub-flow-secret');
  expect(engine.read('parcels.json') + engine.read('keep.json')).not.toMatch(/heron|egret/);

  await page.getByRole('link', { name: 'Flows' }).first().click();
  await page.getByRole('button', { name: 'Actions for Keep' }).click();
  await page.getByRole('menuitem', { name: 'Delete' }).click();
  await expect(page.getByRole('dialog')).toContainText('It is a sub-flow of “Parcels”');
});
