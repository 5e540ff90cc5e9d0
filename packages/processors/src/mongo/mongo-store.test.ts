import { Batch, StepBatch } from '@millrace/records/layout';
import { newRunStamp, type OwnedDefinition } from '@millrace/sdk';
import fc from 'fast-check';
import { BSON, ObjectId } from 'mongodb';
import { expect, onTestFinished, test } from 'vitest';
import { useTestDatabase } from '../../../../test-support/test-database.ts';
import { runProcessor, TestContext } from '../testing/index.ts';
import { mongoQuery } from './mongo-query.ts';
import { mongoStore } from './mongo-store.ts';

const mongo = useTestDatabase(['--setParameter', 'enableTestCommands=1']);
const definition = mongoStore as OwnedDefinition<unknown>;
const sales = () => mongo.db.collection('sales');
const store = (config, input, more = {}) =>
  runProcessor(mongoStore, { mongoUri: mongo.uri, config: { collection: 'sales', ...config }, input, ...more });
const stored = (sort = { id: 1 }) =>
  sales()
    .find({}, { projection: { _id: 0 }, sort })
    .toArray();
const counts = (inserted, updated, unchanged) => ({ inserted, updated, unchanged });
const many = (length, make) => Array.from({ length }, (_, at) => make(at));
const byId = { key: ['id'] };

async function started(config) {
  const step = await definition.start(
    definition.config.parse({ collection: 'sales', ...config }),
    new TestContext({ mongoUri: mongo.uri }),
  );
  onTestFinished(() => step.close?.());
  return (delivery, records) => step.onBatch(new StepBatch(Batch.of(records), { base: 'b', delivery }), () => {});
}

const failOnce = (data) =>
  mongo.db
    .admin()
    .command({ configureFailPoint: 'failCommand', mode: { times: 1 }, data: { failCommands: ['insert'], ...data } });

test('a composite key folds repeats, and a second run changes nothing', async () => {
  const input = [
    { till: 'a', week: 1, n: 4 },
    { till: 'a', week: 2, n: 6 },
    { till: 'a', week: 1, n: 8 },
  ];
  const first = await store({ key: ['till', 'week'] }, input);
  expect(first.counters).toEqual(counts(2, 1, 0));
  expect(first.context.writeCount('mongodb:sales')).toBe(1);
  expect((await store({ key: ['week', 'till'] }, input)).counters).toEqual(counts(0, 0, 3));
  expect(await stored({ week: 1 })).toEqual([input[2], input[1]]);
  expect(await sales().indexes()).toMatchObject([{}, { key: { till: 1, week: 1 }, unique: true }]);
});

test('merge keeps other fields, replace drops them, and insert changes nothing', async () => {
  await store(byId, [{ id: 1, own: true, at: { a: 1 } }]);
  await store(byId, [{ id: 1, at: { b: 2 } }]);
  expect(await stored()).toEqual([{ id: 1, own: true, at: { b: 2 } }]);
  await store({ ...byId, mode: 'replace' }, [{ id: 1, at: { b: 2 } }]);
  const run = await store({ ...byId, mode: 'insert' }, [{ id: 1, at: 3 }, { id: 1, at: { b: 2 } }, { id: 2 }]);
  expect(run.counters).toEqual(counts(1, 0, 1));
  expect(run.errors).toMatchObject([{ code: 'duplicate_key' }]);
  expect(await stored()).toEqual([{ id: 1, at: { b: 2 } }, { id: 2 }]);
});

