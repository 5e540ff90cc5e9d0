import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { flowSchema, isHeldQueue } from '@millrace/flow';
import { builtIn } from '@millrace/processors';
import { defineProcessor, Fault, jsonObject, Registry } from '@millrace/sdk';
import { onTestFinished, vi } from 'vitest';
import { z } from 'zod';
import { Engine } from '../apps/engine/src/engine.ts';
import { prepareFlow } from '../apps/engine/src/flows/prepare.ts';
import { jsonLines, parseLines } from './cli.ts';

const about = { summary: '', description: '', icon: '', keywords: [], keySettings: [], examples: [], effects: 'none' };
const success = { success: '' };

/** An engine in this process, with small processors whose every move a test can see and steer. */
export class Rig {
  folder = mkdtempSync(path.join(tmpdir(), 'millrace-rig-'));
  file = path.join(this.folder, 'flow.json');
  /** What each Keep sink has written, and what it was told at each run's end. */
  kept = {};
  ends = [];
  /** What each Table store has, by key. */
  tables = {};
  printed = [];
  /** Called by each Gate with its name and batch. */
  gate = () => {};
  version = 0;

  constructor(history = { bytes: 2 ** 31, ms: 86_400_000 }, cluster = undefined) {
    this.history = history;
    this.cluster = cluster;
    this.open();
    onTestFinished(async () => {
      await this.engine.close();
      rmSync(this.folder, { recursive: true });
    });
  }

  open() {
    const registry = new Registry(
      [...builtIn.processors.values(), ...processorsOf(this)],
      [...builtIn.services.values()],
    );
    const print = (line) => this.printed.push(line);
    this.engine = new Engine({
      data: path.join(this.folder, 'data'),
      history: this.history,
      print,
      registry,
      isLasting: true,
      cluster: this.cluster,
    });
    this.flow = this.engine.controller(this.file);
  }

  /** Connections are written `from>to`, `from:relationship,other>to`, `from>to.input` or `from>to@limit`. */
  prepare(processors, connections, more = {}) {
    const flow = flowSchema.parse({
      millrace: 1,
      processors,
      connections: connections.map((text) => {
        const [, from, relationships, to, input, limit] = /^(\w+)(?::([\w,]+))?>(\w+)(?:\.(\w+))?(?:@(\d+))?$/.exec(
          text,
        );
        return { from, to, input, relationships: relationships?.split(','), limit: limit && Number(limit) };
      }),
      ...more,
    });
    return prepareFlow({ file: this.file, flow, registry: this.engine.registry });
  }

  async load(...flow) {
    this.prepared = this.prepare(...flow);
    await this.flow.load(this.prepared, ++this.version);
  }

  async restart() {
    await this.engine.close();
    this.open();
    await this.flow.load(this.prepared, this.version);
    await this.flow.restore();
  }

  until(test) {
    return vi.waitUntil(
      async () => {
        const status = await this.flow.status();
        return test(status) && status;
      },
      { timeout: 30_000, interval: 5 },
    );
  }

  finished() {
    return this.until(({ state }) => state === 'finished');
  }

  async run(...flow) {
    await this.load(...flow);
    await this.flow.start();
    return this.finished();
  }

  write(name, records) {
    mkdirSync(path.dirname(path.join(this.folder, name)), { recursive: true });
    writeFileSync(path.join(this.folder, name), jsonLines(records));
  }

  /** Undefined if there is no such file. */
  read(name) {
    const file = path.join(this.folder, name);
    return existsSync(file) ? parseLines(readFileSync(file, 'utf8')) : undefined;
  }

  async held() {
    const { queues } = await this.flow.ledger();
    const pages = [...queues.keys()]
      .filter(isHeldQueue)
      .map((queue) => this.flow.page(queue, { offset: 0, limit: 1000 }));
    return (await Promise.all(pages)).flatMap(({ records }) =>
      records.map(({ record, attributes }) => ({ ...JSON.parse(record), code: attributes['error.code'] })),
    );
  }

  /** Retries or drops all held failures, and waits for the run's end. */
  async settle(action = 'retry') {
    await this.flow[action]([...(await this.flow.ledger()).queues.keys()].filter(isHeldQueue));
    return this.finished();
  }

  numbers(sink = 'keep') {
    return (this.kept[sink] ?? []).map(({ n }) => n);
  }

  async search(criteria, limit = 100) {
    return (await this.engine.search(new Map([['flow', this.file]]), criteria, limit)).hits;
  }

  async story(where) {
    const [hit] = await this.search({ where });
    return this.engine.story('flow', this.file, hit.id);
  }
}

