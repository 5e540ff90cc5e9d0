import { setTimeout as sleep } from 'node:timers/promises';
import type { LookupService } from '@millrace/sdk/kit/lookup/lookup-service';
import { Decimal128, Double, Long, ObjectId } from 'mongodb';
import { expect, onTestFinished, test } from 'vitest';
import { useTestDatabase } from '../../../../test-support/test-database.ts';
import { lookupRecord } from '../lookup/lookup-record.ts';
import { runProcessor, TestContext } from '../testing/index.ts';
import { mongoDbLookupService } from './mongo-lookup-service.ts';

const mongo = useTestDatabase();
const shops = () => mongo.db.collection('shops');
const setting = (config = {}) => ({
  mongoUri: mongo.uri,
  services: {
    shops: { type: 'MongoDBLookupService', config: { collection: 'shops', lookupValueField: 'v', ...config } },
  },
});
const lookUp = (input, config = {}, service = {}) =>
  runProcessor(lookupRecord, {
    ...setting(service),
    config: { service: 'shops', keys: { k: 'k' }, resultPath: 'v', ...config },
    input,
  });
const results = async (keys, config = {}, service = {}) =>
  (
    await lookUp(
      keys.map((k) => ({ k })),
      config,
      service,
    )
  ).output.success!.map(({ v }) => v);

async function started(config = {}) {
  const context = new TestContext(setting(config));
  onTestFinished(() => context.close());
  const lookup = (await context.service<LookupService>('shops')).by(['k']);
  return { context, find: async (...keys) => (await lookup([keys])).map((match) => match?.json) };
}

async function queriesDuring(work) {
  await mongo.db.command({ profile: 2 });
  await work();
  return mongo.db.collection('system.profile').countDocuments({ 'command.find': 'shops' });
}

test('a key matches its own type first, then what it spells exactly', async () => {
  const hex = '65b0000000000000000000c1';
  await shops().insertMany([
    { k: 58, v: 'number' },
    { k: 6, v: 'number' },
    { k: '6', v: 'text' },
    { k: '9', v: 'text' },
    { k: new ObjectId(hex), v: 'id' },
    { k: new Double(3), v: 'double' },
    { k: Long.fromString('9007199254740995'), v: 'long' },
    { k: Decimal128.fromString('0.10'), v: 'decimal' },
    { k: ['x', 'y', 'x'], v: 'list' },
  ]);
  expect(await results(['58', '058', '58.0', ' 58', '6', 6, 9])).toEqual([
    'number',
    undefined,
    undefined,
    undefined,
    'text',
    'number',
    'text',
  ]);
  expect(await results([hex, { $oid: hex }, { $numberLong: '3' }, 0.1, 'y'])).toEqual([
    'id',
    'id',
    'double',
    'decimal',
    'list',
  ]);
  const run = await lookUp([
    '{"k":9007199254740995}',
    '{"k":9007199254740996}',
    '{"k":"9007199254740995"}',
    '{"k":58.0}',
    '{"k":1e99999}',
    '{"k":"x"}',
  ]);
  expect(run.output.success!.map(({ v }) => v)).toEqual(['long', undefined, 'long', 'number', undefined, 'list']);
  expect(run.counters.severalMatches).toBe(0);
});

test('text ids stay text, and a key that is not of its declared type fails alone', async () => {
  const hex = '65b0000000000000000000c2';
  await shops().insertMany([
    { _id: 'part-3', v: 1 },
    { _id: hex, v: 2 },
    { _id: new ObjectId(hex), v: 3 },
  ]);
  expect(await results(['part-3', hex], { keys: { _id: 'k' } })).toEqual([1, 2]);
  const run = await lookUp([{ k: 'part-3' }, { k: hex }], { keys: { _id: 'k' }, types: { _id: 'objectId' } });
  expect(run.output).toEqual({ failure: [{ k: 'part-3' }], success: [{ k: hex, v: 3 }] });
  expect(run.errors[0]!.message).toMatch(/^k: .*part-3/);
});

test('keys are values, never operators or patterns', async () => {
  await shops().insertMany([{ k: 'a', v: 1 }, { k: null, v: 2 }, { v: 3 }]);
  const keys = [{ $ne: null }, null, undefined, ['a'], { $regularExpression: { pattern: '.', options: '' } }, '$k'];
  expect(await results(keys)).toEqual(keys.map(() => undefined));
});

test('keys with pages and pages of matches hide no others, and the lowest _id still wins', async () => {
  await shops().insertMany(Array.from({ length: 6000 }, (_, at) => ({ _id: 6000 - at, k: 1, v: 6000 - at })));
  await shops().insertMany([
    { _id: 7002, k: 2, v: 'later' },
    { _id: 7001, k: 2, v: 'first' },
  ]);
  const run = await lookUp([{ k: 1 }, { k: 2 }]);
  expect(run.output.success).toEqual([
    { k: 1, v: 1 },
    { k: 2, v: 'first' },
  ]);
  expect(run.counters.severalMatches).toBe(2);
});

