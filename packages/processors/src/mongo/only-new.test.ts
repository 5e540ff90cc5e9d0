import { MemoryState } from '@millrace/sdk';
import fc from 'fast-check';
import { ObjectId } from 'mongodb';
import { expect, test } from 'vitest';
import { useTestDatabase } from '../../../../test-support/test-database.ts';
import { runProcessor } from '../testing/index.ts';
import { mongoQuery } from './mongo-query.ts';

const mongo = useTestDatabase();
const items = () => mongo.db.collection('items');
const many = (length, make) => Array.from({ length }, (_, at) => make(at));
const START = Date.UTC(2024, 0, 1);

/** One flow's runs. Each answers with the `n` of what it read. */
function flow(config = {}, state = new MemoryState()) {
  const runs = {
    state,
    previousPosition: undefined,
    async next(more = {}, isFinished = true) {
      const settings = { collection: 'items', onlyNewBy: 'at', projection: { _id: 0, n: 1 }, ...config, ...more };
      const { previousPosition } = runs;
      const run = await runProcessor(mongoQuery, { mongoUri: mongo.uri, config: settings, state, previousPosition });
      if (isFinished) runs.previousPosition = run.positions.at(-1);
      return (run.output.success ?? []).map(({ n }) => n);
    },
  };
  return runs;
}

test.each([
  ['dates', (second) => new Date(START + second * 1000)],
  ['ISO 8601 text', (second) => new Date(START + second * 1000).toISOString()],
  ['Unix seconds', (second) => START / 1000 + second],
  ['ObjectIds', (second) => ObjectId.createFromTime(START / 1000 + second)],
  ['a counter', (second) => second],
])('by %s, a late document comes once, and little is remembered', async (_, valueAt) => {
  const count = 15_000;
  await items().createIndex({ at: 1, _id: 1 });
  await items().insertMany(many(count, (n) => ({ _id: n, n, at: valueAt(n) })));
  const runs = flow();
  expect(await runs.next()).toHaveLength(count);
  expect(runs.state.values.size).toBeLessThanOrEqual(11);
  await items().insertMany([-290, -1, 0].map((n) => ({ _id: n - 1, n, at: valueAt(count + n) })));
  await mongo.db.command({ profile: 2 });
  expect(await runs.next()).toEqual([-290, -1, 0]);
  const reads = await mongo.db.collection('system.profile').find({ ns: items().namespace }).toArray();
  expect(reads.reduce((sum, { keysExamined = 0 }) => sum + keysExamined, 0)).toBeLessThan(12_000);
  expect(await runs.next()).toEqual([]);
});

test('a date in the future hides nothing', async () => {
  await items().insertMany(many(2500, (n) => ({ n, at: new Date(Date.UTC(2999, 0, n)) })));
  const runs = flow();
  await runs.next();
  await items().insertOne({ n: -1, at: new Date() });
  expect(await runs.next()).toEqual([-1]);
});

test('with a position that remembers nothing, nothing comes twice', async () => {
  await items().insertMany(many(3, (n) => ({ n, at: n })));
  const runs = flow();
  await runs.next();
  const { window: _, ...older } = runs.previousPosition;
  await items().insertOne({ n: 3, at: 3 });
  for (const previousPosition of [older, runs.previousPosition])
    expect(await Object.assign(flow(), { previousPosition }).next()).toEqual([3]);
});

test('finished runs give each document once, whatever the limits and the runs that were given up', async () => {
  const round = fc.record({
    values: fc.array(fc.option(fc.nat(5)), { maxLength: 4 }),
    limit: fc.option(fc.integer({ min: 1, max: 3 }), { nil: undefined }),
    isFinished: fc.boolean(),
  });
  const property = fc.asyncProperty(fc.array(round, { maxLength: 5 }), async (rounds) => {
    await items().deleteMany({});
    const runs = flow();
    const read = [];
    let count = 0;
    for (const { values, limit, isFinished } of [...rounds, { values: [], isFinished: true }]) {
      for (const at of values) await items().insertOne({ _id: -count, n: count++, ...(at !== null && { at }) });
      const numbers = await runs.next({ limit }, isFinished);
      if (isFinished) read.push(...numbers);
    }
    expect(read.sort((a, b) => a - b)).toEqual(many(count, (n) => n));
  });
  await fc.assert(property, { seed: 17, numRuns: 30 });
});
