import { Batch } from '@millrace/records/layout';
import { describe, expect, test } from 'vitest';
import { elasticStore } from './elastic/elastic-store.ts';
import { mongoStore } from './mongo/mongo-store.ts';

const keysOf = (store, config, records) => store.keysOf(Batch.of(records), store.config.parse(config));
/** For each record, the first one with its key. */
const firstWithKey = (keys) => keys.map((key) => key && keys.indexOf(key));

describe.each([
  ['MongoStore', mongoStore, { collection: 'a' }, { collection: 'b' }],
  ['ElasticStore', elasticStore, { url: 'http://localhost', index: 'a' }, { index: 'b' }],
])('%s', (_, store, place, elsewhere) => {
  test('records for one document have one key', () => {
    const records = [{ id: 1, n: 1 }, { id: '1', n: 2 }, { id: '01' }, { id: { $numberLong: '1' } }, { n: 3 }];
    const keys = keysOf(store, { ...place, key: ['id'] }, records);
    expect(firstWithKey(keys)).toEqual([0, 0, 2, 0, undefined]);
    expect(keysOf(store, { ...place, ...elsewhere, key: ['id'] }, records)[0]).not.toBe(keys[0]);
  });

  test('with no key, only records with an _id have one', () => {
    expect(firstWithKey(keysOf(store, place, [{ _id: 'a' }, { n: 1 }, { _id: 'a' }]))).toEqual([0, undefined, 0]);
    expect(keysOf(store, place, [{ n: 1 }])).toBeUndefined();
  });

  test('a store that only inserts overwrites nothing, unless it deletes', () => {
    const config = { ...place, key: ['id'], mode: 'insert' };
    expect(keysOf(store, config, [{ id: 1 }])).toBeUndefined();
    expect(keysOf(store, { ...config, onRemoved: 'delete' }, [{ id: 1 }])).toEqual([expect.any(String)]);
  });
});

test('MongoStore compares keys as `types` will store them', () => {
  const config = { collection: 'a', key: ['day'], types: { day: 'date', n: 'integer' } };
  const records = [{ day: '2025-01-31', n: 'none' }, { day: { $date: '2025-01-31T00:00:00Z' } }, { day: '2025-02-01' }];
  expect(firstWithKey(keysOf(mongoStore, config, records))).toEqual([0, 0, 2]);
});