test('of several matches the lowest _id wins, whatever the index says', async () => {
  await shops().createIndex({ k: 1, v: 1 });
  await shops().insertMany([
    { _id: 'a', k: 1, v: 1 },
    { _id: 9, k: 1, v: 2 },
    { _id: 4, k: 1, v: 3 },
    { k: 2, v: 4 },
  ]);
  const run = await lookUp([{ k: 1 }, { k: 2 }, { k: 3 }], { routing: 'matched' });
  expect(run.output).toEqual({
    matched: [
      { k: 1, v: 3 },
      { k: 2, v: 4 },
    ],
    unmatched: [{ k: 3 }],
  });
  expect(run.counters).toEqual({ matched: 2, unmatched: 1, severalMatches: 1 });
  expect(run.context.warnings).toEqual([]);
});

test('gives the whole document, or its projection even without the key', async () => {
  await shops().insertOne({ _id: 1, k: 5, v: { a: 1, b: 2 }, at: new Date(0) });
  const at = { $date: '1970-01-01T00:00:00.000Z' };
  const whole = async (projection?) => (await results([5], {}, { lookupValueField: '', projection }))[0];
  expect(await whole()).toEqual({ _id: 1, k: 5, v: { a: 1, b: 2 }, at });
  expect(await whole({ _id: 0, 'v.b': 1 })).toEqual({ v: { b: 2 } });
  expect(await whole({ k: 0, v: { a: 0 } })).toEqual({ _id: 1, v: { b: 2 }, at });
  expect(await whole({ _id: 1 })).toEqual({ _id: 1 });
  expect(await results([5], {}, { lookupValueField: 'v.b' })).toEqual([2]);
});

test('all parts of a key must match', async () => {
  await shops().insertMany([
    { a: 1, b: { c: 'x' }, v: 1 },
    { a: 2, b: { c: 'y' }, v: 2 },
  ]);
  const input = [{ a: '1', c: 'x' }, { a: 1, c: 'y' }, { a: 2, c: 'y' }, { a: 2 }];
  const run = await lookUp(input, { keys: { a: 'a', 'b.c': 'c' } });
  expect(run.output.success!.map(({ v }) => v)).toEqual([1, undefined, 2, undefined]);
});

test("follows the collection's collation", async () => {
  await mongo.db.createCollection('shops', { collation: { locale: 'en', strength: 1 } });
  await shops().insertMany([
    { _id: 2, k: 'café', v: 2 },
    { _id: 1, k: 'Cafe', v: 1 },
    { _id: 3, k: 'Tea', v: 3 },
  ]);
  expect(await results(['CAFE', 'café', 'tea', 'TEA', 'teas', 4])).toEqual([1, 1, 3, 3, undefined, undefined]);
});

test('says so if the collection, its index or the value field is missing', async () => {
  const codes = async () => (await lookUp([{ k: 1 }])).context.warnings.map(({ code }) => code);
  expect(await codes()).toEqual(['collection_missing']);
  await shops().insertOne({ k: 1 });
  expect(await codes()).toEqual(['key_not_indexed', 'value_field_missing']);
});

test('asks once a batch at most, and batches share a query that is under way', async () => {
  await shops().insertMany(Array.from({ length: 40 }, (_, k) => ({ k, v: k })));
  const keys = Array.from({ length: 5000 }, (_, at) => at % 40);
  const uncached = async () => expect(await results(keys, {}, { cacheFor: '0s' })).toEqual(keys);
  expect(await queriesDuring(uncached)).toBe(5);
  const { find } = await started({ cacheFor: '1m' });
  const shared = async () =>
    expect(await Promise.all([find(1, 2), find(2, 1)])).toEqual([
      ['1', '2'],
      ['2', '1'],
    ]);
  expect(await queriesDuring(shared)).toBe(6);
});

test('an answer lasts until it is too old, or until the engine writes the collection', async () => {
  await shops().insertOne({ k: 1, v: 1 });
  const [brief, lasting] = [await started({ cacheFor: '100ms' }), await started({ cacheFor: '1h' })];
  for (const { find } of [brief, lasting]) expect(await find(1, 2)).toEqual(['1', undefined]);
  await shops().updateOne({ k: 1 }, { $set: { k: 2 } });
  await sleep(110);
  expect(await brief.find(1, 2)).toEqual([undefined, '1']);
  expect(await lasting.find(1, 2)).toEqual(['1', undefined]);
  lasting.context.markWritten('mongodb:shops');
  expect(await lasting.find(1, 2)).toEqual([undefined, '1']);
});

test('the check goes stage by stage', async () => {
  const check = async (config) =>
    mongoDbLookupService.check!(mongoDbLookupService.config.parse(config), new TestContext(setting()));
  expect((await check({ collection: 'shops' })).at(-1)).toMatchObject({ name: 'Read', ok: false });
  await shops().insertOne({ v: 1 });
  expect((await check({ collection: 'shops', lookupValueField: 'v' })).map(({ ok }) => ok)).toEqual([true, true, true]);
  expect((await check({ collection: 'shops', lookupValueField: 'w' })).at(-1)!.message).toMatch(/has the field w/);
});

test('while the server is down nothing is unmatched, and afterwards the same service goes on', async () => {
  await shops().insertOne({ k: 1, v: 1 });
  const { find } = await started({ cacheFor: '1h' });
  await find(2);
  await mongo.server.halt();
  await expect(find(1)).rejects.toMatchObject({ name: 'Fault', passing: true });
  await mongo.server.resume();
  await expect.poll(() => find(1)).toEqual(['1']);
});
