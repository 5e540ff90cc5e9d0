import { builtIn } from '@millrace/processors';
import { runProcessor } from '@millrace/processors/testing';
import { MemoryState } from '@millrace/sdk';
import { describe, expect, test } from 'vitest';
import { incrementalContract } from './kit-contracts.ts';
import { connectTo, useItemsTable } from './sql-rig.ts';

const run = (type, config, more = {}) => runProcessor(builtIn.processors.get(type), { config, ...more });
const valuesOf = (count, make) => Array.from({ length: count }, (_, at) => `(${make(at)})`).join();

/** Each call is the next run of one flow. */
function nightly(config) {
  const state = new MemoryState();
  let previousPosition: unknown;
  return async () => {
    const { output, positions, context } = await run('SqlQuery', config, { state, previousPosition });
    previousPosition = positions.at(-1);
    return Object.assign(output.success?.map(({ name }) => name).sort() ?? [], { context });
  };
}

/** What SqlQuery and SqlExecute must do on every database. `newUri` gives an empty one. */
export function sqlProcessorContract(product, newUri) {
  const open = async (...statements) => {
    const db = await connectTo(await newUri());
    await db.run(...statements);
    return db;
  };

  describe('a table with a key', () => incrementalContract('SqlQuery', useItemsTable(newUri)));

  test('resumes by a key of several columns, whose values a float could not tell apart', async () => {
    const large = product === 'sqlite' ? 'bigint' : 'decimal(30,0)';
    const { uri } = await open(
      `create table a (region varchar(9), id ${large}, primary key (region, id))`,
      `insert into a values ${valuesOf(5300, (n) => `'${['é', 'B', "a''\t"][n % 3]}', ${2n ** 62n + BigInt(n)}`)}`,
    );
    const { text, positions } = await run('SqlQuery', { uri, table: 'a' });
    expect(new Set(text.success).size).toBe(5300);
    for (const position of positions) {
      const rest = await run('SqlQuery', { uri, table: 'a' }, { position });
      expect(rest.text.success ?? []).toEqual(text.success.slice(position.count));
    }
  });

  test('refuses to resume what has no order', async () => {
    const { uri } = await open('create table a (id int)', 'insert into a values (1)');
    const [position] = (await run('SqlQuery', { uri, table: 'a' })).positions;
    await expect(run('SqlQuery', { uri, table: 'a' }, { position })).rejects.toMatchObject({ code: 'cannot_resume' });
  });

  test.each([{ table: 'a' }, { query: 'select * from a where name != :no; -- all', parameters: { no: 'x' } }])(
    'with no key, %j loses and repeats no row that ties, is late, is null or is there twice',
    async (subject) => {
      const at = (fraction) => `'2024-05-01 10:00:00.00000${fraction}'`;
      const db = await open(`create table a (name text, at ${product === 'postgres' ? 'timestamptz' : 'datetime(6)'})`);
      const next = nightly({ uri: db.uri, onlyNewBy: 'at', ...subject });
      expect([...(await next())]).toEqual([]);
      await db.run(`insert into a values ('a', ${at(2)}), ('a', ${at(2)}), ('none', null)`);
      const first = await next();
      expect([...first]).toEqual(['a', 'a', 'none']);
      expect(first.context.warnings).toMatchObject([{ code: 'sql_null_cursor' }]);
      await db.run(`insert into a values ('a', ${at(2)}), ('tie', ${at(2)}), ('late', ${at(1)}), ('new', ${at(3)})`);
      expect([...(await next())]).toEqual(['a', 'late', 'new', 'tie']);
      expect([...(await next())]).toEqual([]);
    },
  );

  test.skipIf(product === 'sqlite')('finds the row of a long transaction, however far it was overtaken', async () => {
    const db = await open('create table a (id int primary key, name text)');
    const add = (from) => db.run(`insert into a values ${valuesOf(16_000, (n) => `${from + n}, 'quick'`)}`);
    const [slow, next] = [await connectTo(db.uri), nightly({ uri: db.uri, table: 'a', onlyNewBy: 'id' })];
    await slow.transaction(async () => {
      await slow.run("insert into a values (1, 'slow')");
      for (const from of [2, 20_000]) {
        await add(from);
        expect(await next()).toHaveLength(16_000);
      }
    });
    expect([...(await next())]).toEqual(['slow']);
    // The first rows have been forgotten by now, or memory would grow with the table.
    await db.run("insert into a values (0, 'beyond the look back')");
    expect([...(await next())]).toEqual([]);
  });

  test('with no key, resumes in the middle of a tie', async () => {
    const { uri } = await open(
      'create table a (n int, day int)',
      `insert into a values ${valuesOf(5200, (n) => `${n % 2000}, 1`)}`,
    );
    const [config, state] = [{ uri, table: 'a', onlyNewBy: 'day' }, new MemoryState()];
    const { text, positions } = await run('SqlQuery', config, { state });
    const rest = await run('SqlQuery', config, { state, position: positions[0] });
    expect([...text.success.slice(0, positions[0].count), ...rest.text.success].sort()).toEqual(
      text.success.toSorted(),
    );
  });

  test('binds the values of each record', async () => {
    const { uri } = await open(
      'create table a (id int, name text)',
      "insert into a values (1, 'O''Neil'), (2, ':name')",
    );
    const query = "select id from a where name = :name or (name = ':name' and id = :id) order by id limit :most";
    const parameters = { name: '/name', id: '/id', most: 5 };
    const input = [{ name: "O'Neil", id: 2 }, { name: "' or ''='" }];
    const { output } = await run('SqlQuery', { uri, query, parameters, onEmpty: 'route' }, { input });
    expect(output).toEqual({ success: [{ id: 1 }, { id: 2 }], empty: [input[1]] });
  });

  test('a query writes nothing, and drops no column', async () => {
    const db = await open('create table a (id int)', 'insert into a values (1)');
    const query = (text) => run('SqlQuery', { uri: db.uri, query: text });
    const deleting =
      product === 'postgres'
        ? 'with b as (delete from a returning id) select * from b'
        : 'with b as (select 1) delete from a';
    await expect(query(deleting)).rejects.toMatchObject({ passing: false });
    await expect(query('select * from a, a b')).rejects.toMatchObject({ code: 'sql_duplicate_column' });
    expect(await db.records('select * from a')).toEqual([{ id: 1 }]);
  });

  test('SqlExecute runs once, or for each record with a refused one failing alone', async () => {
    const db = await open();
    const setUp = 'create table a (id int primary key); create table b (n int); insert into b values (0);';
    expect((await run('SqlExecute', { uri: db.uri, statement: setUp })).output).toEqual({ success: [{ affected: 1 }] });
    const config = {
      uri: db.uri,
      statement: 'update b set n = n + 1; insert into a values (:id)',
      parameters: { id: '/id' },
    };
    const { output, errors, counters } = await run('SqlExecute', config, { input: [{ id: 1 }, { id: 1 }, { id: 2 }] });
    expect(output.success).toEqual([{ id: 1 }, { id: 2 }]);
    expect(errors).toEqual([{ code: 'sql_row_refused', message: expect.stringMatching(/duplicate|unique/i) }]);
    expect(counters).toEqual({ affected: 4 });
    expect(await db.records('select * from b')).toEqual([{ n: 2 }]);
  });

  if (product !== 'postgres') return;

  test('a list is an array or JSON, as the statement needs', async () => {
    const config = {
      uri: await newUri(),
      query: 'select 2 = any(:a) as has, :b::jsonb as b',
      parameters: { a: [1, 2], b: [1] },
    };
    expect((await run('SqlQuery', config)).output.success).toEqual([{ has: true, b: [1] }]);
  });

  test('a table and a query give the same records', async () => {
    const { uri } = await open(
      'create table a (id int primary key, t text, b bytea, j json, l text[], d numeric, at timestamptz, f float8, ok bool, local timestamp, day date, u uuid)',
      `insert into a select n, chr(n) || '\\N"é😀', '\\x5c00', e'{\\n"a": "\\\\n"}', array[chr(n)], 
        (n - 99) * 7.0 ^ (n % 60 - 20), at, (n - 99) * 7 ^ (n % 60 - 20), n > 9, at, at, md5(n::text)::uuid
        from generate_series(1, 200) n, lateral (select to_timestamp((n - 70) * 3e9 + round(n / 7.0, n % 7)) as at) moment`,
      "insert into a (id, t) values (201, null), (202, ''), (203, '\\N'), (204, '\\.')",
      "update a set t = 'é😀', d = 'NaN', f = '-Infinity', at = 'infinity', local = '-infinity' where id = 200",
    );
    const [table, query] = [
      await run('SqlQuery', { uri, table: 'a' }),
      await run('SqlQuery', { uri, query: 'select * from a order by id' }),
    ];
    expect(table.output.success).toHaveLength(204);
    expect(table.output).toEqual(query.output);
  });
}
