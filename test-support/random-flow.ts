import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { gate, numbers, table, upTo } from './rig.ts';

/** Whole numbers below a bound, the same for the same seed. */
export function seeded(seed) {
  let state = Math.imul(seed, 0x9e3779b1) | 1;
  return (bound) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return Math.floor(((state >>> 0) / 2 ** 32) * bound);
  };
}

const sorted = (list) => list.toSorted((a, b) => a - b);
const isFirst = (n, at, list) => list.indexOf(n) === at;

/** Each gives a processor, and the numbers that must leave it by each relationship. */
const STEPS = {
  pass: (id, input) => [gate(id), { success: input }],
  loop: (id, input) => [gate(id), { success: input }],
  parity: (_, input) => [
    { type: 'Parity' },
    { even: input.filter((n) => n % 2 === 0), odd: input.filter((n) => n % 2) },
  ],
  halves: (_, input) => [{ type: 'Halves' }, { success: [...input, ...input] }],
  sort: (_, input) => [{ type: 'Sort', config: { by: ['n'] } }, { success: input }],
  query: (_, input) => [
    { type: 'QueryRecord', config: { sql: 'SELECT n FROM records WHERE n % 7 > 0' } },
    { success: input.filter((n) => n % 7 > 0) },
  ],
  join: (_, input) => [
    {
      type: 'Join',
      config: { on: { n: 'n' }, several: 'list', resultPath: 'same' },
      discard: ['leftOnly', 'rightOnly'],
    },
    { matched: input },
  ],
  once: (_, input) => [
    { type: 'Deduplicate', config: { key: ['n'] } },
    { unique: input.filter(isFirst), duplicate: input.filter((...it) => !isFirst(...it)) },
  ],
};

const FILES = [
  { path: 'out.jsonl' },
  { path: 'out.csv' },
  { path: 'out.json' },
  { path: 'out.jsonl', mode: 'append' },
  { path: 'out.csv', mode: 'append' },
  { path: 'out.jsonl', mode: 'roll', rollRecords: 25 },
];

/** A random flow with fan-out, joins, loops and stateful steps, and what an undisturbed run of it gives. */
export class RandomFlow {
  processors = {};
  connections = [];
  /** By processor and relationship, how many records leave. */
  counts = {};
  /** By sink, the numbers that it writes. */
  written = {};
  /** Each Collect's sum. */
  sums = {};

  /** By keyed store, the number that each key ends with. */
  stored = {};

  /** `isRepeatable` leaves out the outputs that a second run would add to. */
  constructor(random, size = 2 + random(5), { isRepeatable = false } = {}) {
    const outlets = [];
    const add = (id, processor, outputs) => {
      this.processors[id] = processor;
      this.counts[id] = Object.fromEntries(Object.entries(outputs).map(([name, list]) => [name, list.length]));
      for (const [name, list] of Object.entries(outputs)) outlets.push({ id, name, list, isUsed: false });
    };
    const connect = (outlet, to) => {
      outlet.isUsed = true;
      this.connections.push(`${outlet.id}:${outlet.name}>${to}`);
      return outlet.list;
    };
    const sink = (id, config) => {
      this.processors[id] = { type: 'WriteFile', config: { ...config, path: `${id}/${config.path}` } };
    };

    for (const at of upTo(1 + random(2))) {
      const count = 30 + random(40);
      add(`read${at}`, numbers(count, 4 + random(12)), { success: upTo(count) });
    }
    for (const at of upTo(size)) {
      const kind = isRepeatable && at % 2 === 0 ? 'pass' : Object.keys(STEPS)[random(8)];
      const id = `${kind}${at}`;
      const inputs = new Set(upTo(random(3) ? 1 : 2).map(() => outlets[random(outlets.length)]));
      const input = [...inputs].flatMap((outlet) => {
        if (kind === 'join') connect(outlet, `${id}.right`);
        return connect(outlet, kind === 'join' ? `${id}.left` : id);
      });
      add(id, ...STEPS[kind](id, input));
      if (kind === 'loop') this.connections.push(`${id}:failure>${id}`);
    }
    for (const [at, outlet] of outlets.filter(({ isUsed }) => !isUsed || random(4) === 0).entries()) {
      const [id, end] = [`write${at}`, random(6)];
      if (end === 0 && !outlet.isUsed && outlet.name !== 'success') {
        const processor = this.processors[outlet.id];
        processor.discard = [...(processor.discard ?? []), outlet.name];
      } else if (end === 2 && isRepeatable && this.isFromOneSource(outlet.id)) {
        const [key, store] = [`key${at}`, `store${at}`];
        this.processors[key] = { type: 'UpdateRecord', config: { set: { key: '${n:mod(7)}' } } };
        this.processors[store] = table('key', store);
        this.stored[store] = Object.fromEntries(sorted(connect(outlet, key)).map((n) => [n % 7, n]));
        this.connections.push(`${key}>${store}`);
      } else if (end === 1 || (end === 3 && isRepeatable)) {
        this.processors[`sum${at}`] = { type: 'Collect', config: { size: 9, gather: false, sum: ['n'] } };
        this.sums[id] = connect(outlet, `sum${at}`).reduce((sum, n) => sum + n, 0);
        this.connections.push(`sum${at}>${id}`);
        sink(id, FILES[isRepeatable ? 0 : 3]);
      } else {
        this.written[id] = sorted(connect(outlet, id));
        this.counts[id] = { success: outlet.list.length };
        sink(id, FILES[random(isRepeatable ? 3 : FILES.length)]);
      }
    }
  }

  /** Whether a processor's records come in the order of their numbers, by one way and no loop. */
  isFromOneSource(id) {
    const feeders = this.connections.filter((it) => />(\w+)/.exec(it)[1] === id).map((it) => /^\w+/.exec(it)[0]);
    return feeders.length === 0 || (feeders.length === 1 && this.isFromOneSource(feeders[0]));
  }

  storedIn({ tables }) {
    const numbersOf = (id) => Object.fromEntries(Object.entries(tables[id] ?? {}).map(([key, { n }]) => [key, n]));
    return Object.fromEntries(Object.keys(this.stored).map((id) => [id, numbersOf(id)]));
  }

  withLimit(limit) {
    return [this.processors, this.connections.map((connection) => `${connection}@${limit}`)];
  }

  /** Sends every fifth record round each loop once. */
  static gate(batch, name) {
    if (!name.startsWith('loop')) return;
    batch.each((at) => {
      if (batch.get(at, ['n']) % 5 === 0 && batch.attributesOf(at)['error.code'] !== name)
        batch.fail(at, name, 'Again.');
    });
  }

  /** What the sinks have left in a folder, in the shape of `written` and `sums`. */
  outputsIn(folder) {
    const valuesOf = (id, field) =>
      readdirSync(path.join(folder, id)).flatMap((name) => {
        const text = readFileSync(path.join(folder, id, name), 'utf8');
        const lines = text.split('\n').filter(Boolean);
        if (name.endsWith('.csv')) return lines.slice(1).map((line) => Number(line.split(',')[0]));
        if (name.endsWith('.json')) return JSON.parse(text).map((record) => record[field]);
        return name.endsWith('.jsonl') ? lines.map((line) => JSON.parse(line)[field]) : [`left behind: ${name}`];
      });
    const each = (sinks, read) => Object.fromEntries(Object.keys(sinks).map((id) => [id, read(id)]));
    return {
      written: each(this.written, (id) => sorted(valuesOf(id, 'n'))),
      sums: each(this.sums, (id) => valuesOf(id, 'sum_n').reduce((sum, n) => sum + n, 0)),
    };
  }
}
