import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { eventually } from '../../../../../test-support/eventually.ts';
import { failWhere, gate, keep, numbers, Rig, upTo } from '../../../../../test-support/rig.ts';

const read = (path, more) => ({ type: 'ReadFile', config: { path }, ...more });
const write = (path) => ({ type: 'WriteFile', config: { path } });
const parentsOf = ({ parents }) => parents.records.map(({ record }) => JSON.parse(record));

function shop() {
  const rig = new Rig();
  rig.write('orders.jsonl', [
    { order: 1, c: 7 },
    { order: 2, c: 8 },
    { order: 3, c: 7 },
  ]);
  rig.write('customers.jsonl', [
    { id: 7, city: 'Cork' },
    { id: 8, city: 'Graz' },
  ]);
  return rig;
}

describe('named inputs', () => {
  const flow = (step, [left, right]) => [
    { orders: read('orders.jsonl'), customers: read('customers.jsonl'), gate: gate(), step, keep: keep() },
    [
      `orders>step.${left}`,
      'customers>gate',
      `gate>step.${right}`,
      `step:${step.type === 'Join' ? 'matched' : 'success'}>keep`,
    ],
  ];
  const join = { type: 'Join', config: { on: { c: 'id' } }, discard: ['leftOnly', 'rightOnly'] };
  const query = (sql) => flow({ type: 'QueryRecord', config: { sql } }, ['o', 'c']);

  test('a join waits for a failure on either side, outlasts erased history, and tells both parents', async () => {
    const rig = shop();
    rig.gate = failWhere(({ id }) => id === 7);
    await rig.run(...flow(join, ['left', 'right']));
    expect(rig.kept.keep).toEqual([]);
    rig.gate = () => {};
    await rig.restart();
    await rig.flow.eraseHistory();
    await rig.settle();
    expect(rig.kept.keep.map(({ order, right }) => `${order} ${right.city}`)).toEqual(['1 Cork', '2 Graz', '3 Cork']);
    await rig.run(...flow(join, ['left', 'right']));
    expect(parentsOf(await rig.story('right.city = Graz'))).toEqual([
      { order: 2, c: 8 },
      { id: 8, city: 'Graz' },
    ]);
    expect(await rig.engine.store.range(rig.flow.storage.keys.queue())).toEqual([]);
  });

  test('one processor can feed both sides', async () => {
    const rig = shop();
    await rig.run({ orders: read('orders.jsonl'), step: { ...join, config: { on: { c: 'c' } } }, keep: keep() }, [
      'orders>step.left',
      'orders>step.right',
      'step:matched>keep',
    ]);
    expect(rig.kept.keep.map(({ order, right }) => `${order}${right.order}`)).toEqual(['11', '13', '22', '31', '33']);
  });

  test.each([
    ['a join', "SELECT city AS found FROM o JOIN c ON o.c = c.id WHERE city = 'Graz'", 2],
    ['a total', "SELECT city AS found, count(*) FROM o JOIN c ON o.c = c.id WHERE city = 'Cork' GROUP BY 1", 3],
    ['a query that does not tell', 'SELECT DISTINCT 1 AS found FROM c', 5],
  ])('the parents of %s in SQL are its rows', async (_, sql, total) => {
    const rig = shop();
    await rig.run(...query(sql));
    expect((await rig.story(`found = ${rig.kept.keep[0].found}`)).parents.total).toBe(total);
  });

  test('are checked', () => {
    const codes = (...it) => new Rig().prepare(...it).problems.map(({ code }) => code);
    expect(codes(...flow(join, ['left', 'left']))).toEqual(['unconnected_input']);
    expect(codes(...flow(join, ['left', 'rigth']))).toContain('unknown_input');
    const endless = (sql) =>
      codes(
        {
          read: { type: 'ReadFile', config: { path: '*.jsonl', watch: true } },
          step: { type: 'QueryRecord', config: { sql } },
          keep: keep(),
        },
        ['read>step', 'step>keep'],
      );
    expect([endless('SELECT n + 1 FROM records WHERE n > 1'), endless('SELECT count(*) FROM records')]).toEqual([
      [],
      ['run_never_ends'],
    ]);
  });
});