test('types are stored as declared or spelled, and survive being read and stored again', async () => {
  const hex = '65b0000000000000000000d1';
  const record = `{"_id":1,"i":4,"l":9007199254740995,"d":2.5,"w":2.0,"p":"24.50","at":"2031-03-01T10:00:00+02:00","text":"2031-03-01","refs":[{"by":"${hex}"}],"m":[[1],[]]}`;
  await store({ types: { p: 'decimal', at: 'date', 'refs.0.by': 'objectId' } }, [record]);
  const exact = async (name) =>
    BSON.EJSON.serialize(await mongo.db.collection(name).findOne({}, { promoteValues: false }), { relaxed: false });
  expect(await exact('sales')).toEqual({
    _id: { $numberInt: '1' },
    i: { $numberInt: '4' },
    l: { $numberLong: '9007199254740995' },
    d: { $numberDouble: '2.5' },
    w: { $numberDouble: '2.0' },
    p: { $numberDecimal: '24.50' },
    at: { $date: { $numberLong: `${Date.UTC(2031, 2, 1, 8)}` } },
    text: '2031-03-01',
    refs: [{ by: { $oid: hex } }],
    m: [[{ $numberInt: '1' }], []],
  });
  const read = await runProcessor(mongoQuery, { mongoUri: mongo.uri, config: { collection: 'sales' } });
  await store({ collection: 'copy' }, read.text.success);
  expect(await exact('copy')).toEqual(await exact('sales'));
  expect((await store({}, read.text.success)).counters).toEqual(counts(0, 0, 1));
});

test('numbers of any type are one key, and so is text that spells them exactly', async () => {
  const run = await store(byId, [
    '{"id":1,"n":1}',
    '{"id":"1","n":2}',
    '{"id":1.0,"n":3}',
    '{"id":{"$numberLong":"1"},"n":4}',
  ]);
  expect(run.counters).toEqual(counts(1, 3, 0));
  expect(await stored()).toEqual([{ id: 1, n: 4 }]);
});

test('a respelled number is no change, but another type is', async () => {
  await store(byId, ['{"id":1,"n":24.50}', '{"id":2,"n":3}']);
  expect((await store(byId, ['{"id":1,"n":24.500}', '{"id":2,"n":3.0}'])).counters).toEqual(counts(0, 1, 1));
});

test('a record with no usable key, or that MongoDB cannot hold, fails alone', async () => {
  const input = [
    { id: { $ne: null } },
    { id: [1] },
    { id: null },
    { id: '' },
    {},
    '{"id":1e99999}',
    `{"id":2,"n":0.${'1'.repeat(40)}}`,
  ];
  const large = (id, megabytes) => ({ id, text: 'x'.repeat(megabytes * 2 ** 20) });
  const run = await store(byId, [...input, large(3, 17), large(4, 9), large(5, 9)]);
  expect(run.errors.map(({ code }) => code)).toEqual([
    'key_not_scalar',
    'key_not_scalar',
    'key_missing',
    'key_missing',
    'key_missing',
    'number_not_storable',
    'number_not_storable',
    'document_too_large',
  ]);
  const grown = await store(byId, [
    { id: 4, more: large(0, 9).text },
    { id: 5, more: 1 },
  ]);
  expect(grown.errors).toHaveLength(1);
  expect(await sales().distinct('more')).toEqual([1]);
  expect(await sales().distinct('id')).toEqual([4, 5]);
});

test('a refused record fails alone, even among others with its key', async () => {
  await mongo.db.createCollection('sales', { validator: { n: { $gte: 0 } } });
  const run = await store(byId, [
    { id: 1, n: 1 },
    { id: 2, n: -1 },
    { id: 3, n: 1 },
    { id: 3, n: 2 },
    { id: 3, n: -2 },
  ]);
  expect(run.output.failure).toEqual([
    { id: 2, n: -1 },
    { id: 3, n: -2 },
  ]);
  expect(run.errors[0]!.message).toMatch(/failed validation.*\$gte/);
  expect(run.counters).toEqual(counts(2, 1, 0));
  expect(await stored()).toEqual([
    { id: 1, n: 1 },
    { id: 3, n: 2 },
  ]);
});

test('a clash on another unique index fails the record', async () => {
  await sales().createIndexes([
    { key: { id: 1 }, unique: true },
    { key: { mail: 1 }, unique: true },
  ]);
  const run = await store(byId, [
    { id: 1, mail: 'a' },
    { id: 2, mail: 'a' },
  ]);
  expect(run.output.failure).toEqual([{ id: 2, mail: 'a' }]);
  expect(run.errors[0]).toMatchObject({ code: 'duplicate_key', message: expect.stringContaining('mail_1') });
});

