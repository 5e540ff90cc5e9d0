import { setTimeout as sleep } from 'node:timers/promises';
import { Fault } from '@millrace/sdk';
import { describe, expect, test } from 'vitest';
import { failWhere, gate, keep, merge, numbers, passingFault, Rig, upTo } from '../../../../test-support/rig.ts';

describe('a run', () => {
  test('keeps the order although batches finish out of turn, and counts each step', async () => {
    const rig = new Rig();
    rig.gate = (batch) => sleep(batch.get(0, ['n']) % 20 ? 0 : 15);
    const status = await rig.run({ read: numbers(200), gate: gate(), keep: keep() }, ['read>gate', 'gate>keep']);
    expect(rig.numbers()).toEqual(upTo(200));
    expect(status.processors.gate).toMatchObject({ in: 200, out: { success: 200 } });
    expect(rig.ends).toEqual([{ name: 'keep', run: 1, clean: true }]);
  });

  test('gives every branch each record, and no branch sees the edits of another', async () => {
    const rig = new Rig();
    const processors = { read: numbers(3), a: merge({ a: 1 }), b: merge({ b: 2 }), x: keep('x'), y: keep('y') };
    await rig.run(processors, ['read>a', 'read>b', 'a>x', 'b>y']);
    expect(rig.kept.x).toEqual(upTo(3).map((n) => ({ n, a: 1 })));
    expect(rig.kept.y).toEqual(upTo(3).map((n) => ({ n, b: 2 })));
  });

  test('keeps the order of several relationships on one connection', async () => {
    const rig = new Rig();
    await rig.run({ read: numbers(25), parity: { type: 'Parity' }, keep: keep() }, [
      'read>parity',
      'parity:odd,even>keep',
    ]);
    expect(rig.numbers()).toEqual(upTo(25));
  });

  test('lets a stateful step emit at its end, before the sinks after it end', async () => {
    const rig = new Rig();
    await rig.run({ read: numbers(101), sum: { type: 'Sum' }, keep: keep() }, ['read>sum', 'sum>keep']);
    expect(rig.kept.keep).toEqual([{ sum: 5050 }]);
  });

  test('that is started again is a new one, with new counts', async () => {
    const rig = new Rig();
    await rig.run({ read: numbers(5), keep: keep() }, ['read>keep']);
    await rig.flow.start();
    expect((await rig.finished()).processors.keep.in).toBe(5);
    expect(rig.ends.map(({ run }) => run)).toEqual([1, 2]);
  });

  test('drains a failure loop whose queue holds one record', async () => {
    const rig = new Rig();
    const tries = new Map();
    rig.gate = failWhere(({ n }) => tries.set(n, (tries.get(n) ?? 0) + 1).get(n) < 4);
    await rig.run({ read: numbers(60), gate: gate(), keep: keep() }, [
      'read>gate@1',
      'gate:failure>gate@1',
      'gate>keep@1',
    ]);
    expect(rig.numbers().sort((a, b) => a - b)).toEqual(upTo(60));
  });

  test('comes back after the engine restarts', async () => {
    const rig = new Rig();
    rig.gate = () => sleep(5);
    await rig.load({ read: numbers(2000), gate: gate(), keep: keep() }, ['read>gate', 'gate>keep']);
    await rig.flow.start();
    await rig.until(({ processors }) => processors.keep.in > 0);
    await rig.restart();
    expect(rig.numbers().length).toBeLessThan(2000);
    await rig.finished();
    expect(rig.numbers()).toEqual(upTo(2000));
  });

  test('fires on its schedule until it is stopped', async () => {
    const rig = new Rig();
    await rig.load({ read: { ...numbers(2), schedule: { every: '1s' } }, keep: keep() }, ['read>keep']);
    await rig.flow.start();
    const status = await rig.until(({ state }) => state === 'scheduled');
    expect(Date.parse(status.processors.read.nextRun)).toBeGreaterThan(Date.now() - 1000);
    await rig.until(() => rig.ends.length === 2);
    await rig.flow.stop();
    expect(rig.numbers()).toEqual([0, 1, 0, 1]);
  });

  test('with a cron schedule waits for its time, in its zone', async () => {
    const rig = new Rig();
    const schedule = { cron: '0 6 1 7 *', timeZone: 'Asia/Tokyo' };
    await rig.load({ read: { ...numbers(2), schedule }, keep: keep() }, ['read>keep']);
    await rig.flow.start();
    const status = await rig.flow.status();
    expect(status.state).toBe('scheduled');
    expect(status.processors.read.nextRun).toMatch(/-06-30T21:00:00/);
    expect(rig.numbers()).toEqual([]);
  });
});

