import { expect, test } from 'vitest';
import { useTestDatabase } from '../../../../test-support/test-database.ts';
import { runProcessor } from '../testing/index.ts';
import { mongoStore } from './mongo-store.ts';

const mongo = useTestDatabase();
const stored = () =>
  mongo.db
    .collection('pages')
    .find({}, { projection: { _id: 0 } })
    .toArray();

async function store(config, input, attributes = { change: 'removed' }) {
  await mongo.db.collection('pages').insertMany([{ url: 'a' }, { url: 'b' }]);
  return runProcessor(mongoStore, {
    config: { collection: 'pages', key: ['url'], ...config },
    input,
    attributes,
    mongoUri: mongo.uri,
  });
}

test('deletes by key, and never by a missing key or an operator', async () => {
  const run = await store({ onRemoved: 'delete' }, [{ url: 'a' }, { url: 'z' }, {}, { url: { $ne: 1 } }]);
  expect(await stored()).toEqual([{ url: 'b' }]);
  expect(run.counters).toEqual({ inserted: 0, updated: 0, unchanged: 1, deleted: 1 });
  expect(run.errors).toMatchObject([{ code: 'key_missing' }, { code: 'key_not_scalar' }]);
});

test('by default a removed record neither deletes nor overwrites', async () => {
  const run = await store({}, [{ url: 'a', reason: 'gone' }]);
  expect(run.errors).toMatchObject([{ code: 'record_removed' }]);
  expect(await stored()).toEqual([{ url: 'a' }, { url: 'b' }]);
});

test('a field named change deletes nothing', async () => {
  await store({ onRemoved: 'delete' }, [{ url: 'a', change: 'removed' }], {});
  expect(await stored()).toEqual([{ url: 'a', change: 'removed' }, { url: 'b' }]);
});
