import { inForm, type SourceDefinition } from '@millrace/sdk';
import { ObjectId } from 'mongodb';
import { expect, test } from 'vitest';
import { useTestDatabase } from '../../../../test-support/test-database.ts';
import { runProcessor } from '../testing/index.ts';
import { mongoQuery } from './mongo-query.ts';

const mongo = useTestDatabase();
const items = () => mongo.db.collection('items');
const query = (config, more = {}) =>
  runProcessor(mongoQuery, { mongoUri: mongo.uri, config: { collection: 'items', ...config }, ...more });
const numbers = (run) => (run.output.success ?? []).map(({ n }) => n);
const isRereadable = (config) =>
  (inForm(mongoQuery, false) as SourceDefinition<unknown>).rereadable!(
    mongoQuery.config.parse({ collection: 'items', ...config }),
  );

test('every document comes out, with its rare fields', async () => {
  await items().insertMany([...Array.from({ length: 2400 }, (_, _id) => ({ _id })), { _id: 'odd', rare: true }]);
  const run = await query({});
  expect(run.output.success).toHaveLength(2401);
  expect(run.output.success!.at(-1)).toEqual({ _id: 'odd', rare: true });
  expect(run.positions).toHaveLength(3);
});

test.each([1, -1])('resumes behind any document, whatever the types of _id (order %i)', async (order) => {
  const ids = [null, 1, 2.5, '$a', 'b', { x: 1 }, new ObjectId('65b0000000000000000000e1'), true, new Date(5)];
  await items().insertMany(ids.map((_id, n) => ({ _id, n })).reverse(), { forceServerObjectId: true });
  const all = ids.map((_, n) => n).sort((a, b) => order * (a - b));
  const config = { sort: { _id: order }, projection: { _id: 0, n: 1 } };
  for (let limit = 1; limit <= ids.length; limit++) {
    const [position] = (await query({ ...config, limit })).positions;
    expect((await query(config, { position })).output.success ?? []).toEqual(all.slice(limit).map((n) => ({ n })));
    expect(numbers(await query({ ...config, limit: 4 }, { position }))).toEqual(all.slice(limit, 4));
  }
});

test('resuming does not read again what came before', async () => {
  await items().insertMany(Array.from({ length: 500 }, (_, _id) => ({ _id })));
  const [position] = (await query({ limit: 490 })).positions;
  await mongo.db.command({ profile: 2 });
  await query({}, { position });
  expect(await mongo.db.collection('system.profile').findOne({ 'command.aggregate': 'items' })).toMatchObject({
    docsExamined: 10,
  });
});

test('filters by typed values, sorts, limits and aggregates', async () => {
  await items().insertMany([3, 1, 2, 4].map((n) => ({ n, at: new Date(n * 1000) })));
  const filter = { at: { $lt: { $date: '1970-01-01T00:00:04Z' } } };
  expect(numbers(await query({ filter, sort: { n: -1 }, limit: 2 }))).toEqual([3, 2]);
  expect(numbers(await query({ filter, pipeline: [{ $group: { _id: null, n: { $sum: '$n' } } }] }))).toEqual([6]);
  await expect(query({ filter: { n: { $nope: 1 } } })).rejects.toMatchObject({ code: 'mongo_refused', passing: false });
  await expect(query({ pipeline: [{ $out: 'items' }] })).rejects.toThrow(/only reads/);
});

test('says so when it cannot resume', async () => {
  await items().insertOne({ n: 1 });
  await mongo.db.createCollection('view', { viewOn: 'items', pipeline: [] });
  expect([{}, { sort: { n: 1 } }, { pipeline: [{ $skip: 0 }] }].map(isRereadable)).toEqual([true, false, false]);
  for (const [first, then] of [[{ sort: { n: 1 } }], [{ collection: 'view' }], [{}, { collection: 'other' }]]) {
    const [position] = (await query(first)).positions;
    await expect(query(then ?? first, { position })).rejects.toMatchObject({ code: 'cannot_resume' });
  }
});

test('reads only what is new, also after a run that found nothing', async () => {
  let previousPosition: unknown;
  const next = async (more = {}) => {
    const run = await query({ onlyNewBy: 'meta.at', projection: { n: 1 }, ...more }, { previousPosition });
    previousPosition = run.positions.at(-1);
    return numbers(run);
  };
  const item = (n, at) => ({ _id: n, n, meta: { at } });
  await items().insertMany([item(1, 20), item(2, 10), { _id: 3, n: 3 }, item(4, null), { _id: 5, n: 5 }]);
  expect(await next({ limit: 2 })).toEqual([3, 4]);
  expect(await next()).toEqual([5, 2, 1]);
  expect(await next()).toEqual([]);
  await items().insertOne(item(6, 20));
  await items().updateOne({ n: 2 }, { $set: { 'meta.at': 30 } });
  expect(await next()).toEqual([6, 2]);
  expect(await next({ onlyNewBy: undefined })).toHaveLength(6);
});

test('names the server, and a collection that does not exist', async () => {
  const { context } = await query({ database: 'elsewhere' });
  expect(context.lines).toEqual([`Using elsewhere.items on the MongoDB at 127.0.0.1:${mongo.server.port}.`]);
  expect(context.warnings).toMatchObject([{ code: 'collection_missing' }]);
});

test('a run ends where the collection ended when it began', async () => {
  await items().insertMany([0, 1, 2].map((n) => ({ _id: n, n })));
  const [position] = (await query({ limit: 1 })).positions;
  await items().insertOne({ n: 3 });
  expect(numbers(await query({}, { position }))).toEqual([1, 2]);
  expect(numbers(await query({}))).toEqual([0, 1, 2, 3]);
});