test('a sort that is stopped amid its results goes on with the next, and puts a retried record in its place', async () => {
  const rig = new Rig();
  let phase = 'failing';
  rig.gate = (batch, name) => {
    if (name === 'before') return phase === 'failing' && failWhere(({ n }) => n === 1)(batch);
    if (phase !== 'retrying') return;
    phase = 'stopping';
    void rig.flow.stop();
  };
  const sort = { type: 'Sort', config: { by: ['text'] } };
  const processors = {
    read: numbers(3000, 500, { fields: { text: 'x'.repeat(4000) } }),
    before: gate('before'),
    sort,
    after: gate(),
    keep: keep(),
  };
  await rig.run(processors, ['read>before', 'before>sort', 'sort>after', 'after>keep']);
  phase = 'retrying';
  await rig.flow.retry(['before!']);
  await rig.until(({ state }) => state === 'stopped');
  expect(rig.numbers().length).toBeLessThan(3000);
  await rig.flow.start();
  await rig.finished();
  expect(rig.numbers()).toEqual(upTo(3000));
});

describe('a source that comes after others', () => {
  const flow = (after) => [
    {
      customers: read('customers.jsonl'),
      gate: gate(),
      save: write('table.jsonl'),
      orders: read('orders.jsonl', { after }),
      find: { type: 'LookupRecord', config: { service: 'table', keys: { id: 'c' }, resultPath: 'customer' } },
      out: write('out.jsonl'),
    },
    ['customers>gate', 'gate>save', 'orders>find', 'find>out'],
    { services: { table: { type: 'FileLookupService', config: { path: 'table.jsonl' } } } },
  ];
  const cities = (rig) => rig.read('out.jsonl')?.map(({ customer }) => customer.city);

  test.each([
    ['"after"', ['save']],
    ['its lookup', undefined],
  ])('by %s fires once they have finished', async (_, after) => {
    const rig = shop();
    rig.gate = () => sleep(100);
    await rig.run(...flow(after));
    expect(cities(rig)).toEqual(['Cork', 'Graz', 'Cork']);
  });

  test('does not while they hold failures, leaves its outputs alone, and does after a retry', async () => {
    const rig = shop();
    await rig.run(...flow(['save']));
    rig.write('customers.jsonl', [
      { id: 7, city: 'Bath' },
      { id: 8, city: 'Linz' },
    ]);
    rig.gate = failWhere(({ id }) => id === 8);
    const { processors } = await rig.run(...flow(['save']));
    expect([cities(rig), processors.orders.notices[0].code]).toEqual([['Cork', 'Graz', 'Cork'], 'source_waits']);
    rig.gate = () => {};
    await rig.settle();
    expect(cities(rig)).toEqual(['Bath', 'Linz', 'Bath']);
  });

  test.each([[['out']], [['nobody']]])('cannot wait for %j', (after) => {
    expect(
      shop()
        .prepare(...flow(after))
        .problems.map(({ code }) => code),
    ).toEqual(['invalid_after']);
  });
});

test("a schedule that follows another flow fires for each of that one's good runs", async () => {
  const rig = new Rig();
  const leader = rig.engine.controller(rig.file.replace('flow.json', 'leader.json'));
  await leader.load(
    rig.prepare({ read: numbers(1), gate: gate(), keep: keep('first') }, ['read>gate', 'gate>keep']),
    1,
  );
  const lead = async (action) => {
    await action();
    await eventually(async () => (await leader.status()).state === 'finished');
  };
  await rig.load({ read: { ...numbers(1), schedule: { after: 'leader' } }, keep: keep() }, ['read>keep']);
  await rig.flow.start();
  rig.gate = failWhere(() => true);
  await lead(() => leader.start());
  await sleep(700);
  expect([(await rig.flow.status()).state, rig.numbers()]).toEqual(['scheduled', []]);
  rig.gate = () => {};
  await lead(() => leader.retry(['gate!']));
  await eventually(() => rig.ends.some(({ name }) => name === 'keep'));
  await lead(() => leader.start());
  await eventually(() => rig.numbers().length === 2);
});