describe('queues', () => {
  const chain = [{ read: numbers(1000), gate: gate(), keep: keep() }, ['read>gate@50', 'gate>keep']];

  test('hold the source back at their limit, say why, and drain when the consumer starts', async () => {
    const rig = new Rig();
    await rig.load(...chain);
    await rig.flow.start({ processors: ['read'] });
    const status = await rig.until(({ processors }) => processors.read.state === 'heldBack');
    expect(status.queues['read>gate']).toMatchObject({ count: 50, fill: 1, stuck: '"gate" is stopped.' });
    await rig.flow.start();
    await rig.finished();
    expect(rig.numbers()).toEqual(upTo(1000));
  });

  test('can be paged, filtered and thinned out', async () => {
    const rig = new Rig();
    await rig.load(...chain);
    await rig.flow.start({ processors: ['read'] });
    await rig.until(({ queued }) => queued === 50);
    await rig.flow.stop();
    const page = await rig.flow.page('read>gate', { offset: 18, limit: 3 });
    expect(page).toMatchObject({ total: 50, more: true });
    expect(page.records.map(({ position, record }) => [position, record])).toEqual([
      [19, '{"n":18}'],
      [20, '{"n":19}'],
      [21, '{"n":20}'],
    ]);
    const { records } = await rig.flow.page('read>gate', { where: 'n = 33', offset: 0, limit: 9 });
    expect(await rig.flow.drop(['read>gate'], { keys: [records[0].key] })).toEqual({ dropped: 1 });
    await rig.flow.start();
    await rig.finished();
    expect(rig.numbers()).toEqual(upTo(1000).filter((n) => n !== 33));
    expect((await rig.story('n=33')).outcome).toBe('dropped');
  });

  test('give one record to a processor that runs once', async () => {
    const rig = new Rig();
    await rig.load(...chain);
    await rig.flow.runOnce('read');
    await rig.flow.runOnce('gate');
    const { queues } = await rig.flow.status();
    expect([queues['read>gate'].count, queues['gate>keep'].count]).toEqual([9, 1]);
    await rig.flow.runOnce('keep');
    await expect(rig.flow.runOnce('keep')).rejects.toMatchObject({ code: 'cannot_run_once' });
    await rig.flow.start();
    await rig.finished();
    expect(rig.numbers()).toEqual(upTo(1000));
  });

  test('are dropped, on the record, by a fresh start', async () => {
    const rig = new Rig();
    await rig.load(...chain);
    await rig.flow.runOnce('read');
    await rig.flow.start({ fresh: true });
    await rig.finished();
    expect(rig.numbers()).toEqual(upTo(1000));
    expect((await rig.search({ where: 'n=4' })).map(({ outcome }) => outcome)).toEqual(['delivered', 'dropped']);
  });
});

describe('faults', () => {
  const chain = [{ read: numbers(100), gate: gate(), keep: keep() }, ['read>gate', 'gate>keep']];

  test('that pass hold the batch, show, and lose nothing', async () => {
    const rig = new Rig();
    let isDown = true;
    rig.gate = (batch) => {
      if (isDown && batch.get(0, ['n']) >= 50) throw passingFault();
    };
    await rig.load(...chain);
    await rig.flow.start();
    const { processors } = await rig.until((status) => status.processors.gate.state === 'retrying');
    expect(processors.gate).toMatchObject({ reason: 'The server is down.', in: 50, notices: [{ code: 'down' }] });
    isDown = false;
    expect((await rig.finished()).processors.gate.in).toBe(100);
    expect(rig.numbers()).toEqual(upTo(100));
  });

  test('never quote a secret', async () => {
    const rig = new Rig();
    rig.gate = (_, name) => {
      throw new Fault('refused', `Refused ${name}.`);
    };
    const parameters = { word: { secret: true, default: 'plover-7' } };
    await rig.load({ ...chain[0], gate: gate('#{word}') }, chain[1], { parameters });
    await rig.flow.start();
    const status = await rig.until(({ processors }) => processors.gate.state === 'retrying');
    expect(status.processors.gate.reason).toBe('Refused ***.');
    expect(JSON.stringify(status)).not.toContain('plover');
  });

  test('that never answer do not keep a stop waiting, and their records come again', async () => {
    const rig = new Rig();
    let signal = null;
    rig.gate = (_batch, _name, given) => {
      signal = given;
      return new Promise(() => {});
    };
    await rig.load(...chain);
    await rig.flow.start();
    await rig.until(() => signal);
    await rig.flow.stop();
    expect(signal.aborted).toBe(true);
    rig.gate = () => {};
    await rig.flow.start();
    await rig.finished();
    expect(rig.numbers()).toEqual(upTo(100));
  });
});

