import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import type { Db } from 'mongodb';
import type { Minio } from '../test-support/file-servers.ts';

const SHOPS = 50;
const CUSTOMERS = 9973;
const ROLLED_RECORDS = 3000;

const upTo = (count: number): number[] => Array.from({ length: count }, (_, n) => n);
const lines = (records: object[]): string => records.map((record) => `${JSON.stringify(record)}\n`).join('');
const order = (n: number) => ({ n, shop: n % SHOPS, customer: (n * 7) % CUSTOMERS, note: `${n} `.repeat(40) });

export interface Bucket {
  minio: Minio;
  name: string;
}

/** Orders from S3 are looked up, and go to a file, objects, two collections, a list of first orders and a total for each shop. */
export async function prepareJob(
  folder: string,
  database: Db,
  uri: string,
  bucket: Bucket,
  count: number,
): Promise<void> {
  const shops = database.collection('shops');
  await shops.insertMany(upTo(SHOPS).map((id) => ({ id, town: `Town ${id}` })));
  await shops.createIndex({ id: 1 });
  const place = { uri, database: database.databaseName };
  const write = (file: string, mode = 'replace'): object => ({ type: 'WriteFile', config: { path: file, mode } });
  const object = (key: string): object => ({ path: `s3://${bucket.name}/${key}`, ...bucket.minio.settings() });
  const flow = {
    millrace: 1,
    services: {
      shops: { type: 'MongoDBLookupService', config: { ...place, collection: 'shops', lookupValueField: 'town' } },
    },
    processors: {
      read: { type: 'ReadFile', config: object('in.jsonl') },
      town: { type: 'LookupRecord', config: { service: 'shops', keys: { id: 'shop' }, resultPath: 'town' } },
      all: write('all.jsonl'),
      object: { type: 'WriteFile', config: object('all.jsonl') },
      rolled: { type: 'WriteFile', config: { ...object('rolled/a.jsonl'), mode: 'roll', rollRecords: ROLLED_RECORDS } },
      keyed: { type: 'MongoStore', config: { ...place, collection: 'keyed', key: ['n'] } },
      keyless: { type: 'MongoStore', config: { ...place, collection: 'keyless' } },
      once: { type: 'Deduplicate', config: { key: ['customer'] }, discard: ['duplicate'] },
      firsts: write('firsts.jsonl', 'append'),
      sum: { type: 'Collect', config: { key: ['shop'], gather: false, sum: ['n'] } },
      totals: write('totals.jsonl'),
    },
    connections: [
      { from: 'read', to: 'town' },
      ...['all', 'object', 'rolled', 'keyed', 'keyless', 'once', 'sum'].map((to) => ({ from: 'town', to })),
      { from: 'once', to: 'firsts', relationships: ['unique'] },
      { from: 'sum', to: 'totals' },
    ],
  };
  writeFileSync(path.join(folder, 'flow.json'), JSON.stringify(flow));
  await bucket.minio.put(bucket.name, 'in.jsonl', lines(upTo(count).map(order)));
}

/** Each object must have been written once, with no upload left unfinished. */
async function checkObjects({ minio, name }: Bucket, expected: string, count: number): Promise<void> {
  const rolled = upTo(Math.ceil(count / ROLLED_RECORDS)).map((n) => `rolled/a-${`${n + 1}`.padStart(6, '0')}.jsonl`);
  assert.deepEqual(await minio.versions(name), ['all.jsonl', 'in.jsonl', ...rolled]);
  assert(`${await minio.get(name, 'all.jsonl')}` === expected, 'the object all.jsonl differs');
  assert(
    (await Promise.all(rolled.map((key) => minio.get(name, key)))).join('') === expected,
    'the rolled objects differ',
  );
  assert.equal(await minio.unfinishedUploads(name, 'all.jsonl'), 0);
}

/** Throws unless every output is exactly what an undisturbed run gives. */
export async function checkJob(folder: string, database: Db, bucket: Bucket, count: number): Promise<void> {
  const read = (file: string): string => readFileSync(path.join(folder, file), 'utf8');
  const orders = upTo(count).map((n) => ({ ...order(n), town: `Town ${n % SHOPS}` }));
  const expected = lines(orders);
  assert(read('all.jsonl') === expected, 'all.jsonl differs');
  assert(read('firsts.jsonl') === lines(orders.slice(0, CUSTOMERS)), 'firsts.jsonl differs');
  await checkObjects(bucket, expected, count);
  const totals = upTo(SHOPS).map((shop) => {
    const own = orders.filter((it) => it.shop === shop);
    return { shop, count: own.length, sum_n: own.reduce((sum, { n }) => sum + n, 0) };
  });
  assert.deepEqual(read('totals.jsonl').split('\n').sort(), lines(totals).split('\n').sort());
  for (const name of ['keyed', 'keyless']) {
    const documents = await database.collection(name).find().project({ _id: 0 }).toArray();
    assert.equal(documents.length, count, `${name} has ${documents.length} documents, not ${count}`);
    assert(lines(documents.sort((a, b) => a.n - b.n)) === expected, `${name} differs`);
  }
}

/** Throws unless an order's story, as `provenance --json` tells it, has each of its steps once. */
export function checkStory(json: string): void {
  const { steps } = JSON.parse(json) as { steps: { processor: string }[] };
  // While a crash is looked into, records wait in a queue of their source, and so pass it twice.
  const visited = steps.map(({ processor }) => processor).slice(steps[1]?.processor === 'read' ? 1 : 0);
  assert.deepEqual(visited.sort(), ['all', 'keyed', 'keyless', 'object', 'once', 'read', 'rolled', 'sum', 'town']);
}
