import { createReadStream, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { MILLRACE, markdownTable, measure, median, type Usage } from './measure.ts';
import { Fingerprint, stores } from './orders.ts';
import type { Job } from './throughput.ts';

const SCRIPT = fileURLToPath(new URL('peers/processors.js', import.meta.url));

interface Contender {
  /** Default: its name in the table. */
  type?: string;
  config: object;
  /** The relationship that is written to the file. Default `success`. */
  kept?: string;
  discard?: string[];
}

const SCHEMA = {
  required: ['id', 'customer', 'items'],
  properties: {
    total: { type: 'number', maximum: 600 },
    customer: { properties: { country: { type: 'string', maxLength: 2 } } },
    items: { type: 'array', items: { required: ['sku'], properties: { qty: { type: 'integer', minimum: 1 } } } },
  },
};

/** Each has a job of the same name in the script. */
const CONTENDERS: Record<string, Contender> = {
  Merge: { config: { fields: { source: 'bench' } } },
  Omit: { config: { fields: ['note', 'internal_ref'] } },
  Pick: { config: { fields: ['id', 'total'] } },
  UpdateRecord: { config: { set: { country: 'toLowerCase(/customer/country)', large: '${total:gt(100)}' } } },
  UpdateAttribute: { config: { set: { country: '/customer/country' } } },
  Route: { config: { routes: { large: '/total > 100' } }, kept: 'large', discard: ['unmatched'] },
  Split: { config: { path: 'items' }, discard: ['empty'] },
  'Collect, totals': { type: 'Collect', config: { key: ['id_store'], gather: false, sum: ['id'], max: ['total'] } },
  'Collect, records': { type: 'Collect', config: { size: 100 } },
  Deduplicate: { config: { key: ['internal_ref'] }, kept: 'unique', discard: ['duplicate'] },
  ValidateRecord: { config: { schemaFile: 'schema.json' }, kept: 'valid', discard: ['invalid'] },
  Script: {
    config: { code: 'record.units = record.items.reduce((sum, { qty }) => sum + qty, 0);\nreturn record;' },
    discard: ['dropped'],
  },
  LookupRecord: { config: { service: 'stores', keys: { id_store: 'id_store' }, resultPath: 'city' } },
  LookupAttribute: {
    config: { service: 'stores', attributes: { city: '/id_store' } },
    kept: 'matched',
    discard: ['unmatched'],
  },
};

function flowFor(name: string, input: string, output: string): object {
  const { type = name, config, kept = 'success', discard } = CONTENDERS[name] as Contender;
  const table = { type: 'FileLookupService', config: { path: 'stores.csv', keyField: 'id_store', valueField: 'city' } };
  return {
    millrace: 1,
    services: 'service' in config ? { stores: table } : {},
    processors: {
      read: { type: 'ReadFile', config: { path: input } },
      step: { type, config, discard },
      save: { type: 'WriteFile', config: { path: output } },
    },
    connections: [
      { from: 'read', to: 'step' },
      { from: 'step', to: 'save', relationships: [kept] },
    ],
  };
}

async function fingerprintOf(file: string): Promise<string> {
  const fingerprint = new Fingerprint();
  for await (const line of createInterface(createReadStream(file))) fingerprint.add(JSON.parse(line));
  return String(fingerprint);
}

async function compare(name: string, job: Job, folder: string): Promise<string[]> {
  const output = path.join(folder, 'out.jsonl');
  writeFileSync(path.join(folder, 'flow.json'), JSON.stringify(flowFor(name, job.input, output)));
  let expected: string | undefined;
  const attempt = async (args: string[]): Promise<Usage> => {
    for (const old of [output, path.join(folder, '.millrace')]) rmSync(old, { recursive: true, force: true });
    const usage = await measure(args, folder);
    const found = await fingerprintOf(output);
    expected ??= found;
    if (found !== expected) throw new Error(`${name}: the script wrote ${expected}, but ${args[0]} wrote ${found}.`);
    return usage;
  };
  const runs: [script: Usage[], millrace: Usage[]] = [[], []];
  for (let round = 0; round < job.repeat; round++) {
    runs[0].push(await attempt([SCRIPT, name, job.input, output]));
    runs[1].push(await attempt([MILLRACE, 'run', 'flow.json']));
  }
  const [script, millrace] = runs.map((usages) => median(usages, ({ seconds }) => seconds)) as [Usage, Usage];
  console.error(`${name}: ${script.seconds.toFixed(2)} s, Millrace ${millrace.seconds.toFixed(2)} s`);
  return [
    name,
    `${script.seconds.toFixed(2)} s`,
    `${millrace.seconds.toFixed(2)} s`,
    `**${(script.seconds / millrace.seconds).toFixed(2)}x**`,
    `${script.cpuSeconds.toFixed(1)} / ${millrace.cpuSeconds.toFixed(1)} s`,
    `${script.megabytes.toFixed(0)} / ${millrace.megabytes.toFixed(0)} MB`,
  ];
}

/** Times each processor from file to file, by turns with a plain script, and checks that their outputs agree. */
export async function processors(job: Job): Promise<string> {
  const folder = path.join(job.folder, 'processors');
  mkdirSync(folder);
  const table = stores().map(({ id_store, address_city }) => `${id_store},${address_city}\n`);
  writeFileSync(path.join(folder, 'stores.csv'), `id_store,city\n${table.join('')}`);
  writeFileSync(path.join(folder, 'schema.json'), JSON.stringify(SCHEMA));
  const rows: string[][] = [];
  for (const name of Object.keys(CONTENDERS)) rows.push(await compare(name, job, folder));
  const header = [
    'Processor',
    'Script',
    'Millrace',
    'Speed',
    'CPU (script / Millrace)',
    'Peak memory (script / Millrace)',
  ];
  return markdownTable(header, rows);
}