describe('failures', () => {
  const chain = [
    { read: numbers(30), tag: merge({ tag: 1 }), gate: gate(), keep: keep() },
    ['read>tag', 'tag>gate', 'gate>keep'],
  ];

  test('are held alone and unchanged, and a retry finishes the run', async () => {
    const rig = new Rig();
    rig.gate = (batch) => {
      batch.setAll(['seen'], true);
      failWhere(({ n }) => n % 10 === 3)(batch);
    };
    expect((await rig.run(...chain)).held).toBe(3);
    expect(rig.ends).toEqual([{ name: 'keep', run: 1, clean: false }]);
    const { records } = await rig.flow.page('gate!', { offset: 0, limit: 9 });
    expect(records[0]).toMatchObject({ record: '{"n":3,"tag":1}', attempts: 1, attributes: { 'error.code': 'picky' } });

    await rig.flow.retry(['gate!'], { keys: [records[0].key] });
    await rig.finished();
    expect((await rig.flow.page('gate!', { where: 'n=3', offset: 0, limit: 9 })).records[0].attempts).toBe(2);

    rig.gate = () => {};
    expect(await rig.flow.retry(['gate!'])).toEqual({ retried: 3, skipped: 0 });
    expect((await rig.finished()).held).toBe(0);
    expect(rig.numbers().sort((a, b) => a - b)).toEqual(upTo(30));
    expect(rig.ends.at(-1)).toEqual({ name: 'keep', run: 1, clean: true });
    const story = await rig.story('n=3');
    expect(story.steps.map(({ event }) => event).join()).toBe(
      'received,modified,failed,retried,failed,retried,passed,sent',
    );
    expect(story.steps.at(-1).attributes).toEqual({});
  });

  test('that are dropped let the run end clean', async () => {
    const rig = new Rig();
    rig.gate = failWhere(({ n }) => n === 7);
    await rig.run(...chain);
    await rig.flow.drop(['gate!']);
    await rig.finished();
    expect(rig.ends.map(({ clean }) => clean)).toEqual([false, true]);
  });

  test('of an earlier run do not spoil the next', async () => {
    const rig = new Rig();
    rig.gate = failWhere(({ n }) => n === 7);
    await rig.run(...chain);
    rig.gate = () => {};
    await rig.flow.start();
    expect((await rig.finished()).held).toBe(1);
    expect(rig.ends.at(-1)).toEqual({ name: 'keep', run: 2, clean: true });
  });

  test('that are replayed from an earlier step are no longer held', async () => {
    const rig = new Rig();
    rig.gate = (batch) =>
      batch.each((at) => batch.get(at, ['tag']) === 1 && at === 0 && batch.fail(at, 'picky', 'No.'));
    await rig.run(...chain);
    await rig.load({ ...chain[0], tag: merge({ tag: 2 }) }, chain[1]);
    const trial = await rig.flow.replay('tag', { outcome: 'failed' }, true);
    expect(trial).toMatchObject({ replayed: 3, skipped: 0, writers: ['keep'] });
    expect(trial.samples[1].record).toBe('{"n":10}');
    expect((await rig.flow.status()).held).toBe(3);
    await rig.flow.replay('tag', { outcome: 'failed' });
    expect((await rig.finished()).held).toBe(0);
    expect(rig.kept.keep.slice(27)).toEqual([0, 10, 20].map((n) => ({ n, tag: 2 })));
    expect(await rig.story('n=10')).toMatchObject({ outcome: 'delivered', record: '{"n":10,"tag":2}' });
  });
});

describe('applying a version', () => {
  test('handles each record once, under the old or the new setting', async () => {
    const rig = new Rig();
    rig.gate = () => sleep(5);
    const flowWith = (tag) => [
      { read: numbers(3000), gate: gate(), tag: merge({ tag }), keep: keep() },
      ['read>gate', 'gate>tag', 'tag>keep'],
    ];
    await rig.load(...flowWith('old'));
    await rig.flow.start();
    await rig.until(({ processors }) => processors.keep.in > 0);
    await rig.load(...flowWith('new'));
    await rig.finished();
    expect(rig.numbers()).toEqual(upTo(3000));
    expect(rig.kept.keep.map(({ tag }) => tag).join('')).toMatch(/^(old)+(new)+$/);
    expect((await rig.story('n=2999')).steps.map(({ version }) => version)).toEqual([2, 2, 2, 2]);
  });

  test('with an error stops only the processor that has it', async () => {
    const rig = new Rig();
    const flowWith = (tag) => [{ read: numbers(40), tag, keep: keep() }, ['read>tag', 'tag>keep']];
    await rig.load(...flowWith(merge({})));
    await rig.flow.start({ processors: ['tag', 'keep'] });
    await rig.load(...flowWith({ type: 'Merge', config: {} }));
    await rig.flow.start({ processors: ['read'] });
    const status = await rig.until(({ queued }) => queued === 40);
    expect(status.queues['read>tag'].stuck).toMatch(/^"tag" cannot run/);
    await rig.load(...flowWith(merge({})));
    await rig.finished();
    expect(rig.numbers()).toEqual(upTo(40));
  });

  test('never starts a disabled writer', async () => {
    const rig = new Rig();
    await rig.load({ read: numbers(5), keep: { ...keep(), disabled: true } }, ['read>keep']);
    await rig.flow.start();
    const status = await rig.until(() => rig.flow.isStalled);
    expect(status.queues['read>keep']).toMatchObject({ count: 5, stuck: '"keep" is disabled.' });
    expect(rig.numbers()).toEqual([]);
  });
});

test('what has finished has no rate, though its records moved a second ago', async () => {
  const rig = new Rig();
  await rig.run({ read: numbers(50), keep: keep() }, ['read>keep']);
  await sleep(1000);
  expect(await rig.flow.status()).toMatchObject({
    rate: 0,
    processors: { keep: { in: 50, rate: 0 } },
    queues: { 'read>keep': { rate: 0 } },
  });
});
