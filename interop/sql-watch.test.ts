import { builtIn } from '@millrace/processors';
import { TestContext } from '@millrace/processors/testing';
import { decodeChunk } from '@millrace/sdk';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { dropSlot, slotsOf } from '../packages/processors/src/sql/watch/slot.ts';
import { changesContract } from '../test-support/kit-contracts.ts';
import { connectTo, useItemsTable } from '../test-support/sql-rig.ts';
import { type SqlServer, startPostgres } from '../test-support/sql-servers.ts';

const source = builtIn.processors.get('SqlWatch');
const LARGE = "(select string_agg(md5(n::text), '') from generate_series(1, 500) n)";
const PATIENTLY = { timeout: 20_000 };

let server: SqlServer;
beforeAll(async () => {
  server = await startPostgres();
});
afterAll(() => server?.stop());

/** Reads in the background until `stop`. With `isCommitting` off, no chunk is ever committed. */
function watch(uri, { position = undefined, isCommitting = true, ...settings } = {}) {
  const abort = new AbortController();
  const context = new TestContext({ position, signal: abort.signal });
  const config = source.config.parse({ uri, table: 'a', ...settings });
  const [changes, positions] = [[], []];
  const ended = (async () => {
    for await (const { onCommitted, ...chunk } of source.read(config, context)) {
      const { records } = await decodeChunk(source, chunk, config);
      for (const [at, text] of records.texts().entries())
        changes.push([records.attribute(at, 'change'), JSON.parse(text)]);
      positions.push({ count: changes.length, position: JSON.parse(JSON.stringify(chunk.position)) });
      if (isCommitting) onCommitted?.();
    }
  })().catch((error) => error);
  const stop = async () => {
    abort.abort();
    await ended;
    return positions.at(-1)?.position;
  };
  onTestFinished(stop);
  const reach = (count) => expect.poll(() => changes.length, PATIENTLY).toBe(count);
  return { changes, positions, context, ended, stop, reach };
}

async function open(...statements) {
  const db = await connectTo(await server.newDatabase());
  await db.run(...statements);
  const released = () => expect.poll(async () => (await slotsOf(db))[0].isActive, PATIENTLY).toBe(false);
  /** A position behind the snapshot, whose slot nothing reads. */
  const begin = async () => {
    const first = watch(db.uri);
    await expect.poll(() => first.positions.at(-1)?.position.snapshot, PATIENTLY).toBe(true);
    const position = await first.stop();
    await released();
    return position;
  };
  return Object.assign(db, { begin, released });
}
const PLAIN = 'create table a (id int primary key, n int)';

describe('a table', () =>
  changesContract(
    'SqlWatch',
    useItemsTable(() => server.newDatabase()),
  ));

test.each(['default', 'full'])(
  'with replica identity %s, keeps a large column and splits a change of key',
  async (identity) => {
    const db = await open(
      'create table a (id int primary key, n numeric(4,2), body text, twice int generated always as (id * 2) stored)',
      `alter table a replica identity ${identity}`,
      `insert into a values (1, 1, ${LARGE})`,
    );
    const [row] = await db.records('select * from a');
    const { changes, reach } = watch(db.uri);
    await reach(1);
    await db.run('update a set n = null');
    await reach(2);
    await db.run('update a set id = 2');
    await reach(4);
    await db.run('delete from a');
    await reach(5);
    expect(changes).toEqual([
      ['new', row],
      ['updated', { ...row, n: null }],
      ['removed', { id: 1 }],
      ['new', { ...row, id: 2, n: null, twice: 4 }],
      ['removed', { id: 2 }],
    ]);
  },
);

