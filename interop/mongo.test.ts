// The MongoDB processors against a sharded cluster, over TLS.

import { newRunStamp } from '@millrace/sdk';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { mongoQuery } from '../packages/processors/src/mongo/mongo-query.ts';
import { mongoStore } from '../packages/processors/src/mongo/mongo-store.ts';
import { mongoWatch } from '../packages/processors/src/mongo/mongo-watch.ts';
import { runProcessor, TestContext } from '../packages/processors/src/testing/index.ts';
import { jsonLines, parseLines, Terminal } from '../test-support/cli.ts';
import { SHARDS, ShardedMongo } from './sharded-mongo.ts';

const cluster = new ShardedMongo();
beforeAll(() => cluster.start());
afterAll(() => cluster.stop());

const many = (length, make) => Array.from({ length }, (_, at) => make(at));
const counts = (inserted, updated, unchanged) => ({ inserted, updated, unchanged });
let collections = 0;

/** A new collection whose documents lie on one shard or the other by `region`. */
async function sharded(user = 'root') {
  const collection = `orders${++collections}`;
  const [name, admin] = [`shop.${collection}`, cluster.client.db('admin')];
  await admin.command({ enableSharding: 'shop', primaryShard: SHARDS[0] });
  await admin.command({ shardCollection: name, key: { region: 1 } });
  await admin.command({ moveRange: name, min: { region: 'm' }, toShard: SHARDS[1] });
  const tls = { ca: cluster.file('ca.crt'), certificate: cluster.file('client.pem') };
  const place = { uri: cluster.uri, database: 'shop', collection, user, password: cluster.password, tls };
  const orders = cluster.client.db('shop').collection(collection);
  return {
    place,
    orders,
    store: (config, input, more) => runProcessor(mongoStore, { config: { ...place, ...config }, input, ...more }),
    stored: () => orders.find({}, { projection: { _id: 0 }, sort: { id: 1 } }).toArray(),
  };
}

test('a flow stores and reads over TLS, and says what is wrong with a certificate', async () => {
  const { place } = await sharded('clerk');
  const terminal = new Terminal();
  const records = many(100, (id) => ({ id, region: SHARDS[id % 2] }));
  terminal.write('in.jsonl', jsonLines(records));
  const store = { type: 'MongoStore', config: { ...place, key: ['id'] } };
  terminal.chain({ read: { type: 'ReadFile', config: { path: 'in.jsonl' } }, store }, {}, 'store.json');
  const reading = (file, tls) => {
    const query = { type: 'MongoQuery', config: { ...place, tls, sort: { id: 1 }, projection: { _id: 0 } } };
    terminal.chain({ query, write: { type: 'WriteFile', config: { path: '-' } } }, {}, file);
    return terminal.run(`run ${file}`);
  };
  expect(await terminal.run('run store.json')).toMatchObject({ status: 0 });
  expect(parseLines((await reading('right.json', place.tls)).stdout)).toEqual(records);
  const stranger = cluster.file('stranger.pem');
  for (const wrong of ['ca', 'certificate'])
    expect((await reading(`${wrong}.json`, { ...place.tls, [wrong]: stranger })).stderr).toContain(
      '[mongo_tls_failed]',
    );
});

// Only root may read which field the shard key is.
describe.each([
  ['merge', 'root'],
  ['merge', 'clerk'],
  ['deep', 'clerk'],
  ['replace', 'clerk'],
])('%s, as %s', (mode, user) => {
  test('changes the right one of two documents with one _id, and moves documents between shards', async () => {
    const { orders, store, stored } = await sharded(user);
    await orders.insertMany([
      { _id: 1, id: 1, region: 'east', n: 0 },
      { _id: 1, id: 2, region: 'west', n: 0 },
      { _id: 3, id: 3, region: 'east', n: 0 },
      { _id: 4, id: 4, region: 'east', n: 0 },
    ]);
    const input = [
      { id: 1, region: 'east', n: 1 },
      { id: 2, region: 'west', n: 2 },
      { id: 3, region: 'west', n: 3 },
      { id: 4, region: 'alps', n: 4 },
      { id: 5, region: 'west', n: 5 },
    ];
    const run = await store({ mode, key: ['id'] }, input);
    expect([run.errors, run.counters]).toEqual([[], counts(1, 4, 0)]);
    expect(await stored()).toEqual(input);
    const clash = await store({ mode, key: ['id'] }, [{ id: 1, region: 'west', n: 9 }]);
    expect(clash.errors).toMatchObject([{ code: 'duplicate_key' }]);
    expect(await stored()).toEqual(input);
  });
});

test('a record that is known by its _id moves, also after many new ones', async () => {
  const { orders, store } = await sharded();
  await orders.insertOne({ _id: 250, region: 'east' });
  const run = await store(
    {},
    many(300, (_id) => ({ _id, region: 'west' })),
    { batchSize: 100 },
  );
  expect(run.counters).toEqual(counts(299, 1, 0));
  expect(await orders.distinct('region')).toEqual(['west']);
});

test('runs side by side make one document for a key, and a repeated batch with no key adds nothing', async () => {
  const { orders, store } = await sharded();
  const input = many(1000, (id) => ({ id, region: SHARDS[id % 2] }));
  await Promise.all(many(2, () => store({ key: ['id'] }, input)));
  expect(await orders.countDocuments()).toBe(1000);
  const again = { delivery: 'one', runStamp: newRunStamp() };
  for (const records of [input.slice(0, 500), input]) await store({}, records, again);
  expect(await orders.countDocuments()).toBe(2000);
});

test('a query that resumes between two documents with one _id gives both', async () => {
  const { orders, place } = await sharded();
  await orders.insertMany([...many(1500, (_id) => ({ _id, region: 'east' })), { _id: 999, region: 'west' }]);
  const [position] = (await runProcessor(mongoQuery, { config: place })).positions;
  const rest = await runProcessor(mongoQuery, { config: place, position });
  expect(position.count + rest.output.success.length).toBe(1501);
});

test('a watch stays with its mongos, and resumes', async () => {
  const { orders, place } = await sharded();
  const config = mongoWatch.config.parse(place);
  const seen = [];
  let position: unknown;
  let inserted = 0;
  for (const upTo of [3, 6]) {
    for await (const chunk of mongoWatch.read(config, new TestContext({ position }))) {
      seen.push(...Array.from(chunk.bytes.toString().matchAll(/"n":(\d+)/g), ([, n]) => Number(n)));
      position = chunk.position;
      if (seen.length >= upTo) break;
      if (seen.length < inserted) continue;
      await orders.insertOne({ _id: 2n ** 60n + BigInt(inserted), region: SHARDS[inserted % 2], n: inserted++ });
    }
  }
  expect(seen).toEqual(many(6, (n) => n));
});
