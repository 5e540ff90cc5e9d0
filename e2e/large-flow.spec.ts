import { largeFlow, largeFlowId } from '../bench/large-flow.ts';
import { canvasOf } from './support/canvas.ts';
import { expect, test } from './support/index.ts';

test('among 500 processors, one is found, edited, applied and compared with keys alone', async ({
  page,
  editor,
  engine,
}) => {
  const flow = largeFlow();
  const id = largeFlowId(17, 12);
  engine.write('large.json', flow);
  await editor.open('/flows/large');
  await expect(editor.node(largeFlowId(1, 1))).toBeVisible();
  expect(await page.locator('.react-flow__node').count()).toBeLessThan(60);
  const press = (keys: string) => page.keyboard.press(keys);

  await press('ControlOrMeta+F');
  await page.keyboard.type('line 17 step 12\n');
  await expect(editor.node(id)).toBeInViewport();
  await expect(canvasOf(page)).toBeFocused();
  await expect(editor.inspector.getByRole('textbox', { name: 'Fields' })).toBeVisible();
  await press('Enter');
  await expect(editor.inspector.getByRole('textbox', { name: 'Fields' })).toBeFocused();
  await press('ControlOrMeta+A');
  await page.keyboard.type('{"step": 99}');
  await press('Escape');
  await expect(canvasOf(page)).toBeFocused();

  await press('ArrowRight');
  await press('Delete');
  await expect(editor.node(largeFlowId(17, 13))).toBeHidden();
  await press('ControlOrMeta+Z');
  await expect(editor.node(largeFlowId(17, 13))).toBeVisible();
  await expect(page.getByText('1 unapplied change')).toBeVisible();
  await press('ControlOrMeta+S');
  await expect(page.getByText('Version 2', { exact: true })).toBeVisible();
  await editor.checkScreen('large-flow');

  await press('ControlOrMeta+K');
  await page.keyboard.type('compare');
  await editor.checkScreen('commands');
  await press('Enter');
  const versions = page.getByRole('dialog', { name: 'Versions' });
  await expect(versions.getByRole('list', { name: 'Changes' }).getByRole('listitem')).toHaveText([
    /Line 17 step 12.*12.*99/,
  ]);
  await editor.checkScreen('large-versions');

  const saved = JSON.parse(engine.read('large.json'));
  expect(saved.processors).toEqual({
    ...flow.processors,
    [id]: { ...flow.processors[id], config: { fields: { step: 99 } } },
  });
  expect(saved.connections).toHaveLength(700);
  editor.expectClicksWithin(0);
});
