import { decodeValue } from '@millrace/records';
import { expect, test } from 'vitest';
import { cellJson } from '../packages/processors/src/sql/values/from-cell.ts';
import { toCell } from '../packages/processors/src/sql/values/to-cell.ts';
import { connectTo } from './sql-rig.ts';

export type Product = 'postgres' | 'mariadb' | 'mysql' | 'sqlite';

const BYTES = '{"$binary":{"base64":"AP8=","subType":"00"}}';
const UUID = '{"$uuid":"123e4567-e89b-42d3-a456-426614174000"}';

/** A column's type, a literal of it, and the JSON that a record has for that. */
const EVERYWHERE = [
  ['bigint', '-9223372036854775808', '-9223372036854775808'],
  ['decimal(10,2)', '19.90', '{"$numberDecimal":"19.90"}'],
  ['double precision', '0.30000000000000004', '0.30000000000000004'],
  ['varchar(20)', `'é "漢" 😀'`, '"é \\"漢\\" 😀"'],
  ['text', "'007'", '"007"'],
  ['date', "'2024-02-29'", '"2024-02-29"'],
  ['time(6)', "'23:59:59.5'", '"23:59:59.5"'],
  ['json', `'{"a": [9007199254740993, "x y"]}'`, '{"a":[9007199254740993,"x y"]}'],
  ['json', `'"text"'`, '"text"'],
  ['json not null', "'null'", 'null'],
  ['integer', 'null', 'null'],
];
const MYSQL = [
  ['bigint unsigned', '18446744073709551615', '18446744073709551615'],
  ['tinyint(1)', '5', '5'],
  ['bit(64)', '18446744073709551615', '18446744073709551615'],
  ['float', '1.1', '1.1'],
  ['year', '2024', '2024'],
  ['decimal(6,2) zerofill', '1.5', '{"$numberDecimal":"1.50"}'],
  ['decimal(40,1)', `${'9'.repeat(39)}.5`, `${'9'.repeat(39)}.5`],
  ['timestamp(6) null', "'2024-03-31 02:30:00.12'", '{"$date":"2024-03-31T02:30:00.120Z"}'],
  ['timestamp(6) null', "'2024-03-31 02:30:00.000001'", '"2024-03-31T02:30:00.000001Z"'],
  ['datetime(6)', "'2024-03-31 02:30:00'", '"2024-03-31T02:30:00"'],
  ['time', "'-838:59:59'", '"-838:59:59"'],
  ['blob', "x'00ff'", BYTES],
  ["enum('b','a')", "'a'", '"a"'],
  ['text collate utf8mb4_bin', "'a'", '"a"'],
];
const VALUES: Record<Product, string[][]> = {
  postgres: [
    ['boolean', 'false', 'false'],
    ['real', '1.1', '1.1'],
    ['float8', "'NaN'", '{"$numberDouble":"NaN"}'],
    ['numeric', `${'9'.repeat(39)}.50`, `${'9'.repeat(39)}.50`],
    ['timestamptz', "'2024-03-31 04:30:00.12+02'", '{"$date":"2024-03-31T02:30:00.120Z"}'],
    ['timestamptz', "'2024-03-31 02:30:00.00001+00'", '"2024-03-31T02:30:00.000010Z"'],
    ['timestamptz', "'infinity'", '"infinity"'],
    ['timestamp', "'2024-03-31 02:30:00'", '"2024-03-31T02:30:00"'],
    ['date', "'0044-03-15 BC'", '"0044-03-15 BC"'],
    ['interval', "'1 day 2 hours'", '"P1DT2H"'],
    ['uuid', "'123e4567-e89b-42d3-a456-426614174000'", UUID],
    ['bytea', "'\\x00ff'", BYTES],
    ['bytea[]', "array['\\x00ff'::bytea]", `[${BYTES}]`],
    ['text[]', `array['a,"b\\', null, 'NULL', '']`, '["a,\\"b\\\\",null,"NULL",""]'],
    ['numeric(4,2)[]', "'{{1.5},{null}}'", '[[{"$numberDecimal":"1.50"}],[null]]'],
    ['jsonb[]', `array['[1]'::jsonb, '{"a": 1.50}']`, '[[1],{"a":1.50}]'],
    ['int[]', "'[0:1]={1,2}'", '"[0:1]={1,2}"'],
    ['information_schema.cardinal_number', '7', '7'],
  ],
  mysql: MYSQL,
  mariadb: [
    ...MYSQL,
    ['uuid', "'123e4567-e89b-42d3-a456-426614174000'", UUID],
    ['date', "'0000-00-00'", '"0000-00-00"'],
    ['timestamp null', "'0000-00-00 00:00:00'", '"0000-00-00 00:00:00"'],
  ],
  sqlite: [
    ['boolean', '1', 'true'],
    ['boolean', '2', '2'],
    ['integer', "'n/a'", '"n/a"'],
    ['', '1.0', '1.0'],
    ['real', '-9e999', '{"$numberDouble":"-Infinity"}'],
    ['real', '5e-324', '5e-324'],
    ...Array.from({ length: 130 }, (_, n) => ['integer', `${n}`, `${n}`]),
    ['text', "'a' || char(0) || 'b'", '"a\\u0000b"'],
    ['blob', "x'00ff'", BYTES],
    ['decimal text', "'12345678901234567890.10'", '{"$numberDecimal":"12345678901234567890.10"}'],
    ['timestamptz', "'2024-03-31T02:30:00.120Z'", '{"$date":"2024-03-31T02:30:00.120Z"}'],
  ],
};