test('with no key, a repeated batch adds nothing, and another run adds all', async () => {
  const input = many(300, (at) => ({ n: at % 2 }));
  const again = { delivery: 'one', batchSize: 100, runStamp: newRunStamp() };
  await store({}, input.slice(0, 200), again);
  expect((await store({}, input, again)).counters).toEqual(counts(100, 0, 200));
  await store({ mode: 'insert' }, input);
  expect(await sales().countDocuments({ _id: { $type: 'objectId' } })).toBe(600);
});

test("a record's own _id is kept, and a stored one never changes", async () => {
  await store({}, [
    { _id: { y: 1 }, id: 1 },
    { _id: null, id: 2 },
    { _id: 'c', id: 3 },
  ]);
  expect(
    (
      await store({}, [
        { _id: { y: 1 }, n: 1 },
        { _id: null, id: 2 },
      ])
    ).counters,
  ).toEqual(counts(0, 1, 1));
  for (const mode of ['merge', 'replace']) await store({ ...byId, mode }, [{ _id: 'other', id: 3, mode }]);
  await store(byId, [{ _id: 'd', id: 4 }, { id: 5 }]);
  expect(await sales().find().sort({ id: 1 }).toArray()).toEqual([
    { _id: { y: 1 }, id: 1, n: 1 },
    { _id: null, id: 2 },
    { _id: 'c', id: 3, mode: 'replace' },
    { _id: 'd', id: 4 },
    { _id: expect.any(ObjectId), id: 5 },
  ]);
});

test.each([
  ['merge', true],
  ['replace', true],
  ['merge', false],
  ['replace', false],
])('names with dots or $ stay names (%s, indexed: %s)', async (mode, indexed) => {
  if (!indexed) await sales().insertOne({ id: 0 });
  const records = (n) => [
    { id: 1, 'a.b': n, $set: { id: '$id' }, '': n },
    { id: 2, in: { 'c.d': n, $inc: n, list: [{ $ref: n, $id: '$x' }, { $id: n }] } },
  ];
  for (const n of [1, 2]) {
    expect((await store({ ...byId, mode }, records(n))).errors).toEqual([]);
    expect((await stored()).slice(-2)).toEqual(records(n));
  }
});

test('a nested key finds its document', async () => {
  await sales().insertOne({ other: true });
  for (const n of [1, 2]) expect((await store({ key: ['by.id'] }, [{ by: { id: 1, n } }])).errors).toEqual([]);
  expect(await stored({ by: 1 })).toEqual([{ other: true }, { by: { id: 1, n: 2 } }]);
});

test('a collection with duplicates and no index is left so, with warnings', async () => {
  await sales().insertMany([
    { _id: 2, id: 1 },
    { _id: 1, id: 1 },
  ]);
  const run = await store(byId, [{ id: 1, n: 1 }, { id: 2 }]);
  expect(await stored({ _id: 1 })).toEqual([{ id: 1, n: 1 }, { id: 1 }, { id: 2 }]);
  expect(run.context.warnings.map(({ code }) => code)).toEqual(['key_not_indexed', 'key_not_unique']);
  expect(await sales().indexes()).toHaveLength(1);
});

test.each([{}, { sparse: true }, { partialFilterExpression: { live: true } }])(
  'stored keys after a run of new ones are updated, under a unique index with %j',
  async (options) => {
    await sales().createIndex({ id: 1 }, { unique: true, ...options });
    await sales().insertOne({ id: 250, own: true });
    const run = await store(
      byId,
      many(300, (id) => ({ id, n: 1 })),
      { batchSize: 100 },
    );
    expect(run.counters).toEqual(counts(299, 1, 0));
    expect((await stored()).filter(({ id }) => id === 250)).toEqual([{ id: 250, own: true, n: 1 }]);
  },
);

test("keys are equal if the collection's collation says so", async () => {
  await mongo.db.createCollection('sales', { collation: { locale: 'en', strength: 2 } });
  const input = [
    { id: 'ab', n: 1 },
    { id: 'AB', n: 2 },
    { id: 'ab', n: 3 },
    { id: 'Ab', m: 4 },
  ];
  expect((await store(byId, input, { batchSize: 3 })).counters).toEqual(counts(1, 3, 0));
  expect(await stored()).toEqual([{ id: 'Ab', n: 3, m: 4 }]);
});

