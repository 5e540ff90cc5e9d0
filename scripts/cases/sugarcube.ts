import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { type Flow, type FlowProcessor, UNIT } from '@millrace/flow';
import { stringify, toValue, type ValueObject } from '@millrace/records';
import { SUGARCUBE } from '@millrace/sdk/kit/units/sugarcube';
import { BSON, type Collection, MongoClient } from 'mongodb';
import { MILLRACE } from '../../bench/measure.ts';
import { TestMongod } from '../../test-support/mongod.ts';

type Unit = Record<string, never>;
type Call = { step: string; queries: string[]; units: number };
type Outcome = { data?: Unit[]; stored?: Unit[]; calls?: Call[] };

interface Case {
  name: string;
  plugin: string;
  config?: { plugins?: string[] };
  queries?: object[];
  data: Unit[];
  stored?: Unit[];
  fault?: string;
  expected: Outcome;
}

const CASES_START = '2024-05-01T12:00:00.000Z';

const probe = (message: string): FlowProcessor => ({ type: 'Log', config: { message, attributes: true } });

/** The cases' own plugins, for the placeholders that the import leaves. */
const STAND_INS: Record<string, FlowProcessor> = {
  'sugarcube:emit': { type: 'Merge', config: { fields: { isUnit: true } } },
  'sugarcube:fail': {
    type: 'Script',
    discard: ['dropped'],
    config: { code: "if (record.term === 'bad') throw new Error('bad');\nreturn record;" },
  },
  'sugarcube:probe_a': probe('probe_a'),
  'sugarcube:probe_b': probe('probe_b'),
};

function callsIn(log: string): Call[] {
  const calls = new Map<string, Call>();
  for (const [, step = '', recordText = '', attributesText = ''] of log.matchAll(
    /(probe_[ab]) (\{.*?\}) (\{"query.*\})$/gm,
  )) {
    const record = JSON.parse(recordText);
    const key = `${step} ${JSON.parse(attributesText)['multiplex.batch']}`;
    const call = calls.get(key) ?? { step, queries: [], units: 0 };
    calls.set(key, {
      step,
      queries: [...call.queries, record.term],
      units: call.units + Number(record.isUnit === true),
    });
  }
  return [...calls.values()];
}

/** Imports the case's plugin between one that reads its units and one that prints them, and runs the flow. */
function runImported({ plugin, config = {}, queries = [], data }: Case, uri: string): Outcome {
  const folder = mkdtempSync(join(tmpdir(), 'millrace-case-'));
  const millrace = (...words: string[]) =>
    spawnSync(process.execPath, [MILLRACE, ...words], { cwd: folder, encoding: 'utf8' });
  const save = (name: string, json: unknown): void => writeFileSync(join(folder, name), JSON.stringify(json));
  try {
    const reading = data.length > 0 ? [{ type: 'glob_pattern', term: 'units.json' }] : [];
    const plugins = [...reading.map(() => 'fs_from_json'), ...(plugin === 'hash' ? [] : [plugin]), 'tap_printf'];
    save('units.json', data);
    save('config.json', { plugins, ...config, queries: [...reading, ...queries], mongodb: { uri } });
    const imported = millrace('import', 'sugarcube', '-c', 'config.json', '-M', 'run2', '-o', 'flow.json');
    if (imported.status !== 0) throw new Error(imported.stderr);
    const flow: Flow = JSON.parse(readFileSync(join(folder, 'flow.json'), 'utf8'));
    for (const [id, { type }] of Object.entries(flow.processors))
      flow.processors[id] = STAND_INS[type] ?? (flow.processors[id] as FlowProcessor);
    save('flow.json', flow);

    const started = Date.now();
    const { status, stdout, stderr } = millrace('run', 'flow.json');
    if (status !== 0 && !(status === 1 && config.plugins?.includes('fail'))) throw new Error(stderr);
    const asInCases = (key: string, value: string) =>
      key === '$date' && Date.parse(value) >= started ? CASES_START : value;
    const units = stdout
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line, asInCases));
    return { data: units, calls: callsIn(stderr) };
  } finally {
    rmSync(folder, { recursive: true });
  }
}

async function outcomeOf(each: Case, uri: string, units: Collection): Promise<Outcome> {
  if (each.plugin === 'unit_merge') {
    // A flow would fill the result in, which these cases leave out.
    const [under, over] = each.data.map(toValue) as [ValueObject, ValueObject];
    return { data: [JSON.parse(stringify(SUGARCUBE.merge(under, over)))] };
  }
  await units.drop();
  if (each.stored?.length) await units.insertMany(each.stored.map((unit) => BSON.EJSON.deserialize(unit)));
  const outcome = runImported(each, uri);
  if (each.plugin === 'hash') return outcome.data?.[0] ?? {};
  const stored = await units.find().toArray();
  return {
    ...outcome,
    stored: JSON.parse(
      JSON.stringify(stored, function (key, value) {
        return this[key] instanceof Date ? { $date: value } : value;
      }),
    ),
  };
}

function comparable(part: string, value: unknown, { plugin }: Case): unknown {
  if (part !== 'data' && part !== 'stored') return value;
  const units = (value as Unit[]).map(({ _id, [UNIT.stray]: _, ...unit }) => unit);
  return plugin.startsWith('mongodb_')
    ? units.sort((a, b) => String(a[UNIT.idHash]).localeCompare(String(b[UNIT.idHash])))
    : units;
}

/** Answers whether every case matches, but for those that show a fault, which must not. It needs `npm run build`. */
export async function checkSugarcube(folder: string): Promise<boolean> {
  const cases: Case[] = JSON.parse(readFileSync(join(folder, 'sugarcube.json'), 'utf8'));
  const server = await TestMongod.start();
  const uri = `${server.uri}/cases`;
  const client = new MongoClient(uri);
  let right = 0;
  try {
    for (const each of cases) {
      const outcome = await outcomeOf(each, uri, client.db().collection('units'));
      const matches = Object.entries(each.expected).every(([part, expected]) =>
        isDeepStrictEqual(comparable(part, outcome[part as keyof Outcome], each), comparable(part, expected, each)),
      );
      if (matches === !each.fault) right++;
      else console.error(`${each.name} ${matches ? 'has the fault' : `gave ${JSON.stringify(outcome)}`}`);
    }
  } finally {
    await client.close();
    await server.stop();
  }
  console.log(`sugarcube.json: ${right} of ${cases.length} pass`);
  return right === cases.length && right > 0;
}