/** What the connections and dialects must do on every database. `newUri` gives an empty one. */
export function sqlDatabaseContract(product: Product, newUri: () => Promise<string>): void {
  const open = async () => connectTo(await newUri());

  test('gives each value its form in a record, and takes that back unchanged', async () => {
    const db = await open();
    const cases = [...EVERYWHERE, ...VALUES[product]];
    const shape = cases.map(([type], at) => `c${at} ${type}`);
    await db.run(`create table a (${shape})`, `create table b (${shape})`);
    await db.run(`insert into a values (${cases.map(([, literal]) => literal)})`);
    const { columns, rows } = await db.query('select * from a');
    const texts = columns.map((column, at) => cellJson(rows[0]?.[at] ?? null, column, db.dialect));
    expect(texts).toEqual(cases.map(([, , json]) => json));

    const cells = (await db.table('b')).columns.map((column, at) =>
      toCell(decodeValue(String(texts[at])), column, db.dialect),
    );
    await db.query(`insert into b values (${cells.map((_, at) => db.dialect.placeholder(at + 1))})`, cells);
    const spaceless = (row: unknown[] = []) =>
      row.map((cell, at) => (columns[at]?.kind === 'json' ? String(cell).replaceAll(' ', '') : cell));
    expect(spaceless((await db.query('select * from b')).rows[0])).toEqual(spaceless(rows[0]));
  });

  test('refuses what the database would round or cut', async () => {
    const db = await open();
    const onServers = [
      ['decimal(10,2)', '1.005'],
      ['integer', '1.5'],
      ['date', '"2024-01-01T10:00:00"'],
      ['date', '"2024-1-1 10:00"'],
      ['date', '"01/02/2024"'],
      ['time(0)', '"10:00:00.5"'],
      ['varchar(2)', '"ab "'],
    ];
    const cases = [
      ['double precision', '9007199254740993'],
      ...(product === 'sqlite' ? [['decimal(30,2)', '12345678901234567.89']] : onServers),
    ];
    await db.run(`create table a (${cases.map(([type], at) => `c${at} ${type}`)})`);
    for (const [at, column] of (await db.table('a')).columns.entries()) {
      expect(() => toCell(decodeValue(String(cases[at]?.[1])), column, db.dialect)).toThrow(`the column "c${at}"`);
    }
  });

  test('describes a table whose names need quotes', async () => {
    const db = await open();
    const [table, odd] = ['a.b"`', 'x"`; y'].map(db.dialect.quote);
    await db.run(`create table ${table} (${odd} int not null, id int not null, code int default 3 unique,
      twice int generated always as (id * 2) stored, primary key (id, ${odd}))`);
    const [name = ''] = await db.tables();
    const { columns, primaryKey, uniqueKeys } = await db.table(name);
    expect(primaryKey).toEqual(['id', 'x"`; y']);
    expect(uniqueKeys.toSorted()).toEqual([['code'], primaryKey]);
    expect(columns.slice(1)).toMatchObject([
      { name: 'id', kind: 'integer', nullable: false, hasDefault: false, generated: false },
      { nullable: true, hasDefault: true },
      { generated: true },
    ]);
    await expect(db.table('other')).rejects.toMatchObject({ code: 'sql_no_table' });
  });

  test('tells a refused row from a wrong statement, and rolls back', async () => {
    const db = await open();
    await db.run('create table a (id int primary key)');
    const twice = db.transaction(() => db.run('insert into a values (1)', 'insert into a values (1)'));
    await expect(twice).rejects.toMatchObject({ code: 'sql_row_refused', passing: false });
    await expect(db.query('select nothing from a')).rejects.toMatchObject({ code: 'sql_refused' });
    expect(await db.query('insert into a values (1), (2)')).toMatchObject({ affected: 2 });
    const reader = await connectTo(db.uri, { readOnly: true });
    await expect(reader.query('delete from a')).rejects.toMatchObject({ code: 'sql_not_allowed' });
  });

  test('sees a column that another connection has added', async () => {
    const db = await open();
    await db.run('create table a (id int)', 'insert into a values (1)', 'select * from a');
    await (await connectTo(db.uri)).run('alter table a add b int');
    expect(await db.records('select * from a')).toEqual([{ id: 1, b: null }]);
  });

  test('streams in pages, and holds no lock after a stream that was left', async () => {
    const db = await open();
    await db.run('create table a (id int)', `insert into a values ${Array.from({ length: 120 }, (_, n) => `(${n})`)}`);
    const sql = 'select a.id from a, a b';
    const sizes = [];
    for await (const { rows } of db.stream(sql)) sizes.push(rows.length);
    expect(sizes.reduce((a, b) => a + b)).toBe(14_400);
    expect(sizes.length).toBeGreaterThan(2);
    for await (const _ of db.stream(sql)) break;
    await db.run('drop table a');
  });
}
