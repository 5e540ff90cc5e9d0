import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { TestMongod } from '../../../../test-support/mongod.ts';
import { keep, Rig } from '../../../../test-support/rig.ts';
import { useTestDatabase } from '../../../../test-support/test-database.ts';
import { runProcessor, TestContext } from '../testing/index.ts';
import { mongoStore } from './mongo-store.ts';
import { mongoWatch } from './mongo-watch.ts';

const mongo = useTestDatabase('replicaSet');
const wait = { timeout: 20_000 };

async function watching(rig, processors, connections) {
  await mongo.db.createCollection('orders');
  await rig.load(
    { watch: { type: 'MongoWatch', config: { uri: mongo.uri, collection: 'orders' } }, ...processors },
    connections,
  );
  await rig.flow.start();
  await rig.until(() => rig.printed.join().includes('from now on'));
  return mongo.db.collection<{ _id: number }>('orders');
}

test('routes each change, as in its example, and reports a dropped collection', async () => {
  const rig = new Rig();
  const orders = await watching(rig, { new: keep('new'), removed: keep('removed') }, [
    'watch:new,updated>new',
    'watch:removed>removed',
  ]);
  await orders.insertOne({ _id: 1, status: 'placed' });
  await orders.deleteOne({ _id: 1 });
  await orders.drop();
  const { processors } = await rig.until((status) => status.processors.watch.state === 'retrying');
  expect(processors.watch.notices).toMatchObject([{ code: 'collection_dropped' }]);
  expect(rig.kept).toEqual(mongoWatch.examples[0].output);
});

test('keeps a copy in step, also with what changed while it was stopped', async () => {
  const rig = new Rig();
  const store = {
    type: 'MongoStore',
    config: { uri: mongo.uri, collection: 'copy', mode: 'replace', onRemoved: 'delete' },
  };
  const orders = await watching(rig, { store }, ['watch:new,updated,removed>store']);
  const copy = () => mongo.db.collection('copy').find().sort('_id').toArray();
  await rig.flow.stop();
  await orders.insertMany([{ _id: 1, note: 'a' }, { _id: 2 }, { _id: 3, old: true }]);
  await rig.flow.start();
  await vi.waitFor(async () => expect(await copy()).toHaveLength(3), wait);
  await rig.flow.stop();
  await orders.updateOne({ _id: 1 }, { $unset: { note: 1 } });
  await orders.updateOne({ _id: 2 }, { $set: { late: true } });
  await orders.deleteMany({ _id: { $gt: 1 } });
  await orders.insertOne({ _id: 3, again: true });
  await rig.restart();
  await rig.flow.start();
  await vi.waitFor(async () => expect(await copy()).toEqual([{ _id: 1 }, { _id: 3, again: true }]), wait);
  const { processors } = await rig.until((status) => status.processors.store.in === 7);
  expect(processors.watch.out).toEqual({ new: 4, updated: 1, removed: 2 });
});

test('resumes after a key of any type', async () => {
  const config = mongoWatch.config.parse({ uri: mongo.uri, collection: 'orders' });
  const orders = await mongo.db.createCollection('orders');
  let position: unknown;
  /** Stops after the first chunk that has records, or after the very first if none is expected. */
  const next = async () => {
    for await (const chunk of mongoWatch.read(config, new TestContext({ position }))) {
      const isFirst = position === undefined;
      position = JSON.parse(JSON.stringify(chunk.position));
      if (isFirst || chunk.bytes.length > 0) return chunk.bytes.toString();
    }
  };
  await next();
  for (const [_id, json] of [
    [1234567890123456789n, '1234567890123456789'],
    [1.5, '1.5'],
    [{ n: 2n }, '{"n":{"$numberLong":"2"}}'],
    ['a', '"a"'],
  ]) {
    await orders.insertOne({ _id });
    expect(await next()).toBe(`{"_id":${json}}\n`);
  }
});

test('a token that the server does not know is a fault, not a silent gap', async () => {
  const config = mongoWatch.config.parse({ uri: mongo.uri, collection: 'orders' });
  const chunks = mongoWatch.read(config, new TestContext());
  await chunks.next();
  await mongo.db.collection('orders').insertOne({});
  const { position } = (await chunks.next()).value;
  await chunks.return();
  const longAgo = { ...position, token: `8210${position.token.slice(4)}` };
  const other = await TestMongod.start();
  onTestFinished(() => other.stop());
  await expect(runProcessor(mongoWatch, { config: { uri: other.uri, collection: 'orders' } })).rejects.toMatchObject({
    code: 'no_change_streams',
    passing: false,
  });
  const unknown = await runProcessor(mongoWatch, {
    config: { uri: mongo.uri, collection: 'orders' },
    position: longAgo,
    signal: AbortSignal.timeout(4000),
  }).catch((error) => error);
  expect(unknown).toMatchObject({ code: 'resume_token_lost', passing: false });
});

describe('MongoStore on a replica set', () => {
  const store = (query: string, n: number) =>
    runProcessor(mongoStore, {
      config: { uri: `${mongo.uri}?directConnection=true&${query}`, collection: 'tills', key: ['id'] },
      input: [{ id: 1, n }],
    });
  const holdMajority = (mode: string) => mongo.db.admin().command({ configureFailPoint: 'disableSnapshotting', mode });

  test('compares with the latest document, whatever the URI prefers to read', async () => {
    await store('', 1);
    onTestFinished(async () => void (await holdMajority('off')));
    await holdMajority('alwaysOn');
    const lagging = 'w=1&readConcernLevel=majority&readPreference=secondaryPreferred';
    await store(lagging, 2);
    await store(lagging, 1);
    expect(await mongo.db.collection('tills').findOne()).toMatchObject({ n: 1 });
  });

  test('does not count a record as stored that only the primary has', async () => {
    await store('', 1);
    onTestFinished(async () => void (await holdMajority('off')));
    await holdMajority('alwaysOn');
    await expect(store('wtimeoutMS=100', 2)).rejects.toMatchObject({ passing: true });
    await expect(store('wtimeoutMS=100', 2)).rejects.toMatchObject({ passing: true });
    await holdMajority('off');
    expect((await store('', 2)).counters).toMatchObject({ unchanged: 1 });
  });
});
