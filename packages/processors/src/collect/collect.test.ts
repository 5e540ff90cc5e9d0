import { parseValue } from '@millrace/records';
import { Batch, LISTED_PARENTS, parentIds, StepBatch } from '@millrace/records/layout';
import { MemoryState } from '@millrace/sdk';
import { KEYED_LIMITS } from '@millrace/sdk/kit/state/keyed-state';
import { digest } from '@millrace/sdk/kit/values/value-key';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { runProcessor, TestContext } from '../testing/index.ts';
import { collect } from './collect.ts';
import { PART } from './collection.ts';

const totals = { gather: false, sum: ['v'], min: ['v'], max: ['v'] };
const valued = (...texts) => texts.map((text) => `{"v":${text}}`);
const start = (config, setting) => collect.start(collect.config.parse(config), new TestContext(setting));

async function arrival(work, records = [], base = 'b') {
  const batch = new StepBatch(Batch.of(records), { base, delivery: 'd' });
  await work(batch);
  const { parents, ...rest } = batch.emitted.toArrival();
  return { ...rest, parents: parentIds(parents) };
}

const emitted = async (work, records) => (await arrival(work, records)).batch.texts();

test.each([
  [['9007199254740993', '1', '9007199254740992'], '18014398509481986', '1', '9007199254740993'],
  [['0.1', '0.20', '-1', 'null', '""'], '-0.70', '-1', '0.20'],
  [['"9"', '"10"', '1e2'], '119', '"9"', '1e2'],
  [
    ['{"$numberLong":"2"}', '{"$numberDecimal":"1.10"}', '1.5'],
    '{"$numberDecimal":"4.60"}',
    '{"$numberDecimal":"1.10"}',
    '{"$numberLong":"2"}',
  ],
  [['null'], '0', 'null', 'null'],
])('totals of %j are exact', async (values, sum, min, max) => {
  const run = await runProcessor(collect, { config: totals, input: valued(...values), batchSize: 2 });
  expect(run.text.success).toEqual([`{"count":${values.length},"sum_v":${sum},"min_v":${min},"max_v":${max}}`]);
});

test.each([
  [['0.1', '0.2', '"0.3"', 'null', '""'], '0.2'],
  [['1.5', '2.5'], '2'],
  [['9007199254740993', '9007199254740994'], '9007199254740993.5'],
  [['1', '1', '2'], '1.3333333333333333'],
  [['{"$numberDecimal":"1.10"}', '1', '1'], '{"$numberDecimal":"1.033333333333333333333333333333333"}'],
  [['null'], 'null'],
])('the average of %j is %s', async (values, average) => {
  const config = { gather: false, average: ['v'] };
  const run = await runProcessor(collect, { config, input: valued(...values), batchSize: 2 });
  expect(run.text.success).toEqual([`{"count":${values.length},"average_v":${average}}`]);
});

test('distinct values are equal as keys are, and a record that fails adds none', async () => {
  const input = [...valued('1', '1.0', '"1"', '"01"', 'null', '""', '[1]'), '{"v":7,"n":"x"}', '{"l":[2,3,2]}'];
  const config = { gather: false, sum: ['n'], distinct: ['v', '/l[*]', 'none'] };
  const { output } = await runProcessor(collect, { config, input, batchSize: 3 });
  expect(output.success).toEqual([{ count: 8, sum_n: 0, distinct_v: 3, distinct_l: 2, distinct_none: 0 }]);
});

test('a record that fails one total is in none', async () => {
  const run = await runProcessor(collect, {
    config: { gather: false, sum: ['n'], max: ['at'] },
    input: [
      { n: 1, at: { $date: '2024-01-01T12:00:00+05:00' } },
      { n: 2, at: 'noon' },
      { n: '1,5' },
      '{"n":1e99999999}',
      { n: 4, at: { $date: '2024-01-01T08:00:00Z' } },
    ],
  });
  expect(run.output.success).toEqual([{ count: 2, sum_n: 5, max_at: { $date: '2024-01-01T08:00:00Z' } }]);
  expect(run.errors.map(({ code }) => code)).toEqual(['not_comparable', 'not_a_number', 'number_too_long']);
});

test('what a batch writes does not grow with its collection', async () => {
  const state = new MemoryState();
  const step = await start({ sum: ['v'] }, { state });
  const set = vi.spyOn(state, 'set');
  const written = [];
  for (let round = 0; round < 50; round++) {
    set.mockClear();
    await emitted((it) => step.onBatch(it), Array(100).fill({ v: 1 }));
    written.push(JSON.stringify(set.mock.calls).length);
  }
  expect(written[49]).toBeLessThan(written[1] + 20);
});

