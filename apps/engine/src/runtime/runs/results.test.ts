import { rmSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { eventually } from '../../../../../test-support/eventually.ts';
import { failWhere, gate, keep, merge, numbers, Rig, table, upTo } from '../../../../../test-support/rig.ts';

const read = (file = 'in.jsonl', more = {}) => ({ type: 'ReadFile', config: { path: file, ...more } });
const write = (more = {}) => ({ type: 'WriteFile', config: { path: 'out.jsonl', ...more } });
const totals = (more = {}) => ({ type: 'Collect', config: { key: ['shop'], gather: false, sum: ['n'], ...more } });
const chain = (processors, more) => [
  processors,
  Object.keys(processors)
    .slice(1)
    .map((id, at) => `${Object.keys(processors)[at]}>${id}`),
  more,
];
const sales = (...amounts) => amounts.map((n) => ({ shop: 'north', n }));
const records = (count) => upTo(count).map((n) => ({ n }));
const pass = () => {};

function rigWith(input, fails = () => false) {
  const rig = new Rig();
  rig.write('in.jsonl', input);
  rig.gate = failWhere(fails);
  return rig;
}

describe('a total', () => {
  const flow = chain({ read: read(), gate: gate(), totals: totals(), table: table('shop') });

  test.each([
    ['retry', { count: 3, sum_n: 127 }],
    ['drop', { count: 2, sum_n: 120 }],
  ])('waits for the failures before it, and comes whole after a %s', async (action, expected) => {
    const rig = rigWith(sales(40, 80, 7), ({ n }) => n === 7);
    const { processors } = await rig.run(...flow);
    expect([rig.tables, processors.totals.notices[0].code]).toEqual([{}, 'result_waits']);
    rig.gate = pass;
    await rig.restart();
    expect((await rig.settle(action)).processors.totals.notices).toEqual([]);
    expect(rig.tables.table).toEqual({ north: { shop: 'north', ...expected } });
  });

  test('does not wait for a failure in another branch', async () => {
    const rig = rigWith(sales(1, 2), () => true);
    await rig.run({ ...flow[0], keep: keep() }, ['read>gate', 'gate>keep', 'read>totals', 'totals>table']);
    expect(rig.tables.table.north.sum_n).toBe(3);
  });

  test('of each run is its own, when the failures of several are retried at once', async () => {
    const rig = rigWith(sales(10, 1), ({ n }) => n < 10);
    const appending = chain({ read: read(), gate: gate(), totals: totals(), out: write({ mode: 'append' }) });
    await rig.run(...appending);
    rig.write('in.jsonl', sales(200, 300, 2));
    expect((await rig.run(...appending)).held).toBe(2);
    rig.gate = pass;
    await rig.settle();
    expect(
      rig
        .read('out.jsonl')
        .map(({ sum_n }) => sum_n)
        .sort(),
    ).toEqual([11, 502]);
    expect(await rig.held()).toEqual([]);
  });

  test('of an earlier run does not overwrite a later one', async () => {
    const rig = new Rig();
    rig.write('in/monday.jsonl', sales(10, 1));
    rig.gate = failWhere(({ n }) => n === 1);
    const inbox = chain({ ...flow[0], read: read('in/*.jsonl') });
    await rig.run(...inbox);
    rmSync(path.join(rig.folder, 'in/monday.jsonl'));
    rig.write('in/tuesday.jsonl', sales(500));
    await rig.run(...inbox);
    rig.gate = pass;
    await rig.settle();
    expect([rig.tables.table.north.sum_n, await rig.held()]).toMatchObject([500, [{ sum_n: 11, code: 'superseded' }]]);
  });

  test('that waits is not finished under other settings', async () => {
    const rig = rigWith(sales(40, 7), ({ n }) => n === 7);
    await rig.run(...flow);
    rig.gate = pass;
    const edited = chain({ ...flow[0], totals: totals({ max: ['n'] }) });
    await rig.load(...edited);
    await expect(rig.settle()).rejects.toMatchObject({ code: 'settings_changed' });
    expect((await rig.run(...edited)).held).toBe(0);
    expect(rig.tables.table.north).toMatchObject({ sum_n: 47, max_n: 40 });
  });

  test('that is complete takes no record that was dropped and is replayed', async () => {
    const rig = rigWith(sales(40, 7), ({ n }) => n === 7);
    await rig.run(...flow);
    await rig.settle('drop');
    rig.gate = pass;
    await rig.flow.replay('gate', { where: 'n = 7' });
    await rig.finished();
    expect([rig.tables.table.north.sum_n, await rig.held()]).toMatchObject([40, [{ n: 7, code: 'superseded' }]]);
  });
});

test('Unite merges a retried record in its place, also one that was split off', async () => {
  const parts = (...states) => ({ parts: states.map((state) => ({ id: 1, state, [state]: true })) });
  const rig = rigWith([parts('a'), parts('b', 'c'), parts('d')], ({ parts }) => parts.length === 2);
  const split = { type: 'Split', config: { path: 'parts' }, discard: ['empty'] };
  await rig.run(
    ...chain({
      read: read(),
      gate: gate(),
      split,
      unite: { type: 'Unite', config: { key: ['parts.id'] } },
      keep: keep(),
    }),
  );
  rig.gate = pass;
  await rig.settle();
  expect(JSON.stringify(rig.kept.keep)).toBe('[{"parts":{"id":1,"state":"d","a":true,"b":true,"c":true,"d":true}}]');
});

describe('an edit in the middle of a run', () => {
  async function halfWay(...flow) {
    const rig = new Rig();
    rig.gate = () => sleep(5);
    await rig.load(...flow);
    await rig.flow.start();
    await rig.until(({ processors }) => Object.values(processors).at(-2).in > 0);
    return rig;
  }
  const counting = (sum, last) => chain({ read: numbers(2000), gate: gate(), totals: totals({ key: [], sum }), last });

  test.each(['live', 'by resume'])('that adds a sum gives the whole sum: %s', async (how) => {
    const rig = await halfWay(...counting([], write()));
    if (how !== 'live') await rig.flow.stop();
    expect(await rig.flow.forecast(rig.prepare(...counting(['n'], write())))).toMatchObject({
      action: 'startOver',
      processor: 'totals',
    });
    await rig.load(...counting(['n'], write()));
    if (how !== 'live') await rig.flow.start();
    await rig.finished();
    expect(rig.read('out.jsonl')).toEqual([{ count: 2000, sum_n: 1_999_000 }]);
  });

  test('that adds a total counts the records before it too', async () => {
    const rig = await halfWay(...chain({ read: numbers(2000), gate: gate(), last: write() }));
    await rig.load(...counting(['n'], write()));
    await rig.finished();
    expect(rig.read('out.jsonl')).toEqual([{ count: 2000, sum_n: 1_999_000 }]);
  });

  test('is refused where starting over would send records twice, and can be undone', async () => {
    const flow = (sum) =>
      chain({ read: numbers(2000), gate: gate(), keep: keep(), totals: totals({ key: [], sum }), out: write() });
    const rig = await halfWay(...flow([]));
    await rig.load(...flow(['n']));
    const { processors } = await rig.until((status) => status.processors.totals.state === 'retrying');
    expect(processors.totals.reason).toMatch(/other settings.*"keep" would send its records again/);
    await rig.load(...flow([]));
    await rig.finished();
    expect([rig.read('out.jsonl'), rig.numbers()]).toEqual([[{ count: 2000 }], upTo(2000)]);
  });

  test.each(['stop', 'restart'])("of a parameter's default resumes after a %s", async (how) => {
    const flow = (tag) =>
      chain(
        { read: numbers(2000), gate: gate(), tag: merge({ tag: '#{tag}' }), keep: keep() },
        { parameters: { tag: { default: tag } } },
      );
    const rig = await halfWay(...flow('old'));
    if (how === 'stop') {
      await rig.flow.stop();
      expect(await rig.flow.forecast(rig.prepare(...flow('new')))).toMatchObject({ action: 'resume' });
      await rig.run(...flow('new'));
    } else {
      rig.prepared = rig.prepare(...flow('new'));
      await rig.restart();
      await rig.finished();
    }
    expect([rig.numbers(), rig.kept.keep.at(-1).tag]).toEqual([upTo(2000), 'new']);
  });

  test('behind an endless source closes the open collections under the settings that they began with', async () => {
    const rig = new Rig();
    const flow = (sum) =>
      chain({ read: read('in/*.jsonl', { watch: true }), totals: totals({ sum, wait: '1h', size: 3 }), keep: keep() });
    rig.write('in/a.jsonl', sales(1, 2));
    await rig.load(...flow([]));
    await rig.flow.start();
    await rig.until(({ processors }) => processors.totals.in === 2);
    await rig.load(...flow(['n']));
    rig.write('in/b.jsonl', sales(3, 4, 5));
    await eventually(() => rig.kept.keep?.length === 2);
    expect(rig.kept.keep).toEqual([
      { shop: 'north', count: 2 },
      { shop: 'north', count: 3, sum_n: 12 },
    ]);
  });

  test('that gives processors other ids keeps their records, state and place', async () => {
    const rig = await halfWay(...counting(['n'], write()));
    await rig.flow.stop();
    const renamed = chain({ a: numbers(2000), b: gate(), c: totals({ key: [] }), last: write() });
    await rig.flow.load(
      rig.prepare(...renamed),
      2,
      undefined,
      new Map([
        ['read', 'a'],
        ['gate', 'b'],
        ['totals', 'c'],
      ]),
    );
    await rig.flow.start();
    await rig.finished();
    expect([rig.read('out.jsonl'), (await rig.flow.ledger()).run.number]).toEqual([
      [{ count: 2000, sum_n: 1_999_000 }],
      1,
    ]);
  });
});

describe('a later run', () => {
  const withBad = records(20).map(({ n }) => ({ n, isBad: n % 10 === 3 }));
  const fixed = records(20).map(({ n }) => ({ n, isBad: false }));

  test.each([
    ['a file', write()],
    ['a keyed store', table('n')],
  ])('over a corrected input takes the place of the failures on their way to %s', async (_, out) => {
    const rig = rigWith(withBad, ({ isBad }) => isBad);
    const flow = chain({ read: read(), gate: gate(), out });
    await rig.run(...flow);
    rig.write('in.jsonl', fixed);
    const { held, processors } = await rig.run(...flow);
    expect([held, processors.out.notices, rig.read('out.jsonl') ?? Object.values(rig.tables.table)]).toEqual([
      0,
      [],
      fixed,
    ]);
    expect(await rig.flow.replay('gate', { where: 'isBad = true' })).toMatchObject({
      replayed: 0,
      refused: [{ code: 'superseded', count: 2 }],
    });
  });

  test('does so whatever other sources there are, and a replay takes its copies alone', async () => {
    const rig = rigWith(withBad, ({ isBad }) => isBad);
    const flow = [
      { read: read(), more: numbers(1), gate: gate(), out: write() },
      ['read>gate', 'more>gate', 'gate>out'],
    ];
    await rig.run(...flow);
    expect((await rig.run(...flow)).held).toBe(2);
    rig.gate = pass;
    expect(await rig.flow.replay('gate', { where: 'isBad = true' })).toMatchObject({ replayed: 2, skipped: 2 });
    expect([(await rig.finished()).held, rig.read('out.jsonl').length]).toEqual([0, 21]);
  });

  test('over the next delivery leaves the failures that an appended file is still owed', async () => {
    const rig = rigWith([{ n: 1 }], ({ n }) => n === 1);
    const flow = chain({ read: read(), gate: gate(), out: write({ mode: 'append' }) });
    await rig.run(...flow);
    rig.write('in.jsonl', [{ n: 22 }]);
    await rig.run(...flow);
    rig.gate = pass;
    await rig.settle();
    expect(rig.read('out.jsonl')).toEqual([{ n: 22 }, { n: 1 }]);
  });

  test('keeps an earlier record out of the file that it has replaced', async () => {
    const rig = new Rig();
    rig.gate = failWhere(({ n }) => n === 1);
    const flow = chain({ read: read('in/*.jsonl'), gate: gate(), out: write() });
    rig.write('in/monday.jsonl', records(2));
    await rig.run(...flow);
    rmSync(path.join(rig.folder, 'in/monday.jsonl'));
    rig.write('in/tuesday.jsonl', [{ n: 7 }]);
    await rig.run(...flow);
    rig.gate = pass;
    await rig.settle();
    expect([rig.read('out.jsonl'), await rig.held()]).toEqual([[{ n: 7 }], [{ n: 1, code: 'superseded' }]]);
  });
});

describe('old never overwrites new', () => {
  const orders = [
    { id: 1, state: 'placed' },
    { id: 2, state: 'placed' },
    { id: 1, state: 'shipped' },
  ];
  const flow = chain({ read: read(), gate: gate(), table: table('id') });

  test('on a retry, also once history is erased', async () => {
    const rig = rigWith(orders, ({ state }) => state === 'placed');
    await rig.run(...flow);
    await rig.flow.eraseHistory();
    rig.gate = pass;
    await rig.settle();
    expect(Object.values(rig.tables.table)).toEqual([orders[2], orders[1]]);
    expect(await rig.held()).toEqual([{ ...orders[0], code: 'superseded' }]);
  });

  test('on a replay, while the later record may come again', async () => {
    const rig = rigWith(orders);
    await rig.run(...flow);
    rig.gate = (batch) => batch.setAll(['seen'], true);
    await rig.flow.replay('gate', { where: 'id = 1' });
    await rig.finished();
    expect([rig.tables.table[1], (await rig.held()).length]).toEqual([{ ...orders[2], seen: true }, 1]);
  });

  test('but a later record that is retried does overwrite, also after a split', async () => {
    const rig = rigWith(
      orders.map((order) => ({ id: order.id, list: [order] })),
      ({ list }) => list[0].state === 'shipped',
    );
    await rig.run(
      ...chain({
        read: read(),
        gate: gate(),
        split: { type: 'Split', config: { path: 'list' }, discard: ['empty'] },
        table: table('id'),
      }),
    );
    rig.gate = pass;
    expect([(await rig.settle()).held, rig.tables.table[1].list.state]).toEqual([0, 'shipped']);
  });

  test.each([
    ['differs', 'shipped', [{ id: 1, state: 'placed', code: 'superseded' }]],
    ['is the same', 'placed', []],
  ])('nor does a first record pass for a duplicate of one that %s', async (_, state, held) => {
    const rig = rigWith([orders[0], { id: 1, state }]);
    rig.gate = (batch) => batch.fail(0, 'down', 'Not now.');
    const once = { type: 'Deduplicate', config: { key: ['id'] }, discard: ['duplicate'] };
    await rig.run({ read: read(), gate: gate(), once, keep: keep() }, ['read>gate', 'gate>once', 'once:unique>keep']);
    rig.gate = pass;
    await rig.settle();
    expect([rig.kept.keep.length, await rig.held()]).toEqual([1, held]);
  });
});

describe('a replay', () => {
  test('of a record that is still queued takes its place', async () => {
    const rig = new Rig();
    const flow = (tag) => chain({ read: numbers(3), tag: merge({ tag }), keep: keep() });
    await rig.load(...flow('old'));
    await rig.flow.start({ processors: ['read', 'tag'] });
    await rig.until(({ queued }) => queued === 3);
    await rig.flow.stop();
    await rig.load(...flow('new'));
    for (const _ of upTo(2)) await rig.flow.replay('tag', { where: 'n = 1' });
    await rig.flow.start();
    await rig.finished();
    expect(rig.kept.keep.map(({ n, tag }) => `${n} ${tag}`).sort()).toEqual(['0 old', '1 new', '2 old']);
  });

  const splitting = (path) =>
    chain({ read: read(), split: { type: 'Split', config: { path }, discard: ['empty'] }, gate: gate(), out: write() });

  test("of a split record's parent adds the child that failed, and no sibling", async () => {
    const rig = rigWith([{ id: 'a', items: records(3) }], ({ items }) => items.n === 1);
    await rig.run(...splitting('items'));
    rig.gate = pass;
    await rig.flow.replay('split', { where: 'id = a' });
    expect([(await rig.finished()).held, rig.read('out.jsonl').map(({ items }) => items.n)]).toEqual([0, [0, 2, 1]]);
  });

  test('writes no children of a parent that now splits otherwise', async () => {
    const rig = rigWith([{ id: 'a', items: records(3), others: records(2) }], ({ items }) => items.n === 1);
    await rig.run(...splitting('items'));
    rig.gate = pass;
    await rig.load(...splitting('others'));
    await rig.flow.replay('split', { where: 'id = a' });
    await rig.finished();
    expect([rig.read('out.jsonl'), (await rig.held()).map(({ code }) => code)]).toEqual([
      undefined,
      ['partly_written', 'partly_written'],
    ]);
  });

  test('makes up for the branch that failed, and repeats nothing in the others', async () => {
    const rig = rigWith(sales(1, 2), ({ n }) => n === 2);
    const processors = {
      read: read(),
      tag: merge({}),
      gate: gate(),
      x: keep('x'),
      y: keep('y'),
      totals: totals(),
      z: keep('z'),
    };
    await rig.run(processors, ['read>tag', 'tag>gate', 'gate>x', 'tag>y', 'tag>totals', 'totals>z']);
    rig.gate = pass;
    await rig.flow.replay('tag', { outcome: 'failed' });
    expect([(await rig.finished()).held, rig.numbers('x'), rig.numbers('y'), rig.kept.z.length]).toEqual([
      0,
      [1, 2],
      [1, 2],
      1,
    ]);
  });

  test.each([
    ['a file', { out: write() }],
    ['a total', { totals: totals(), keep: keep() }],
  ])('is refused for a record that is in %s already', async (_, rest) => {
    const rig = rigWith(sales(1, 2));
    await rig.run(...chain({ read: read(), gate: gate(), ...rest }));
    expect(await rig.flow.replay('gate', { where: 'n = 1' })).toMatchObject({
      replayed: 0,
      refused: [{ code: 'already_in_result' }],
    });
  });

  test('sends a delivered record again, and its duplicate not', async () => {
    const rig = rigWith([{ n: 1 }, { n: 1 }]);
    const once = { type: 'Deduplicate', config: { key: ['n'] }, discard: ['duplicate'] };
    await rig.run({ read: read(), once, keep: keep() }, ['read>once', 'once:unique>keep']);
    for (const outcome of ['discarded', 'delivered']) {
      await rig.flow.replay('once', { outcome });
      await rig.finished();
    }
    expect(rig.numbers()).toEqual([1, 1]);
  });
});

test('emptying a queue spares the records that came after it was counted', async () => {
  const rig = new Rig();
  await rig.load(...chain({ read: numbers(30, 3), keep: keep() }));
  await rig.flow.runOnce('read');
  const { total, end } = await rig.flow.page('read>keep', { offset: 0, limit: 1 });
  await rig.flow.runOnce('read');
  expect([total, await rig.flow.drop(['read>keep'], { before: end })]).toEqual([3, { dropped: 3 }]);
  await rig.flow.start();
  await rig.finished();
  expect(rig.numbers()).toEqual(upTo(30).slice(3));
});

test('a retry is refused while the flow is invalid, and the failures stay held', async () => {
  const rig = rigWith(records(1), () => true);
  await rig.run(...chain({ read: read(), gate: gate(), tag: merge({}), keep: keep() }));
  await rig.load(...chain({ read: read(), gate: gate(), tag: { type: 'Merge', config: {} }, keep: keep() }));
  await expect(rig.settle()).rejects.toMatchObject({ code: 'invalid_flow' });
  expect(await rig.held()).toHaveLength(1);
});

test('a scheduled source that is stopped and fired again keeps its schedule', async () => {
  const rig = new Rig();
  rig.gate = () => sleep(5);
  await rig.load(...chain({ read: { ...numbers(500), schedule: { every: '1h' } }, gate: gate(), keep: keep() }));
  await rig.flow.start();
  await rig.flow.stop();
  await rig.flow.fire('read');
  expect((await rig.until(({ state }) => state !== 'running')).state).toBe('scheduled');
});
