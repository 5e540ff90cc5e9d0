// Each key has one document, whoever else writes and however the key is spelled.
import { Batch, StepBatch } from '@millrace/records/layout';
import { newRunStamp, REPLAY_ATTRIBUTE } from '@millrace/sdk';
import { Decimal128, ObjectId } from 'mongodb';
import { describe, expect, test } from 'vitest';
import { afterFirstRead } from '../../../../test-support/after-first-read.ts';
import { useTestDatabase } from '../../../../test-support/test-database.ts';
import { runProcessor, TestContext } from '../testing/index.ts';
import { mongoComplement } from './mongo-combine.ts';
import { mongoStore } from './mongo-store.ts';

const mongo = useTestDatabase(['--setParameter', 'enableTestCommands=1']);
const items = () => mongo.db.collection('items');
const store = (config, input, more = {}) =>
  runProcessor(mongoStore, {
    mongoUri: mongo.uri,
    config: { collection: 'items', key: ['id'], ...config },
    input,
    ...more,
  });
const stored = (sort = 'id') =>
  items()
    .find({}, { projection: { _id: 0 }, sort })
    .toArray();
const many = (length, make) => Array.from({ length }, (_, at) => make(at));
const counts = (inserted, updated, unchanged) => ({ inserted, updated, unchanged });

describe.each(['merge', 'deep', 'replace'])('%s', (mode) => {
  test('finds a key in any spelling, and leaves that as it is', async () => {
    const oid = new ObjectId();
    const ids = [1, '2', Decimal128.fromString('0.10'), oid];
    await items().insertMany(ids.map((id, at) => ({ id, at })));
    const input = ['1', 2, '0.1', oid.toHexString(), '01'].map((id, at) => ({ id, at, n: 1 }));
    const first = await store({ mode }, input);
    expect([first.counters, first.output.success]).toEqual([counts(1, 4, 0), input]);
    expect(await stored('at')).toEqual([...ids, '01'].map((id, at) => ({ id, at, n: 1 })));
    expect((await store({ mode }, input)).counters).toEqual(counts(0, 0, 5));
  });

  test('does not write to a document that got another key meanwhile', async () => {
    await store({}, [{ id: 1, n: 0 }]);
    afterFirstRead(() => items().updateOne({ id: 1 }, { $set: { id: 2 } }));
    await store({ mode }, [{ id: 1, n: 1 }]);
    expect(await stored()).toEqual([
      { id: 1, n: 1 },
      { id: 2, n: 0 },
    ]);
  });

  test('stores by key into a time series', async () => {
    await mongo.db.createCollection('items', { timeseries: { timeField: 'at', metaField: 'id' } });
    const at = { $date: '2025-01-31T08:00:00Z' };
    const config = { mode, key: ['id', 'at'] };
    await store(config, [
      { id: 1, at, n: 1, in: { a: 1 }, kept: 1 },
      { id: 2, at, n: 1 },
    ]);
    const input = [
      { id: '1', at, n: 2, in: { b: 1 } },
      { id: 2, at, n: 1 },
      { id: 3, at },
      { id: 4, at: 'never' },
    ];
    const run = await store(config, input);
    expect([run.counters, run.errors.length]).toEqual([counts(1, 1, 1), 1]);
    const rest = { merge: { in: { b: 1 }, kept: 1 }, deep: { in: { a: 1, b: 1 }, kept: 1 }, replace: { in: { b: 1 } } };
    const time = new Date(at.$date);
    expect(await stored()).toEqual([
      { id: 1, at: time, n: 2, ...rest[mode] },
      { id: 2, at: time, n: 1 },
      { id: 3, at: time },
    ]);
  });
});

test.each(['merge', 'deep', 'replace', 'insert'])(
  'runs side by side make one document for a key (%s)',
  async (mode) => {
    await items().createIndex({ id: 1 });
    await items().insertOne({ id: -1 });
    const input = many(2000, (id) => ({ id }));
    const runs = await Promise.all(many(3, () => store({ mode }, input, { batchSize: 500 })));
    expect(await items().countDocuments()).toBe(2001);
    expect(runs.flatMap(({ errors }) => errors)).toEqual([]);
    expect(runs.reduce((sum, { counters }) => sum + counters.inserted, 0)).toBe(2000);
  },
);

test('a key can be stored again after its document was given another', async () => {
  await items().insertOne({ id: 0 });
  await store({}, [{ id: 1, n: 1 }]);
  await items().updateOne({ id: 1 }, { $set: { id: 2 } });
  expect((await store({}, [{ id: 1 }])).counters).toEqual(counts(1, 0, 0));
  expect(await stored()).toEqual([{ id: 0 }, { id: 1 }, { id: 2, n: 1 }]);
});