test('totals hold when the journal is written anew, and over a restart', async () => {
  const [config, state] = [{ key: ['k'], gather: false, sum: ['v'] }, new MemoryState()];
  const step = await start(config, { state });
  for (let round = 0; round < 450; round++)
    await emitted((it) => step.onBatch(it), [{ k: round < 9 ? 'a' : 'b', v: 2 }]);
  expect(state.values.size).toBeLessThan(60);
  expect(await emitted(async (it) => (await start(config, { state })).onRunEnd(it))).toEqual([
    '{"k":"a","count":9,"sum_v":18}',
    '{"k":"b","count":441,"sum_v":882}',
  ]);
});

test('the timer sends only collections whose wait is over', async () => {
  const now = vi.spyOn(Date, 'now').mockReturnValue(0);
  const step = await start({ key: ['k'], wait: '10s', gather: false });
  await emitted((it) => step.onBatch(it), [{ k: 'a' }]);
  now.mockReturnValue(6000);
  await emitted((it) => step.onBatch(it), [{ k: 'b' }, { k: 'a' }]);
  now.mockReturnValue(10_000);
  expect(await emitted((it) => step.onTimer(it))).toEqual(['{"k":"a","count":2}']);
  now.mockRestore();
});

test('a run that was given up adds nothing to the next', async () => {
  const state = new MemoryState();
  const step = await start({ gather: false }, { state });
  await emitted((it) => step.onBatch(it), [{}, {}]);
  const run = await runProcessor(collect, { config: { gather: false }, input: [{}], state, run: 2 });
  expect(run.output.success).toEqual([{ count: 1 }]);
  expect(run.context.warnings).toMatchObject([{ code: 'collections_dropped' }]);
});

test("an endless source's records do not come again, so a new run keeps them", async () => {
  const state = new MemoryState();
  const step = await start({ gather: false }, { state });
  await emitted((it) => step.onBatch(it), [{}, {}]);
  const run = await runProcessor(collect, { config: { gather: false }, input: [{}], state, run: 2, isEndless: true });
  expect(run.output.success).toEqual([{ count: 3 }]);
});

test('a key may not take the name of a total', () => {
  expect(collect.config.safeParse({ key: ['count'] }).error.message).toContain('twice');
});

test('groups and totals by any RecordPath', async () => {
  const run = await runProcessor(collect, {
    config: {
      key: ['toLowerCase(/town)', 'tags.0'],
      gather: false,
      sum: ['/lines[*]/cost'],
      max: ['count(/lines[*])'],
    },
    input: [
      { town: 'Oulu', tags: ['x'], lines: [{ cost: 0.1 }, { cost: 0.2 }, {}] },
      { town: 'OULU', tags: ['x'], lines: [{ cost: 4 }] },
      { town: 'oulu', tags: ['x'], lines: [{ cost: 50 }, { cost: 'free' }] },
    ],
  });
  expect(run.output.success).toEqual([
    { toLowerCase_town: 'oulu', tags_0: 'x', count: 2, sum_lines_cost: 4.3, max_count_lines: 3 },
  ]);
  expect(run.errors).toMatchObject([{ code: 'not_a_number' }]);
});

test('a record that would lie too deep in its collection fails alone', async () => {
  const nested = (levels) => `${'{"in":'.repeat(levels)}0${'}'.repeat(levels)}`;
  const run = await runProcessor(collect, { config: {}, input: [nested(199), nested(198)] });
  expect(run.text.success).toEqual([`{"count":1,"records":[${nested(198)}]}`]);
  expect(run.errors).toMatchObject([{ code: 'too_deep' }]);
});

