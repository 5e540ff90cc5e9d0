import { expect, test } from 'vitest';
import { collect } from './collect/collect.ts';
import { deduplicate } from './deduplicate/deduplicate.ts';
import { runProcessor } from './testing/index.ts';
import { omit } from './transform/omit.ts';
import { pick } from './transform/pick.ts';
import { split } from './transform/split.ts';
import { updateRecord } from './transform/update-record.ts';

const input = [
  { id: 1, 'who.age': 30 },
  { id: 2, who: { age: 41 } },
];

test.each([
  [omit, { fields: ['who.age'] }, [{ id: 1 }, { id: 2, who: {} }]],
  [omit, { fields: ['/who/age'] }, [input[0], { id: 2, who: {} }]],
  [pick, { fields: ['who.age'] }, [{ 'who.age': 30 }, { who: { age: 41 } }]],
  [
    updateRecord,
    { set: { 'who.age': 0 } },
    [
      { id: 1, 'who.age': 0 },
      { id: 2, who: { age: 0 } },
    ],
  ],
  [
    updateRecord,
    { move: { 'who.age': 'age' } },
    [
      { id: 1, age: 30 },
      { id: 2, who: {}, age: 41 },
    ],
  ],
  [split, { path: 'who.age' }, input],
  [collect, { gather: false, sum: ['who.age'] }, [{ count: 2, sum_who_age: 71 }]],
])('a dotted path finds a column of that name (%#)', async (processor, config, expected) => {
  expect((await runProcessor(processor as never, { config, input })).output).toEqual({ success: expected });
});

test('records differ by a key whose name has a dot', async () => {
  const run = await runProcessor(deduplicate, { config: { key: ['who.age'] }, input: [...input, { 'who.age': 41 }] });
  expect(run.output).toEqual({ unique: input, duplicate: [{ 'who.age': 41 }] });
});
