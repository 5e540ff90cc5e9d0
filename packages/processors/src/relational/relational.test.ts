import { stringify } from '@millrace/records';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { runProcessor } from '../testing/index.ts';
import { join } from './join.ts';
import { RIGHT_IN_MEMORY } from './matches.ts';
import { queryRecord } from './query-record.ts';
import { IN_MEMORY } from './reordering.ts';
import { sort } from './sort.ts';

const keyed = (...keys) => keys.map((key) => `{"k":${key}}`);
const sorted = async (input, by = ['k']) => (await runProcessor(sort, { config: { by }, input })).text.success;
const query = (sql, input, more) =>
  runProcessor(queryRecord, { config: { sql }, ...(Array.isArray(input) ? { input } : { inputs: input }), ...more });

describe('Sort', () => {
  test('orders every kind of value by its meaning, with every digit, and keeps its bytes', async () => {
    const ascending = keyed(
      ...[
        'false',
        'true',
        '{"$numberDouble":"-Infinity"}',
        '-1e30',
        '-10.5',
        '"-10"',
        '-0.25',
        '0.0',
        '1e-7',
        '"9.50"',
      ],
      ...[
        '{"$numberDecimal":"9.51"}',
        '10',
        '9007199254740992',
        '9007199254740993',
        '{"$numberLong":"9007199254740994"}',
      ],
      ...[
        '{"$date":"1969-12-31T23:59:59.500Z"}',
        '"2027-03-01"',
        '"2027-03-01T10:00:00+02:00"',
        '"2027-03-01T08:00:00.000001Z"',
      ],
      ...[
        '{"$date":"2027-03-01T08:00:00.001Z"}',
        '"007"',
        '"Z"',
        '"a"',
        '"a\\n"',
        '"a b"',
        '"a!"',
        '"\\u00e9"',
        '"\uff5e"',
        '"😀"',
      ],
    );
    const empty = [...keyed('null', '""'), '{}'];
    expect(await sorted([...empty, ...ascending.toReversed()])).toEqual([...ascending, ...empty]);
    expect(await sorted([...empty, ...ascending], [{ field: 'k', order: 'desc' }])).toEqual([
      ...ascending.toReversed(),
      ...empty,
    ]);
  });

  test.each([IN_MEMORY.whole, 0])('agrees with a stable sort, with %i bytes in memory', async (whole) => {
    const before = { ...IN_MEMORY };
    Object.assign(IN_MEMORY, { whole, part: 150, dealt: 300 });
    onTestFinished(() => Object.assign(IN_MEMORY, before));
    const records = fc.array(
      fc.record({
        a: fc.oneof(fc.integer({ min: -3, max: 3 }), fc.double({ noNaN: true, noDefaultInfinity: true })),
        b: fc.stringMatching(/^[a-c "]{1,3}$/),
      }),
      { minLength: 1, maxLength: 40 },
    );
    const property = fc.asyncProperty(records, async (given) => {
      const input = given.map(({ a, b }, n) => ({ a: a + 0, b, n }));
      const expected = input.toSorted((x, y) => Number(x.b < y.b) - Number(x.b > y.b) || Math.sign(x.a - y.a) || 0);
      const run = await runProcessor(sort, {
        config: { by: [{ field: 'b', order: 'desc' }, 'a'] },
        input,
        batchSize: 7,
      });
      expect(run.output.success.map(({ n }) => n)).toEqual(expected.map(({ n }) => n));
    });
    await fc.assert(property, { seed: 21, numRuns: 25 });
  });

  test('fails a date that is not in ISO 8601, but no version or phone number', async () => {
    const [dates, texts] = [keyed('"12/01/2027"', '"5 Jan 2027 10:00"'), keyed('"+31 6 1234 5678"', '"1.2.10"')];
    const run = await runProcessor(sort, { config: { by: ['k'] }, input: [...dates, ...texts] });
    expect([run.text, run.errors[0].code]).toEqual([{ success: texts, failure: dates }, 'not_a_date']);
  });

  test('fails text that only looks like a number, and takes a record of megabytes', async () => {
    const large = stringify({ k: 1, text: 'é'.repeat(3e6) });
    const run = await runProcessor(sort, { config: { by: ['k'] }, input: [...keyed('"4,50"', '2'), large] });
    expect([run.text.success[0] === large, run.text.success[1], run.errors[0].code]).toEqual([
      true,
      '{"k":2}',
      'not_a_number',
    ]);
  });
});

describe.each([
  ['in memory', RIGHT_IN_MEMORY.characters],
  ['on disk', 0],
])('Join %s', (_, characters) => {
  const joined = (config, left, right) => {
    const before = RIGHT_IN_MEMORY.characters;
    RIGHT_IN_MEMORY.characters = characters;
    return runProcessor(join, { config, inputs: { left, right }, batchSize: 4 }).finally(
      () => (RIGHT_IN_MEMORY.characters = before),
    );
  };

  test('agrees with nested loops', async () => {
    const part = fc.constantFrom(1, '1', 2, '02', 'a,b', '', null, undefined);
    const side = fc.array(fc.record({ a: part, b: fc.constantFrom('x', 'y', null) }), { maxLength: 14 });
    const property = fc.asyncProperty(side, side, fc.constantFrom('each', 'list'), async (lefts, rights, several) => {
      const [left, right] = [lefts, rights].map((list) =>
        JSON.parse(JSON.stringify(list.map((it, n) => ({ ...it, n })))),
      );
      const matches = (l, r) => ['a', 'b'].every((name) => (l[name] ?? '') !== '' && `${l[name]}` === `${r[name]}`);
      const pairsOf = (l) => right.filter((r) => matches(l, r));
      const { output } = await joined({ on: { a: 'a', b: 'b' }, resultPath: 'r', several }, left, right);
      const found = left.filter((l) => pairsOf(l).length > 0);
      expect({ matched: [], leftOnly: [], rightOnly: [], ...output }).toEqual({
        matched: found.flatMap((l) =>
          several === 'list' ? { ...l, r: pairsOf(l) } : pairsOf(l).map((r) => ({ ...l, r })),
        ),
        leftOnly: left.filter((l) => !found.includes(l)),
        rightOnly: expect.toSatisfy(
          (list) =>
            stringify(list.toSorted((x, y) => x.n - y.n)) ===
            stringify(right.filter((r) => !left.some((l) => matches(l, r)))),
        ),
      });
    });
    await fc.assert(property, { seed: 21, numRuns: 25 });
  });

  test('changes no byte of either record, and fails one that has no room for the other', async () => {
    const left = ['{"id":1.0,"x":{"s":"\\u00e9","n":1.50}}', '{"id":1,"x":5}'];
    const run = await joined({ on: { id: 'key.id' }, resultPath: 'x.r' }, left, [
      '{"key":{"id":"1"},"big":9007199254740993,"q":"\\""}',
    ]);
    expect(run.text.matched).toEqual([
      '{"id":1.0,"x":{"s":"\\u00e9","n":1.50,"r":{"key":{"id":"1"},"big":9007199254740993,"q":"\\""}}}',
    ]);
    expect(run.text.failure).toEqual([left[1]]);
  });
});

describe('QueryRecord', () => {
  test('keeps large integers, decimals and dates exact', async () => {
    const input = [
      '{"g":{"$oid":"65a000000000000000000001"},"id":9007199254740993,"p":{"$numberDecimal":"123456789012345678.10"},"at":{"$date":"2027-03-01T08:00:00.123Z"}}',
      '{"g":{"$oid":"65a000000000000000000001"},"id":123456789012345678901,"p":{"$numberDecimal":"0.20"},"at":{"$date":"2027-01-01T00:00:00Z"}}',
    ];
    expect(
      (await query('SELECT g, sum(id) id, sum(p) p, max("at") AS latest FROM records GROUP BY ALL', input)).text
        .success,
    ).toEqual([
      '{"g":{"$oid":"65a000000000000000000001"},"id":123465796211600419894,"p":{"$numberDecimal":"123456789012345678.30"},"latest":{"$date":"2027-03-01T08:00:00.123Z"}}',
    ]);
  });

  test('takes its types from all records, with nested fields and window functions', async () => {
    const input = [
      ...Array.from({ length: 3000 }, (_, n) => ({ n, o: { a: 1 } })),
      { n: 0.5, o: { b: ['x'] }, late: true },
    ];
    const sql = 'SELECT n, o.b[1] AS b, late, rank() OVER (ORDER BY n) AS place FROM records QUALIFY place = 2';
    expect((await query(sql, input)).output.success).toEqual([{ n: 0.5, b: 'x', late: true, place: 2 }]);
  });

  test('computes with the cells of a CSV file, and passes them on as they were', async () => {
    const input = [
      { zip: '2134', qty: '10', price: '4.50' },
      { zip: '9000', qty: '9', price: '3' },
      { zip: '1', qty: '', price: '1' },
    ];
    expect((await query('SELECT *, qty * price AS total FROM records WHERE qty > 2', input)).output.success).toEqual([
      { ...input[0], total: 45 },
      { ...input[1], total: 27 },
    ]);
    expect((await query('SELECT zip FROM records ORDER BY qty LIMIT 1', input)).output.success).toEqual([
      { zip: '9000' },
    ]);
    expect((await query("SELECT zip FROM records WHERE zip LIKE '2%'", input)).output.success).toEqual([
      { zip: '2134' },
    ]);
  });

  describe('with text that spells numbers or times', () => {
    const rows = (name, ...values) => values.map((value) => ({ [name]: value }));
    const results = async (sql, input) => (await query(sql, input)).output.success;

    test('takes each column for what the query needs of it', async () => {
      const input = [
        { zip: '2134', price: '9', day: '2027-01-31' },
        { zip: '29', price: '10', day: '2027-01-02' },
      ];
      const sql = "SELECT max(price) p, date_trunc('month', day)::DATE m FROM records WHERE zip LIKE '2%' GROUP BY m";
      expect(await results(sql, input)).toEqual([{ p: 10, m: '2027-01-01' }]);
      expect(await results('SELECT substr(day, 9) d FROM records ORDER BY d', input)).toEqual(rows('d', '02', '31'));
    });

    test.each([
      [
        ['2027-03-01T10:00+02:00', '2027-03-01T09:00:00Z'],
        ['2027-03-01T08:00:00Z', '2027-03-01T09:00:00Z'],
      ],
      [['2027-03-01 00:30:00.50+02', '2027-03-01 10:00:00.00+02']],
      [['2027-03-01T09:00', '2027-03-01T10:00']],
      [[{ $date: '2027-03-01T09:00:00.000Z' }, '2027-03-01T09:00:00.000001Z']],
    ])('orders %j by time', async (ascending, expected = ascending) => {
      const input = rows('t', ...ascending.toReversed());
      expect(await results('SELECT * FROM records ORDER BY t', input)).toEqual(rows('t', ...expected));
    });

    test('compares a time with one that is spelled otherwise, and leaves alone those that it only passes on', async () => {
      const input = rows('t', '2027-03-01T09:00:00', '2027-03-01T11:00:00');
      expect(await results("SELECT t FROM records WHERE t > '2027-03-01 10:00'", input)).toEqual([input[1]]);
      const zoned = rows('t', '2027-03-01T10:00+02:00', '2027-07-01T10:00+03:00');
      expect(await results('SELECT * FROM records LIMIT 5', zoned)).toEqual(zoned);
    });

    test.each([
      'SELECT * FROM records ORDER BY ALL',
      'WITH q AS (SELECT trim(v) AS w FROM records) SELECT max(w) FROM q',
      "SELECT v FROM records WHERE v BETWEEN '1' AND '5'",
      'SELECT rank() OVER (ORDER BY o.v) FROM records',
      'SELECT min(v) OVER () FROM records',
      'SELECT arg_max(1, v) FROM records',
    ])('refuses to order them by the alphabet: %s', async (sql) => {
      for (const values of [
        ['9', '10', 'n/a'],
        ['10', '9,50'],
        ['12/01/2027', '30/12/2026'],
      ]) {
        const odd = values.find((value) => /\D/.test(value));
        await expect(
          query(
            sql,
            values.map((v) => ({ v, o: { v } })),
          ),
        ).rejects.toThrow(new RegExp(`alphabetical order.*v is text, because of "${odd}"`));
      }
    });

    test('orders by the alphabet what is mostly words, codes of one length, and what it is told to', async () => {
      for (const values of [
        ['10', 'a', 'b'],
        ['01234', '20000'],
      ]) {
        const input = rows('v', ...values);
        expect(await results('SELECT v FROM records ORDER BY v', input.toReversed())).toEqual(input);
      }
      const input = rows('v', '10', '9', 'n/a');
      expect(await results('SELECT v FROM records ORDER BY v COLLATE C', input.toReversed())).toEqual(input);
      expect(await results('SELECT arg_max(v, length(v)) v FROM records', input)).toEqual(rows('v', 'n/a'));
    });

    test('names the value that keeps a column from being summed', async () => {
      const attributes = { 'file.name': 'orders.csv', 'file.line': '4' };
      await expect(query('SELECT sum(v) FROM records', rows('v', '1', '2', 'n/a'), { attributes })).rejects.toThrow(
        /column 8: .*v is text, because of "n\/a" \(orders.csv, line 4\)/,
      );
    });

    test.each([false, true])('fails alone a record with other text among numbers (endless: %s)', async (isEndless) => {
      const input = rows('v', 'n/a', '10', '', '4');
      const run = await query('SELECT v FROM records WHERE v > 5', input, { isEndless, batchSize: 1 });
      expect(run.output).toEqual({ success: [input[1]], failure: [input[0]] });
      expect(run.errors[0].message).toContain('v is "n/a", which is not a number');
    });
  });

  test('refuses fields that differ only in case, and lists the fields when one is misspelled', async () => {
    await expect(query('SELECT a, A FROM records', [{ a: 1, A: 2 }])).rejects.toThrow('"a" and "A"');
    await expect(query('SELECT totl FROM records', [{ id: 1, total: 2 }])).rejects.toThrow('records are id, total.');
  });

  test('counts no input once', async () => {
    expect(
      (await query('SELECT count(*) AS n, sum(total) AS total FROM records', { records: [] })).text.success,
    ).toEqual(['{"n":0,"total":null}']);
  });

  test('agrees with plain totals over two inputs', async () => {
    const orders = fc.array(fc.record({ c: fc.nat(4), cents: fc.integer({ min: -999, max: 999 }) }), { maxLength: 30 });
    const customers = [0, 1, 2].map((id) => ({ id, name: `c${id}` }));
    const sql =
      'SELECT name, count(*) AS n, sum(o.cents) AS cents FROM orders o JOIN customers ON o.c = id GROUP BY name ORDER BY name';
    const property = fc.asyncProperty(orders, async (given) => {
      const expected = customers.flatMap(({ id, name }) => {
        const own = given.filter(({ c }) => c === id);
        return own.length > 0 ? { name, n: own.length, cents: own.reduce((sum, { cents }) => sum + cents, 0) } : [];
      });
      const run = await query(sql, { orders: given.map((it) => ({ ...it })), customers }, { batchSize: 8 });
      expect(run.output.success ?? []).toEqual(expected);
    });
    await fc.assert(property, { seed: 21, numRuns: 12, examples: [[[]]] });
  });

  test.each([false, true])('fails alone a record that it cannot compute (endless: %s)', async (isEndless) => {
    const input = ['1', '2', 'x', '4'].map((v) => ({ v, mixed: v === '1' ? [1] : 1.5 }));
    const run = await query('SELECT mixed, v::INT * 2 AS twice FROM records', input, { isEndless });
    expect(run.output).toEqual({
      success: [
        { mixed: [1], twice: 2 },
        { mixed: 1.5, twice: 4 },
        { mixed: 1.5, twice: 8 },
      ],
      failure: [input[2]],
    });
    expect(run.errors[0].message).toMatch(/line 1, column \d+.*'x'/);
  });

  test('behind an endless source takes a field that no record has had yet for NULL', async () => {
    const run = await query(
      "SELECT n FROM records WHERE upper(level) = 'A' OR n > 1",
      [{ n: 1 }, { n: 2 }, { n: 0, level: 'a' }],
      { isEndless: true, batchSize: 1 },
    );
    expect(run.output.success).toEqual([{ n: 2 }, { n: 0 }]);
  });

  test.each([
    ['SELECT n,\n  nope FROM records', /line 2, column 3: .*"nope"/],
    ['SELECT n FROM records WHERE', /syntax error/],
    ['SELECT 1; SELECT 2', /one SELECT/],
    ['DELETE FROM records', /one SELECT/],
    ['INSTALL httpfs', /one SELECT|disabled/],
    [`SELECT * FROM read_text('${import.meta.filename}')`, /disabled/],
  ])('refuses %j', async (sql, message) => {
    await expect(query(sql, [{ n: 1 }])).rejects.toMatchObject({
      code: 'sql_error',
      message: expect.stringMatching(message),
    });
  });

  test('has limits of time and memory, and can be stopped', async () => {
    const run = (config, signal) => runProcessor(queryRecord, { config, input: [{ n: 1 }], signal });
    const endless = 'SELECT max(hash(range)) FROM range(100000000000)';
    await expect(run({ sql: endless, timeout: '50ms' })).rejects.toMatchObject({ code: 'query_timeout' });
    await expect(run({ sql: 'SELECT list(range) FROM range(50000000)', memory: '32MB' })).rejects.toMatchObject({
      code: 'query_too_large',
    });
    await expect(run({ sql: endless }, AbortSignal.timeout(300))).rejects.toThrow(/interrupt|abort/i);
  });
});
