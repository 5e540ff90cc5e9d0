import { drag, pointIn } from './support/canvas.ts';
import { expect, test } from './support/index.ts';
import { sampleFlow } from './support/sample-flow.ts';

test('fields are dragged in, reordered and checked against the samples', async ({ page, editor, engine }) => {
  engine.write('parcels.json', sampleFlow());
  await editor.open('/flows/parcels?processor=trim');
  const { inspector } = editor;
  const column = page.getByRole('columnheader', { name: 'depot' }).first().getByText('depot');
  await drag(page, await pointIn(column), await pointIn(inspector.getByLabel('Fields 2')));
  await inspector.getByLabel('Fields 3').fill('wieght');
  await inspector.getByRole('button', { name: 'Move up' }).nth(1).click();
  await page.keyboard.press('Escape');
  await expect(inspector).toContainText('“wieght” is not in the 3 samples');
  await inspector.getByRole('button', { name: 'Remove row 3' }).click();
  await editor.apply();
  expect(JSON.parse(engine.read('parcels.json')).processors.trim.config).toEqual({ fields: ['depot', 'note'] });
});

test('a wrong value is pointed out once the field is left, and a parameter can stand for a number', async ({
  page,
  editor,
  engine,
}) => {
  engine.write('parcels.json', sampleFlow());
  await editor.open('/flows/parcels');
  const { inspector } = editor;
  await page.getByRole('button', { name: 'Parcels', exact: true }).click();
  await inspector.getByLabel('New parameter').fill('most');
  await page.keyboard.press('Enter');
  await inspector.getByLabel('Value of most').fill('2');
  await editor.checkScreen('flow-settings');

  await page.keyboard.press('ControlOrMeta+F');
  await page.keyboard.type('print\n');
  const limit = inspector.getByLabel('Limit');
  await limit.fill('many');
  await expect(editor.node('log')).toContainText('Invalid');
  await expect(limit).toHaveAttribute('aria-invalid', 'false');
  await limit.blur();
  await expect(limit).toHaveAttribute('aria-invalid', 'true');
  await limit.fill('#{');
  await page.keyboard.press('ArrowDown');
  await page.keyboard.press('Enter');
  await expect(limit).toHaveValue('#{most}');
  await editor.startFlow();
  await expect.poll(() => engine.output).toContain('limit is 2');
});

test('types are suggested from a file, and Run once takes one record', async ({ page, editor, engine }) => {
  const flow = sampleFlow();
  flow.processors.make = { type: 'ReadFile', config: { path: 'parcels.csv' } };
  engine.write('parcels.json', flow);
  engine.write('parcels.csv', 'zip,weight\n01234,5\n90210,7\n');
  await editor.open('/flows/parcels?processor=make');
  await page.getByRole('button', { name: 'Fetch sample' }).first().click();
  await editor.inspector.getByRole('button', { name: 'Use 1 suggested' }).click();
  await expect(editor.inspector.getByRole('combobox', { name: 'Type 1' })).toHaveText('Integer');
  await editor.checkScreen('types');

  await editor.inspector.getByRole('button', { name: 'Start this processor' }).click();
  await expect(editor.queue('make', 'tag')).toHaveText('2');
  expect(JSON.parse(engine.read('parcels.json')).processors.make.config.types).toEqual({ weight: 'integer' });
  await editor.node('tag').hover();
  await editor.node('tag').getByRole('button', { name: 'Run once' }).click();
  await expect(editor.queue('make', 'tag')).toHaveText('1');
  await expect(editor.queue('tag', 'trim')).toHaveText('1');
});