export const upTo = (count) => Array.from({ length: count }, (_, n) => n);
export const numbers = (count, batch = 10, more = {}) => ({ type: 'Numbers', config: { count, batch, ...more } });
export const gate = (name = '') => ({ type: 'Gate', config: { name } });
export const keep = (name = 'keep') => ({ type: 'Keep', config: { name } });
export const table = (key, name = 'table') => ({ type: 'Table', config: { name, key } });
export const merge = (fields) => ({ type: 'Merge', config: { fields } });
export const failWhere = (test) => (batch, name) =>
  batch.each((at) => test(JSON.parse(batch.text(at)), name) && batch.fail(at, 'picky', 'Not this one.'));
export const passingFault = () => new Fault('down', 'The server is down.', { passing: true });

function processorsOf(rig) {
  return [
    defineProcessor({
      ...about,
      type: 'Numbers',
      category: 'source',
      form: 'source',
      relationships: success,
      config: z.strictObject({ count: z.number(), batch: z.number(), fields: jsonObject().optional() }),
      async *read({ count, batch, fields }, { position = 0 }) {
        for (let from = position; from < count; from += batch) {
          const lines = upTo(Math.min(batch, count - from)).map(
            (n) => `${JSON.stringify({ n: from + n, ...fields })}\n`,
          );
          yield { bytes: Buffer.from(lines.join('')), position: from + lines.length };
        }
      },
    }),
    defineProcessor({
      ...about,
      type: 'Gate',
      category: 'route',
      form: 'step',
      relationships: success,
      config: z.strictObject({ name: z.string() }),
      start: ({ name }, { signal }) => ({ onBatch: (batch) => rig.gate(batch, name, signal) }),
    }),
    defineProcessor({
      ...about,
      type: 'Parity',
      category: 'route',
      form: 'step',
      relationships: { even: '', odd: '' },
      config: z.strictObject({}),
      start: () => ({
        onBatch: (batch) => batch.each((at) => batch.route(at, batch.get(at, ['n']) % 2 ? 'odd' : 'even')),
      }),
    }),
    defineProcessor({
      ...about,
      type: 'Halves',
      category: 'transform',
      form: 'step',
      relationships: success,
      config: z.strictObject({}),
      start: () => ({
        onBatch: (batch) =>
          batch.each((at) => {
            for (const half of ['a', 'b'])
              batch.emitted.add({ n: batch.get(at, ['n']), half }, { parents: [batch.id(at)] });
            batch.useUp(at);
          }),
      }),
    }),
    defineProcessor({
      ...about,
      type: 'Sum',
      category: 'transform',
      form: 'stateful',
      relationships: success,
      config: z.strictObject({}),
      start: (_, { state }) => ({
        async onBatch(batch) {
          const { sum, parents } = (await state.get('total')) ?? { sum: 0, parents: [] };
          const added = batch.column(['n']).reduce((total, n) => total + n, 0);
          state.set('total', {
            sum: sum + added,
            parents: [...parents, ...upTo(batch.size).map((at) => batch.id(at))],
          });
          batch.each((at) => batch.useUp(at));
        },
        async onRunEnd(batch) {
          const total = await state.get('total');
          if (total) batch.emitted.add({ sum: total.sum }, { parents: total.parents });
          state.delete('total');
        },
      }),
    }),
    defineProcessor({
      ...about,
      type: 'Table',
      category: 'store',
      form: 'sink',
      effects: 'writes',
      relationships: success,
      config: z.strictObject({ name: z.string(), key: z.string() }),
      canStartOver: () => true,
      keysOf: (batch, { key }) => batch.column([key]).map(String),
      start: ({ name, key }) => ({
        onBatch(batch) {
          rig.tables[name] ??= {};
          for (const record of batch.texts().map((text) => JSON.parse(text))) rig.tables[name][record[key]] = record;
        },
      }),
    }),
    defineProcessor({
      ...about,
      type: 'Keep',
      category: 'store',
      form: 'sink',
      effects: 'writes',
      relationships: success,
      config: z.strictObject({ name: z.string() }),
      encode: (batch) => ({ bytes: batch.toLines() }),
      async open({ name }, { state, run }) {
        const records = (rig.kept[name] ?? []).slice(0, (await state.get('length')) ?? 0);
        rig.kept[name] = records;
        return {
          write({ bytes }) {
            records.push(
              ...Buffer.from(bytes)
                .toString()
                .split('\n')
                .filter(Boolean)
                .map((line) => JSON.parse(line)),
            );
            state.set('length', records.length);
          },
          async sync() {},
          onRunEnd: ({ clean }) => void rig.ends.push({ name, run, clean }),
        };
      },
    }),
  ];
}