test('takes one journaled command for a batch of new records', async () => {
  await mongo.db.command({ profile: 2 });
  await store(
    byId,
    many(5000, (id) => ({ id })),
  );
  const writes = await mongo.db
    .collection('system.profile')
    .find({ op: { $in: ['insert', 'update'] } })
    .toArray();
  expect(writes.map(({ command }) => command.writeConcern.j)).toEqual(many(5, () => true));
});

test('overlapping batches end as if they had been written one by one', async () => {
  const record = fc.record(
    { id: fc.nat(6), a: fc.nat(2), b: fc.nat(2) },
    { requiredKeys: ['id'], noNullPrototype: true },
  );
  const batches = fc.array(fc.array(record, { maxLength: 5 }), { maxLength: 6 });
  for (const mode of ['merge', 'replace']) {
    const write = await started({ ...byId, mode });
    const property = fc.asyncProperty(batches, async (input) => {
      await sales().deleteMany({});
      await Promise.all(input.map((records, at) => write(`d${at}`, records)));
      const expected: object[] = [];
      for (const it of input.flat()) expected[it.id] = { ...(mode === 'merge' && expected[it.id]), ...it };
      expect(await stored()).toEqual(expected.filter(Boolean));
    });
    await fc.assert(property, { seed: 5, numRuns: 25 });
  }
});

test('no batch overtakes an earlier one that threw', async () => {
  const write = await started(byId);
  await failOnce({ errorCode: 262 });
  const [first, second] = [[{ id: 1, n: 1 }], [{ id: 1, n: 2 }]];
  const results = await Promise.allSettled([write('a', first), write('b', second)]);
  expect(results).toMatchObject([{ reason: { passing: true } }, { reason: { passing: true } }]);
  await expect(write('c', [{ id: 1, n: 3 }])).rejects.toMatchObject({ passing: true });
  await write('d', [{ id: 2 }]);
  await Promise.all([write('a', first), write('b', second), write('c', [{ id: 1, n: 3 }])]);
  expect(await stored()).toEqual([{ id: 1, n: 3 }, { id: 2 }]);
});

test('a wait for a free connection that runs out is a passing fault', async () => {
  await failOnce({ blockConnection: true, blockTimeMS: 400 });
  const uri = `${mongo.uri}?maxPoolSize=1&waitQueueTimeoutMS=150`;
  const results = await Promise.allSettled([1, 2].map((id) => store({ ...byId, uri }, [{ id }])));
  expect(results.find(({ status }) => status === 'rejected')).toMatchObject({ reason: { passing: true } });
});

test('a write that is not known to be durable is a passing fault', async () => {
  await failOnce({ writeConcernError: { code: 64, errmsg: 'waiting for replication timed out' } });
  await expect(store(byId, [{ id: 1 }])).rejects.toMatchObject({ code: 'mongo_busy', passing: true });
});

test('the preview shows converted records, fails those it would refuse, and writes nothing', async () => {
  const config = definition.config.parse({ uri: mongo.uri, collection: 'sales', ...byId, types: { id: 'integer' } });
  const input = Batch.of([{ id: 'four' }, { id: '4' }, { name: 'no key' }]);
  const batch = new StepBatch(input, { base: 'sample', delivery: 'sample' });
  expect(await definition.preview!(batch, config)).toEqual({
    target: 'sales (merge by id)',
    text: '{"id":4}\n',
  });
  expect(batch.toEdit().routes.get('failure')).toEqual([0, 2]);
  expect(await mongo.db.listCollections().toArray()).toEqual([]);
});

test('a document that is deleted between the read and the write comes back whole', async () => {
  await store(
    byId,
    many(2, (id) => ({ id, kept: true, n: 0 })),
  );
  const { count } = await failOnce({ failCommands: ['update'], blockConnection: true, blockTimeMS: 400 });
  const storing = store(
    byId,
    many(2, (id) => ({ id, kept: true, n: 1 })),
  );
  await mongo.db.admin().command({ waitForFailPoint: 'failCommand', timesEntered: count + 1, maxTimeMS: 20_000 });
  await sales().deleteOne({ id: 1 });
  expect((await storing).counters).toEqual(counts(0, 2, 0));
  expect(await stored()).toEqual(many(2, (id) => ({ id, kept: true, n: 1 })));
});
