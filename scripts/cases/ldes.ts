// Sends recorded SDS messages through LdesIngest in both forms, and reads recorded pages with LdesClient.
import { deepStrictEqual } from 'node:assert';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { builtIn } from '@millrace/processors';
import { runProcessor } from '@millrace/processors/testing';
import { canonical, parseRdf } from '@millrace/records/rdf';
import type { ProcessorDefinition } from '@millrace/sdk';
import { type Db, type Document, MongoClient } from 'mongodb';
import { type Layout, layoutOf, walk } from '../../test-support/ldes-layout.ts';
import { mockServer } from '../../test-support/mock-server.ts';
import { TestMongod } from '../../test-support/mongod.ts';

const NS = 'http://example.org/ns#';
const named = (...names: string[]): string[] => names.map((name) => NS + name);
const processor = (type: string): ProcessorDefinition => builtIn.processors.get(type) as ProcessorDefinition;

interface Difference {
  failures?: string[];
  /** The members by bucket, where the recorded index is not the target. */
  found?: Record<string, string[]>;
  /** How many quads these members have, where the recorded data is not the target. */
  quads?: Record<string, number>;
}

const OWN_QUADS = {
  failures: ['member_without_iri'],
  found: { root: named('m1', 'm2', 'm3', 'm4') },
  quads: { m1: 15, m2: 2, m3: 2, m4: 3 },
};

/** Where the recordings show a fault of the original, or the two forms do not say the same. */
const DIFFERENCES: Record<string, Difference> = {
  '01 early': { found: { [encodeURIComponent('http://example.org/bucket2')]: named('sample1') } },
  '02 early': {
    failures: ['timestamp_missing'],
    found: {
      'root/_time-1/': named('r1', 'r2', 'r3'),
      'root/_time-2/': named('r4', 'r5', 'r6'),
      'root/_time-3/': named('r7', 'r8'),
      'root/_late-1/': named('r9', 'r10'),
    },
    quads: Object.fromEntries(Array.from({ length: 10 }, (_, at) => [`r${at + 1}`, 1])),
  },
  '02 today': { found: { root: named('r1'), 'root/_time-1/': named('r2') } },
  '03 early': OWN_QUADS,
  '03 today': OWN_QUADS,
  '04 early': {
    found: { 'root/low/': named('m1'), 'root/lys/': named('m1'), 'root/low/2/': named('m2', 'm3') },
    quads: { m1: 3, m2: 1, m3: 1 },
  },
  '05 early': { failures: ['id_reused'] },
  '05 today': { failures: ['id_reused'] },
};

function messagesIn(file: string): { rdf: string }[] {
  const [head, ...parts] = readFileSync(file, 'utf8').split(/^#### message$/m);
  return parts.map((part) => ({ rdf: head + part }));
}

const byId = <Value>(documents: Document[], read: (document: Document) => Value): Record<string, Value> =>
  Object.fromEntries(documents.map((document) => [document.id, read(document)]));
const essentials = ({ streamId, members, relations, root, immutable }: Document): string =>
  JSON.stringify({ streamId, members, relations, root, immutable });

async function compare(layout: Layout, expected: Layout, { found, quads }: Difference): Promise<void> {
  const reached = walk(layout, `${NS}time`);
  if (found) deepStrictEqual(reached, found);
  else deepStrictEqual(byId(layout.index, essentials), byId(expected.index, essentials));

  const asRdf = async (documents: Document[], field: string): Promise<unknown> =>
    Object.fromEntries(await Promise.all(documents.map(async (it) => [it.id, await canonical(parseRdf(it[field]))])));
  const counts = layout.data.map(({ id, data }) => [id.slice(NS.length), parseRdf(data).length]);
  if (quads) deepStrictEqual(Object.fromEntries(counts), quads);
  else deepStrictEqual(await asRdf(layout.data, 'data'), await asRdf(expected.data, 'data'));
  // The upstream stream need not repeat what its siblings say.
  const isLast = ({ id }: Document): boolean => id !== `${NS}raw`;
  deepStrictEqual(await asRdf(layout.meta.filter(isLast), 'value'), await asRdf(expected.meta.filter(isLast), 'value'));
  deepStrictEqual(
    byId(layout.meta, ({ type }) => type),
    byId(expected.meta, ({ type }) => type),
  );
}

async function checkIngest(
  file: string,
  difference: Difference,
  batchSize: number,
  db: Db,
  uri: string,
): Promise<void> {
  const input = [...messagesIn(join(file, '../metadata.ttl')), ...messagesIn(file)];
  const config = { uri, database: db.databaseName, pageSize: 3 };
  const { errors } = await runProcessor(processor('LdesIngest'), { config, input, batchSize });
  deepStrictEqual(
    errors.map(({ code }) => code),
    difference.failures ?? [],
  );
  const layout = await layoutOf(db);
  await compare(layout, JSON.parse(readFileSync(join(file, '../today.expected.json'), 'utf8')), difference);
  await runProcessor(processor('LdesIngest'), { config, input, batchSize: 1 });
  deepStrictEqual(await layoutOf(db), layout, 'A replay changed the documents.');
}

async function checkClient(folder: string): Promise<void> {
  const pages = readdirSync(folder).map((name) => readFileSync(join(folder, name), 'utf8'));
  const recordedAt = 'http://localhost:3000';
  const server = await mockServer(({ url }, response) => {
    const page = pages.find((text) => text.startsWith(`# GET ${recordedAt}${url}\n`));
    if (!page) return response.writeHead(404).end();
    for (const [, name = '', value = ''] of page.matchAll(/^# ([\w-]+): (.*)$/gm)) response.setHeader(name, value);
    return page.replaceAll(recordedAt, server.origin);
  });
  try {
    const { output } = await runProcessor(processor('LdesClient'), {
      config: { url: `${server.origin}/ldes/`, ordered: true },
    });
    deepStrictEqual(
      output.success?.map(({ id, rdf }) => [id, parseRdf(rdf as string).length]),
      named('r1', 'r2', 'r3', 'r4', 'r5').map((id) => [id, 4]),
    );
  } finally {
    await server.close();
  }
}

export async function checkLdes(cases: string): Promise<boolean> {
  const mongod = await TestMongod.start();
  const client = new MongoClient(mongod.uri);
  const checks: [string, () => Promise<void>][] = [];
  for (const name of readdirSync(join(cases, 'ldes')).filter((each) => /^\d/.test(each))) {
    const folder = join(cases, 'ldes', name);
    for (const file of readdirSync(folder).filter((each) => /^(early|today)\.(ttl|trig)$/.test(each))) {
      const difference = DIFFERENCES[`${name.slice(0, 2)} ${file.slice(0, 5)}`] ?? {};
      for (const size of [1, 1000]) {
        const db = client.db(`case${checks.length}`);
        checks.push([
          `${name}/${file} in batches of ${size}`,
          () => checkIngest(join(folder, file), difference, size, db, mongod.uri),
        ]);
      }
    }
    if (existsSync(join(folder, 'served'))) checks.push([`${name}/served`, () => checkClient(join(folder, 'served'))]);
  }
  let passed = 0;
  for (const [name, check] of checks) {
    await check().then(
      () => passed++,
      (error: Error) => console.error(`${name}: ${error.message}`),
    );
  }
  await client.close();
  await mongod.stop();
  console.log(`ldes: ${passed} of ${checks.length} pass`);
  return passed > 0 && passed === checks.length;
}