test('resumes inside a large transaction, also after the server has crashed', async () => {
  const db = await open(PLAIN);
  const position = await db.begin();
  await db.run('insert into a select n, n from generate_series(1, 3000) n');
  const first = watch(db.uri, { position, isCommitting: false });
  await first.reach(3000);
  await server.kill();
  expect(await first.ended).toMatchObject({ code: 'sql_unreachable', passing: true });
  await server.start();
  const middle = first.positions.find(({ count }) => count > 0);
  const second = watch(db.uri, { position: middle.position });
  await second.reach(3000 - middle.count);
  expect(second.changes).toEqual(first.changes.slice(middle.count));
});

test('the slot advances while the table is idle, but never past what is not committed', async () => {
  const db = await open(PLAIN, 'create table other (n int)');
  const { reach } = watch(db.uri, { position: await db.begin(), isCommitting: false });
  const write = async (table) => {
    await db.run(`insert into ${table} values (1)`);
    return (await db.query('select pg_current_wal_lsn()')).rows[0][0];
  };
  const has = async (column, lsn) => {
    const sql = `select ${column} >= $1 from pg_replication_slots left join pg_stat_replication on pid = active_pid where database = current_database()`;
    return (await db.query(sql, [lsn])).rows[0][0] === 't';
  };
  const idle = await write('other');
  await expect.poll(() => has('confirmed_flush_lsn', idle), PATIENTLY).toBe(true);
  const changed = await write('a');
  await reach(1);
  const [[now]] = (await db.query("select now() + '1.5 s'")).rows;
  await expect.poll(() => has('reply_time', now), PATIENTLY).toBe(true);
  expect(await has('confirmed_flush_lsn', changed)).toBe(false);
});

test('tells of a new column, and stops at a truncation unless told to go on', async () => {
  const db = await open(PLAIN);
  const position = await db.begin();
  await db.run(
    'alter table a add b bool default true',
    'insert into a values (1, 1)',
    'truncate a',
    'insert into a values (2, 2)',
  );
  const first = watch(db.uri, { position });
  expect(await first.ended).toMatchObject({ code: 'sql_truncated', passing: false });
  expect(first.changes).toEqual([['new', { id: 1, n: 1, b: true }]]);
  expect(first.context.warnings).toMatchObject([{ code: 'sql_new_column' }]);
  await db.released();
  const second = watch(db.uri, { position: await first.stop(), onTruncate: 'continue' });
  await second.reach(1);
  expect(second.changes).toEqual([['new', { id: 2, n: 2, b: true }]]);
});

test('follows a partitioned table', async () => {
  const db = await open(
    `${PLAIN} partition by range (id)`,
    'create table a1 partition of a for values from (0) to (9)',
    'create table a2 partition of a default',
  );
  const { changes, reach } = watch(db.uri, { position: await db.begin() });
  await db.run('insert into a values (1, 1)', 'update a set id = 10');
  await reach(3);
  expect(changes.slice(1)).toEqual([
    ['removed', { id: 1 }],
    ['new', { id: 10, n: 1 }],
  ]);
});

test.each([
  ['the slot is gone', (db, { slot }) => dropSlot(db, slot)],
  ['the table was made anew', (db) => db.run('drop table a', PLAIN)],
])('stops when %s', async (_, harm) => {
  const db = await open(PLAIN);
  const position = await db.begin();
  await harm(db, position);
  expect(await watch(db.uri, { position }).ended).toMatchObject({ code: 'sql_slot_lost', passing: false });
});

test.each([
  ['sql_replica_identity', ['create table a (id int)']],
  ['sql_replica_identity', [PLAIN, 'alter table a replica identity nothing']],
  ['sql_not_logged', ['create view a as select 1']],
])('refuses with %s before it publishes anything', async (code, statements) => {
  const db = await open(...statements);
  expect(await watch(db.uri).ended).toMatchObject({ code });
  expect(await db.records('select * from pg_publication')).toEqual([]);
});

test('says how to set wal_level', async () => {
  const plain = await startPostgres({ wal_level: 'replica' });
  onTestFinished(() => plain.stop());
  await (await connectTo(plain.uri)).run(PLAIN);
  expect(await watch(plain.uri).ended).toMatchObject({ code: 'sql_wal_level' });
});
