import fc from 'fast-check';
import { expect, test } from 'vitest';
import { keep, numbers, Rig, upTo } from '../../../../test-support/rig.ts';
import { runProcessor } from '../testing/index.ts';
import { Pace } from './pace.ts';
import { throttle } from './throttle.ts';

const throttled = (records, per) => ({ type: 'Throttle', config: { records, per } });

/** When each of `total` records goes, if timers are late by these times in turn. */
function timesOf(records, period, total, delays = [0], batch = 4096) {
  const pace = new Pace(records, period, -1e6);
  const times = [];
  for (let now = 0, turn = 0; times.length < total; now += delays[turn++ % delays.length]) {
    while (pace.waitAt(now) > 0) now += Math.ceil(pace.waitAt(now));
    times.push(...Array(pace.take(Math.min(batch, total - times.length), now)).fill(now));
  }
  return times;
}

test('no period has more than its records, however late the timers are', () => {
  const delays = fc.array(fc.nat(3000), { minLength: 1 });
  const [records, period, batch] = [300, 5000, 50].map((max) => fc.integer({ min: 1, max }));
  fc.assert(
    fc.property(records, period, delays, batch, (records, period, delays, batch) => {
      const times = timesOf(records, period, 3 * records, delays, batch);
      return times.slice(records).every((time, at) => time - times[at] >= period);
    }),
    { seed: 1 },
  );
});

test('records are spread evenly, and reach the rate in spite of late timers', () => {
  expect(timesOf(120, 60_000, 4)).toEqual([0, 500, 1000, 1500]);
  expect(timesOf(1000, 1000, 10_000, [7]).at(-1)).toBe(9900);
});

test('keeps the order within and across batches', async () => {
  const rig = new Rig();
  await rig.run({ read: numbers(300, 70), slow: throttled(20, '10ms'), keep: keep() }, ['read>slow', 'slow>keep']);
  expect(rig.numbers()).toEqual(upTo(300));
});

test('holds the source back, stops in mid-wait, keeps its pace over a restart, and takes a new rate', async () => {
  const rig = new Rig();
  const flow = (slow) => [{ read: numbers(300, 10), slow, keep: keep() }, ['read>slow@20', 'slow>keep']];
  await rig.load(...flow(throttled(1, '1h')));
  await rig.flow.start();
  const { queued } = await rig.until(({ queued }) => queued >= 20 && rig.numbers().length === 1);
  expect(queued).toBeLessThan(100);
  await rig.restart();
  await rig.until(({ state }) => state === 'running');
  await rig.flow.stop();
  expect(rig.numbers()).toEqual([0]);
  await rig.run(...flow(throttled(1_000_000, '1s')));
  expect(rig.numbers()).toEqual(upTo(300));
});

test('a preview does not wait', async () => {
  const input = [{ n: 1 }, { n: 2 }];
  expect((await runProcessor(throttle, { config: { records: 1, per: '1h' }, input })).output.success).toEqual(input);
});