test('plain numbers are totalled and grouped as their digits would be, across hooks and restarts', async () => {
  const number = fc.oneof(
    fc.integer().map((cents) => cents / 100),
    fc.maxSafeInteger(),
    fc.double({ noNaN: true, min: -1e22, max: 1e22 }),
  );
  const key = fc.constantFrom('1', '1.0', '{"$numberLong":"1"}', '"1"', '-2', '1.5', 'null');
  const batch = fc.tuple(fc.array(fc.tuple(key, number), { maxLength: 8 }), fc.constantFrom('', '', 'restart', 'end'));
  const config = { ...totals, key: ['k'], size: 5 };
  const property = fc.asyncProperty(fc.array(batch, { maxLength: 8 }), async (all) => {
    const run = async (spell, alwaysRestarts) => {
      const state = new MemoryState();
      let step = await start(config, { state });
      const texts = [];
      for (const [pairs, then] of [...all, [[], 'end']]) {
        const records = pairs.map(([k, v]) => parseValue(`{"k":${k},"v":${spell(v)}}`));
        texts.push(...(await emitted((it) => step.onBatch(it), records)));
        if (then === 'end') texts.push(...(await emitted((it) => step.onRunEnd(it))));
        if (then === 'restart' || alwaysRestarts) step = await start(config, { state });
      }
      return texts.map((text) => text.replace(/(?<=(min|max)_v":)"([^"]*)"/g, '$2'));
    };
    expect(await run(String, false)).toEqual(await run((v) => `"${v}"`, true));
  });
  await fc.assert(property, { seed: 9 });
});

test('collections that 0.1.0 stored still open', async () => {
  const key = digest('').slice(0, 6);
  const entry = (count, values, parents) =>
    JSON.stringify({ totals: ['sum_v', 'min_v', 'max_v'], collections: [[key, 0, count, 0, 0, values, parents]] });
  const state = new MemoryState();
  state.set('book', { run: 1, nextNumber: 1, journalLength: 1 });
  state.set('opening:000000000', { key, id: 'd.0', since: 0, keyFields: '{}' });
  state.set(`collection:${key}`, entry(1, ['6', '6', '6'], ['a.0']));
  state.set('journal:0', entry(3, ['7.50', '-2', '6'], ['a.1', 'a.2']));
  await emitted(async (it) => (await start(totals, { state })).onBatch(it), [{ v: 3 }]);
  const { batch, parents } = await arrival(async (it) => (await start(totals, { state })).onRunEnd(it));
  expect(batch.texts()).toEqual(['{"count":4,"sum_v":10.50,"min_v":-2,"max_v":6}']);
  expect(parents).toEqual([['a.0', 'a.1', 'a.2', 'b.0']]);
  expect([...state.values.keys()]).toEqual(['progress', 'settings']);
});

test('collections and their parents are those of a plain list, whatever the limits and restarts', async () => {
  const [limits, part] = [{ ...KEYED_LIMITS }, { ...PART }];
  onTestFinished(() => void [Object.assign(KEYED_LIMITS, limits), Object.assign(PART, part)]);
  const now = vi.spyOn(Date, 'now');
  onTestFinished(() => now.mockRestore());
  const records = fc.array(fc.record({ k: fc.nat(4), v: fc.integer({ min: -99, max: 99 }) }), { maxLength: 15 });
  const steps = fc.array(fc.tuple(records, fc.boolean(), fc.boolean()), { maxLength: 15, size: 'max' });
  const limit = fc.record({
    memory: fc.constantFrom(0, 1000, 2000, 1e6),
    journalSlack: fc.constantFrom(0, 2e4, 1e6),
    part: fc.constantFrom(0, 50, 1e6),
    page: fc.constantFrom(1, 1e6),
  });
  const property = fc.asyncProperty(steps, limit, fc.integer({ min: 1, max: 20 }), async (all, small, size) => {
    const { part: length, ...keyed } = small;
    Object.assign(KEYED_LIMITS, keyed);
    PART.length = length;
    const [config, state] = [{ key: ['k'], size, wait: '5ms', sum: ['v'] }, new MemoryState()];
    const [open, wanted, got] = [new Map(), [], []];
    const leave = (k) => {
      const { records, ids } = open.get(k);
      const sum_v = records.reduce((sum, { v }) => sum + v, 0);
      wanted.push([{ k, count: records.length, sum_v, records }, ids.slice(0, LISTED_PARENTS)]);
      open.delete(k);
    };
    const take = async (...given) => {
      const { batch, parents } = await arrival(...given);
      got.push(...batch.texts().map((text, row) => [JSON.parse(text), parents[row]]));
    };
    let step = await start(config, { state });
    for (const [time, [records, hasTimer, restarts]] of all.entries()) {
      now.mockReturnValue(time);
      await take((it) => step.onBatch(it), records, `b${time}`);
      for (const [row, record] of records.entries()) {
        if (!open.has(record.k)) open.set(record.k, { time, records: [], ids: [] });
        open.get(record.k).ids.push(`b${time}.${row}`);
        if (open.get(record.k).records.push(record) === size) leave(record.k);
      }
      if (hasTimer) await take((it) => step.onTimer(it));
      for (const [k, group] of hasTimer ? open : []) if (group.time <= time - 5) leave(k);
      if (restarts) step = await start(config, { state });
    }
    await take((it) => step.onRunEnd(it));
    for (const k of open.keys()) leave(k);
    expect(got).toEqual(wanted);
    expect([...state.values.keys()].filter((key) => key !== 'progress' && key !== 'settings')).toEqual([]);
  });
  await fc.assert(property, { seed: 21, numRuns: 400 });
});
