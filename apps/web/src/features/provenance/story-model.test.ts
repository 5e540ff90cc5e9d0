import type { Story, StoryStep } from '@millrace/flow/api';
import { expect, test } from 'vitest';
import { layOutLineage } from './lineage-layout.ts';
import { originOf, pathOf, stepNodes } from './story-model.ts';

/** Each step as its processor, the step that it follows, and the record after it. */
function nodesOf(...steps: [string, number | undefined, string][]) {
  return stepNodes(
    steps.map(([processor, previous, after]) => {
      const before = previous === undefined ? undefined : steps[previous]![2];
      return { processor, previous, before, after } as StoryStep;
    }),
  );
}

const nodes = nodesOf(
  ['read', undefined, '{"id":1,"in":{"a":1},"":{"b":1}}'],
  ['left', 0, '{"id":1,"in":{"a":1,"b":null},"":{"b":2}}'],
  ['right', 0, '{"id":"1","in":{"a":1},"":{"b":1}}'],
  ['save', 1, '{"id":1,"in":{"a":1,"b":null},"":{"b":2}}'],
);

test('a field is put down to the last step on its own branch that changed it', () => {
  const origin = (at: number, path: string) => originOf(nodes[at], path)?.step.processor;
  expect(['id', 'in.a', 'in.b', 'in', "/''/b"].map((path) => origin(3, path))).toEqual([
    'read',
    'read',
    'left',
    'left',
    'left',
  ]);
  expect(origin(2, 'id')).toBe('right');
});

test('no step is blamed for what happened before the history that is left', () => {
  const [first] = stepNodes([{ processor: 'late', before: '{"a":1}', after: '{"a":1,"b":2}' } as StoryStep]);
  expect([originOf(first, 'a'), originOf(first, 'b')]).toEqual([undefined, first]);
});

test('the path has every branch', () => {
  expect(pathOf(nodes).connections).toEqual(['read>left', 'read>right', 'left>save']);
});

test('the lineage folds wide families, and no two boxes share a place', () => {
  const relatives = (total: number, processor: string) => ({
    total,
    records: Array.from({ length: Math.min(12, total) }, (_, at) => ({ id: `${processor}.${at}`, processor })),
  });
  const story = { parents: relatives(3, 'read'), children: relatives(1001, 'left') } as Story;
  for (const [open, shown, fold] of [
    [[], 5, { count: 999, opens: true }],
    [['children'], 15, { count: 989, opens: false }],
  ] as const) {
    const { boxes, links } = layOutLineage(story, nodes, open);
    expect(boxes.filter(({ kind }) => kind === 'relative')).toHaveLength(shown);
    expect(boxes.filter(({ kind }) => kind === 'fold')).toMatchObject([{ side: 'children', column: 3, ...fold }]);
    expect(new Set(boxes.map(({ column, row }) => `${column} ${row}`)).size).toBe(boxes.length);
    expect(links).toHaveLength(boxes.length - 1);
  }
});
