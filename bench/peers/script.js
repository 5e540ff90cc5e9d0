// What an expert would write by hand: streaming, batched, with several batches in flight and each store cached for
// good. It has no durability and no history. Plain JavaScript, so that no compiler counts against its time.
import { closeSync, openSync, readSync, writeSync } from 'node:fs';

const [workload, input, output, uri] = process.argv.slice(2);
const READ_BYTES = 300_000;
const BATCHES_IN_FLIGHT = 4;

const client = workload === 'transform' ? undefined : new (await import('mongodb')).MongoClient(uri);
const file = workload === 'store' ? undefined : openSync(output, 'w');
const cityOf = new Map();

async function addCities(records) {
  const unknown = new Set();
  for (const { id_store } of records) if (!cityOf.has(id_store)) unknown.add(id_store);
  if (unknown.size > 0) {
    const options = { projection: { _id: 0, id_store: 1, address_city: 1 }, batchSize: unknown.size + 1 };
    const stores = client.db().collection('stores');
    const found = await stores.find({ id_store: { $in: [...unknown] } }, options).toArray();
    for (const id of unknown) if (!cityOf.has(id)) cityOf.set(id, null);
    for (const { id_store, address_city } of found) cityOf.set(id_store, address_city);
  }
  for (const record of records) record.city = cityOf.get(record.id_store);
}

async function handle(text) {
  const records = [];
  for (const line of text.split('\n')) {
    if (line === '') continue;
    const { note, internal_ref, ...record } = JSON.parse(line);
    record.source = 'bench';
    records.push(record);
  }
  if (client) await addCities(records);
  if (file === undefined) {
    const upserts = records.map((record) => ({
      replaceOne: { filter: { id: record.id }, replacement: record, upsert: true },
    }));
    await client.db().collection('orders').bulkWrite(upserts, { ordered: false });
  } else {
    let lines = '';
    for (const record of records) lines += `${JSON.stringify(record)}\n`;
    writeSync(file, lines);
  }
}

const source = openSync(input, 'r');
const buffer = Buffer.allocUnsafe(READ_BYTES);
const inFlight = [];
for (let position = 0; ; ) {
  const length = readSync(source, buffer, 0, READ_BYTES, position);
  if (length === 0) break;
  const end = buffer.lastIndexOf('\n', length - 1) + 1;
  position += end;
  if (inFlight.push(handle(buffer.toString('utf8', 0, end))) >= BATCHES_IN_FLIGHT) await inFlight.shift();
}
await Promise.all(inFlight);
if (file !== undefined) closeSync(file);
await client?.close();