test('another spelling is found also after many new keys, in a compound key, and by a removal', async () => {
  const config = { key: ['shop', 'id'], onRemoved: 'delete' };
  await store(config, [{ shop: 7, id: '250' }]);
  const run = await store(
    config,
    many(300, (id) => ({ shop: '7', id })),
    { batchSize: 100 },
  );
  expect(run.counters).toMatchObject(counts(299, 0, 1));
  await store(config, [{ shop: 7, id: '3' }], { attributes: { change: 'removed' } });
  expect([await items().countDocuments(), await items().countDocuments({ id: 3 })]).toEqual([299, 0]);
});

test("of two stored spellings a record's own is meant, and a copy keeps such _ids apart", async () => {
  await store({ key: [] }, [
    { _id: 1, id: 1, a: 1 },
    { _id: '1', id: '1', a: 2 },
    { _id: 2, id: 2, a: 3 },
  ]);
  await store({}, [{ id: '1', n: 1 }]);
  const config = { collection: 'items', key: ['id'] };
  const input = [{ id: 1 }, { id: '1' }, { id: '2' }];
  const { output } = await runProcessor(mongoComplement, { mongoUri: mongo.uri, config, input });
  expect(output.success.map(({ a, n }) => [a, n])).toEqual([
    [1, undefined],
    [2, 1],
    [3, undefined],
  ]);
});

test('a change in a time series that was interrupted halfway ends with one document', async () => {
  await mongo.db.createCollection('items', { timeseries: { timeField: 'at' } });
  const at = { $date: '2025-01-31T08:00:00Z' };
  await store({}, [{ id: 1, at, n: 1, kept: true }]);
  const data = { failCommands: ['delete'], errorCode: 262 };
  await mongo.db.admin().command({ configureFailPoint: 'failCommand', mode: { times: 1 }, data });
  await expect(store({}, [{ id: 1, at, n: 2 }])).rejects.toMatchObject({ passing: true });
  expect(await stored()).toHaveLength(2);
  await store({}, [{ id: 1, at, n: 2 }]);
  expect(await stored()).toMatchObject([{ n: 2, kept: true }]);
});

test.each([
  ['an object', (text) => ({ in: { text } }), { in: { n: 1 } }, { in: { n: 1, theirs: true } }],
  ['a list', (text) => ({ in: {}, list: [text] }), { list: ['y'.repeat(9e6)] }, { in: { theirs: true } }],
  ['a name with a dot', (text) => ({ in: {}, 'a.b': { text } }), { 'a.b': { n: 1 } }, { 'a.b': { n: 1 } }],
])('a deep merge changes %s of 9 MB, and keeps what is added meanwhile', async (_, make, change, expected) => {
  await items().insertOne({ id: 1, ...make('x'.repeat(9e6)) });
  afterFirstRead(() => items().updateOne({ id: 1 }, { $set: { 'in.theirs': true } }));
  expect((await store({ mode: 'deep' }, [{ id: 1, ...change }])).counters).toEqual(counts(0, 1, 0));
  const [document] = await stored();
  expect(document).toMatchObject(expected);
  expect(document.list?.[0][0] ?? (document['a.b'] ?? document.in).text[0]).toBe(change.list ? 'y' : 'x');
});

describe('with no key', () => {
  test('a run that starts over deletes what the unfinished runs added, and nothing else', async () => {
    const [finished, first, second] = many(3, newRunStamp);
    const add = (runStamp, name, more) =>
      store(
        { key: [] },
        many(3, () => ({ name })),
        { runStamp, batchSize: 2, ...more },
      );
    await add(finished, 'earlier');
    await add(first, 'half');
    await add(first, 'replayed', { attributes: { [REPLAY_ATTRIBUTE]: 'a' } });
    await add(second, 'half');
    await items().insertOne({ name: 'theirs' });
    const startedOver = [first, second].map((stamp, number) => ({ number, stamp }));
    const context = Object.assign(new TestContext({ mongoUri: mongo.uri }), { startedOver });
    // The second time is as after a crash.
    for (const delivery of ['a', 'b']) {
      const step = await mongoStore.start(mongoStore.config.parse({ collection: 'items' }), context);
      await step.onBatch(new StepBatch(Batch.of([{ name: 'again' }]), { base: 'b', delivery }), () => {});
      await step.close();
    }
    const names = (await stored('name')).map(({ name }) => name);
    expect(names.join()).toBe('again,again,earlier,earlier,earlier,replayed,replayed,replayed,theirs');
  });

  test('a batch that was begun with ids that have no mark is finished with those', async () => {
    const input = many(4, (n) => ({ n }));
    await store({ key: [] }, input.slice(0, 2), { delivery: 'one', isEndless: true });
    expect((await store({ key: [] }, input, { delivery: 'one' })).counters).toEqual(counts(2, 0, 2));
  });
});
