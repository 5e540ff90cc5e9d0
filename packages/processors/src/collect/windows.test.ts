import { Batch, StepBatch } from '@millrace/records/layout';
import { MemoryState } from '@millrace/sdk';
import { KEYED_LIMITS } from '@millrace/sdk/kit/state/keyed-state';
import fc from 'fast-check';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { runProcessor, TestContext } from '../testing/index.ts';
import { collect } from './collect.ts';

afterEach(() => vi.restoreAllMocks());

const date = (seconds) => ({ $date: new Date(seconds * 1000).toISOString() });
const at = (...seconds) => seconds.map((it) => ({ at: date(it) }));
const start = (config, setting) => collect.start(collect.config.parse(config), new TestContext(setting));
const MINUTES = { window: { field: 'at', size: '1m' }, gather: false };

async function outcome(work, records = []) {
  const batch = new StepBatch(Batch.of(records), { base: 'b', delivery: 'd' });
  await work(batch);
  const made = batch.emitted.toBatch().texts();
  return { made: made.map((text) => JSON.parse(text)), late: batch.toEdit().routes.get('late') ?? [], batch };
}

test('two bursts within a minute are one window, which closes after a quiet spell', async () => {
  const now = vi.spyOn(Date, 'now').mockReturnValue(0);
  const step = await start(MINUTES, { isEndless: true });
  const tick = async (time) => now.mockReturnValue(time) && (await outcome((it) => step.onTimer(it))).made;
  await outcome((it) => step.onBatch(it), at(1, 2, 3, 4, 5, 59));
  expect([await tick(0), await tick(40_000)]).toEqual([[], []]);
  await outcome((it) => step.onBatch(it), at(6, 7, 8, 9, 10, 11));
  expect([await tick(40_000), await tick(99_000)]).toEqual([[], []]);
  expect(await tick(100_000)).toEqual([{ window_start: date(0), window_end: date(60), count: 12 }]);
  expect((await outcome((it) => step.onBatch(it), at(30, 60))).late).toEqual([0]);
});

test('a time may be text or a Unix time, and a record without one fails', async () => {
  const times = ['2026-05-04 12:00:01+02:00', 1777888802, 1777888803000, null, 'soon', '03/04/2026'];
  const run = await runProcessor(collect, { config: MINUTES, input: times.map((it) => ({ at: it })) });
  expect(run.output.success).toMatchObject([{ window_start: { $date: '2026-05-04T10:00:00.000Z' }, count: 3 }]);
  expect(run.errors.map(({ code }) => code)).toEqual(['no_event_time', 'not_a_date', 'ambiguous_date']);
});

test('one date in the far future fails, and makes no other record late', async () => {
  const run = await runProcessor(collect, { config: MINUTES, input: at(1, 9e10, 2), isEndless: true });
  expect(run.output.success).toMatchObject([{ count: 2 }]);
  expect(run.errors).toMatchObject([{ code: 'time_in_future' }]);
});

test('an edit of the size closes the open windows as they were', async () => {
  const setting = { state: new MemoryState(), isEndless: true };
  await outcome(async (it) => (await start(MINUTES, setting)).onBatch(it), at(1));
  const step = await start({ ...MINUTES, window: { field: 'at', size: '10s' } }, setting);
  expect((await outcome((it) => step.onBatch(it), at(2, 10))).made).toEqual([
    { window_start: date(0), window_end: date(60), count: 1 },
    { window_start: date(0), window_end: date(10), count: 1 },
  ]);
});

test('windows, averages and distinct values are those of a plain list, whatever the limits and restarts', async () => {
  const limits = { ...KEYED_LIMITS };
  onTestFinished(() => void Object.assign(KEYED_LIMITS, limits));
  const now = vi.spyOn(Date, 'now');
  const record = fc.record({ k: fc.nat(2), v: fc.nat(4), ahead: fc.integer({ min: -25, max: 8 }) });
  const step = fc.tuple(fc.array(record, { maxLength: 10 }), fc.constantFrom('', '', 'restart', 'quiet'));
  const given = fc.record({
    steps: fc.array(step, { maxLength: 12, size: 'max' }),
    memory: fc.constantFrom(0, 1500, 1e6),
    lateness: fc.constantFrom(0, 4, 15),
    isEndless: fc.boolean(),
  });
  const property = fc.asyncProperty(given, async ({ steps, memory, lateness, isEndless }) => {
    KEYED_LIMITS.memory = memory;
    const window = { field: 'at', size: '10s', lateness: `${lateness}s` };
    const config = { key: ['k'], window, gather: false, average: ['v'], distinct: ['v'] };
    const setting = { state: new MemoryState(), isEndless };
    const endOf = (time) => 10 * Math.floor(time / 10) + 10;
    let [open, latest, closedUntil] = [[], -Infinity, -Infinity];
    const close = (until) => {
      const closing = open.filter(({ end }) => end <= until).sort((a, b) => a.end - b.end);
      open = open.filter(({ end }) => end > until);
      return closing.map(({ k, end, values }) => ({
        k,
        window_start: date(end - 10),
        window_end: date(end),
        count: values.length,
        average_v: values.reduce((a, b) => a + b) / values.length,
        distinct_v: new Set(values).size,
      }));
    };
    let collector = await start(config, setting);
    for (const [number, [records, then]] of steps.entries()) {
      const timed = records.map(({ k, v, ahead }) => ({ k, v, time: 6 * number + ahead }));
      const late = timed.flatMap(({ k, v, time }, index) => {
        const end = endOf(time);
        if (end <= closedUntil) return [index];
        const group = open.find((it) => it.k === k && it.end === end);
        if (group) group.values.push(v);
        else open.push({ k, end, values: [v] });
        latest = Math.max(latest, time);
        if (isEndless) closedUntil = Math.max(closedUntil, latest - lateness);
        return [];
      });
      const input = timed.map(({ time, ...rest }) => ({ ...rest, at: date(time) }));
      const got = await outcome((it) => collector.onBatch(it), input);
      expect([got.made, got.late]).toEqual([close(closedUntil), late]);
      if (then === 'restart') collector = await start(config, setting);
      if (then !== 'quiet') continue;
      now.mockReturnValue(0);
      expect((await outcome((it) => collector.onTimer(it))).made).toEqual([]);
      now.mockReturnValue(1000 * (10 + lateness));
      if (isEndless) closedUntil = endOf(latest);
      expect((await outcome((it) => collector.onTimer(it))).made).toEqual(close(closedUntil));
    }
    expect((await outcome((it) => collector.onRunEnd(it))).made).toEqual(close(Infinity));
    expect([...setting.state.values.keys()].filter((key) => !/^(progress|settings|clock)$/.test(key))).toEqual([]);
  });
  await fc.assert(property, { seed: 5, numRuns: 300 });
});
