import { heldQueue } from '@millrace/flow';
import { expect, test } from 'vitest';
import { eventually } from '../../../../test-support/eventually.ts';
import { gate, keep, Rig } from '../../../../test-support/rig.ts';

const TERMS = ['a', 'b', 'c', 'd', 'e'];

function flowWith(continueOnError = false) {
  return [
    {
      ask: { type: 'Queries', config: { queries: TERMS.map((term) => ({ type: 'letter', term })) } },
      batches: { type: 'Multiplex', config: { size: 2, continueOnError } },
      work: gate(),
      gather: { type: 'Collect', config: {} },
      keep: keep(),
      end: { type: 'MultiplexEnd', config: { continueOnError } },
      tail: keep('tail'),
    },
    ['ask>batches', 'batches>work', 'work>gather', 'gather>keep', 'keep>end', 'end>tail'],
  ];
}

const batchesOf = (rig) => rig.kept.keep.map(({ records }) => records.map(({ term }) => term).join(''));
const failOn = (term) => (batch) =>
  batch.each((at) => batch.get(at, ['term']) === term && batch.fail(at, 'bad', 'Bad.'));

test('each batch is handled to its end before the next begins, and the tail runs once', async () => {
  const rig = new Rig();
  const keptBefore = [];
  rig.gate = () => void keptBefore.push(rig.kept.keep?.length ?? 0);
  await rig.run(...flowWith());
  expect(keptBefore).toEqual([0, 1, 2]);
  expect(batchesOf(rig)).toEqual(['ab', 'cd', 'e']);
  expect(rig.kept.tail).toMatchObject([
    { queries: TERMS.map((term) => ({ term })), counts: { batches: { counters: { batches: 3 } }, work: { in: 5 } } },
  ]);
});

test('a failed batch stops the rest and the tail, which go on after a retry', async () => {
  const rig = new Rig();
  rig.gate = failOn('c');
  await rig.run(...flowWith());
  expect(batchesOf(rig)).toEqual(['ab']);
  expect(rig.kept.tail).toEqual([]);
  expect((await rig.flow.ledger()).heldIn(1)).toBe(1);

  rig.gate = () => {};
  await rig.flow.retry([heldQueue('work')]);
  await eventually(() => rig.kept.tail.length > 0);
  await rig.finished();
  expect(batchesOf(rig)).toEqual(['ab', 'dc', 'e']);
  expect(rig.kept.tail).toHaveLength(1);
});

test('a new run does not take up the batches that a failed one left', async () => {
  const rig = new Rig();
  rig.gate = failOn('a');
  await rig.run(...flowWith());
  rig.gate = () => {};
  await rig.flow.start();
  await eventually(() => rig.kept.tail.length > 0);
  expect(batchesOf(rig)).toEqual(['ab', 'cd', 'e']);
});

test('told to continue, it runs every batch and the tail, and still holds the failure', async () => {
  const rig = new Rig();
  rig.gate = failOn('c');
  await rig.run(...flowWith(true));
  expect(batchesOf(rig)).toEqual(['ab', 'd', 'e']);
  expect(rig.kept.tail).toHaveLength(1);
  expect((await rig.flow.ledger()).heldIn(1)).toBe(1);
});

test('after a restart it resumes in its batch, under the same marker', async () => {
  const rig = new Rig();
  const [processors, connections] = flowWith();
  processors.mark = { type: 'Identify', config: { preset: 'sugarcube', fields: ['term'] } };
  let isStuck = false;
  rig.gate = (batch) => {
    isStuck = batch.get(0, ['term']) === 'c';
    if (isStuck) throw new Error('Not now.');
  };
  await rig.load(processors, connections.toSpliced(2, 1, 'work>mark', 'mark>gather'));
  await rig.flow.start();
  await eventually(() => isStuck);
  await rig.engine.close();
  rig.gate = () => {};
  await rig.restart();
  await rig.finished();
  expect(batchesOf(rig)).toEqual(['ab', 'cd', 'e']);
  expect(new Set(rig.kept.keep.flatMap(({ records }) => records.flatMap((unit) => unit._sc_markers))).size).toBe(1);
});
