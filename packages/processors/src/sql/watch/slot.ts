import { Fault } from '@millrace/sdk';
import type { Database } from '../database.ts';
import type { Table } from '../dialect.ts';

/** Every slot of ours has a name like this, and a publication of the same name. */
const SLOT_NAME = /^millrace_[a-z\d_]+$/;
/** Under this key, the processor's state has the name of its slot. */
export const SLOT_KEY = 'slot';
export const START_OVER =
  'Start over, with --fresh on the command line, to read the table again. That removes no rows from a copy, so empty the copy first.';

export interface Slot {
  name: string;
  isActive: boolean;
  /** The server has dropped log that it needed. */
  isLost: boolean;
  /** The log that has not been confirmed. */
  lagBytes: number;
  /** The log that the server keeps for it. */
  keptBytes: number;
}

const SLOTS = `select slot_name, active, wal_status, pg_current_wal_lsn() - confirmed_flush_lsn, pg_current_wal_lsn() - restart_lsn
  from pg_replication_slots where database = current_database() and slot_name ~ $1 order by 1`;

export async function slotsOf(database: Database): Promise<Slot[]> {
  return (await database.query(SLOTS, [SLOT_NAME.source])).rows.map(([name, active, status, lag, kept]) => ({
    name: String(name),
    isActive: active === 't',
    isLost: status === 'lost',
    lagBytes: Number(lag),
    keptBytes: Number(kept),
  }));
}

/** The server refuses while the slot is in use, which is a temporary Fault. */
export async function dropSlot(database: Database, name: string): Promise<void> {
  await database.query('select pg_drop_replication_slot(slot_name) from pg_replication_slots where slot_name = $1', [
    name,
  ]);
  await database.query(`drop publication if exists ${database.dialect.quote(name)}`);
}

/** The table and those that inherit from it, each with its replica identity and the columns of that. */
const IDENTITIES = `with recursive family(id) as (select $1::regclass::oid union select inhrelid from pg_inherits join family on inhparent = id)
  select id::regclass, relkind, relpersistence, relreplident,
    (select json_agg(attname) from pg_index join pg_attribute on attrelid = indrelid and attnum = any(indkey)
      where indrelid = id and indimmediate and case relreplident when 'i' then indisreplident else indisprimary end),
    exists (select from pg_attribute where attrelid = id and attgenerated = 'v')
  from family join pg_class on oid = id`;

/** Once a table with no replica identity is published, its updates and deletes fail. So this comes before all else. */
export async function checkFollowable(database: Database, table: Table): Promise<void> {
  const [[level] = []] = (await database.query('show wal_level')).rows;
  if (level !== 'logical') {
    const advice = 'Run ALTER SYSTEM SET wal_level = logical, and restart the server.';
    throw new Fault(
      'sql_wal_level',
      `${database.address.label} has wal_level = ${level}, so its log lacks the rows. ${advice}`,
    );
  }
  for (const [name, kind, persistence, identity, key, hasVirtual] of (await database.query(IDENTITIES, [table.name]))
    .rows) {
    if ((kind !== 'r' && kind !== 'p') || persistence !== 'p') {
      throw new Fault(
        'sql_not_logged',
        `${name} is a view or an unlogged table, so the log lacks its changes. Use SqlQuery.`,
      );
    }
    const refuse = (why: string): Fault => new Fault('sql_replica_identity', `${name} cannot be followed: ${why}.`);
    const columns: string[] = JSON.parse(String(key)) ?? [];
    if (table.primaryKey.length === 0 || (columns.length === 0 && identity === 'd')) {
      throw refuse(
        'it has no replica identity that tells which row has changed. Give it a primary key that is not deferrable',
      );
    }
    const lacksKey = identity === 'n' || (identity === 'i' && table.primaryKey.some((it) => !columns.includes(it)));
    if (lacksKey || (identity === 'f' && hasVirtual === 't')) {
      const why = lacksKey ? 'lacks its primary key' : 'has a virtual column, which the log cannot hold';
      throw refuse(`its replica identity ${why}. Run ALTER TABLE ${name} REPLICA IDENTITY DEFAULT`);
    }
  }
}

/** Answers with the position from which the slot has every change. */
export async function createSlot(database: Database, name: string, table: Table): Promise<string> {
  await dropSlot(database, name);
  const [[version] = []] = (await database.query('show server_version_num')).rows;
  const generated = Number(version) >= 180_000 ? ', publish_generated_columns = stored' : '';
  // Decoding fails on changes from before the publication, so that comes first.
  await database.query(
    `create publication ${name} for table ${table.name} with (publish_via_partition_root = true${generated})`,
  );
  try {
    const { rows } = await database.query("select lsn from pg_create_logical_replication_slot($1, 'pgoutput')", [name]);
    return String(rows[0]?.[0]);
  } catch (error) {
    await dropSlot(database, name).catch(() => {});
    throw error;
  }
}

const PUBLISHED = `select pg_current_wal_lsn() >= $3::pg_lsn, exists (select from pg_publication p
  join pg_publication_rel on prpubid = p.oid where pubname = $1 and prrelid = to_regclass($2))`;

/** Throws if the slot can no longer give every change after `position`. Its stream would just stay silent about most of this. */
export async function checkSlot(database: Database, name: string, table: Table, position: string): Promise<Slot> {
  const slot = (await slotsOf(database)).find((it) => it.name === name);
  const [[hasReached, isPublished] = []] = (await database.query(PUBLISHED, [name, table.name, position])).rows;
  const lost = (why: string): Fault =>
    new Fault('sql_slot_lost', `Changes to ${table.name} were missed: ${why}. ${START_OVER}`);
  if (!slot) throw lost(`the replication slot ${name} is gone`);
  if (slot.isLost) throw lost(`the replication slot ${name} fell further behind than max_slot_wal_keep_size allows`);
  if (hasReached !== 't') throw lost('the database was restored to an earlier time');
  if (isPublished !== 't') throw lost(`the table was dropped or renamed, or the publication ${name} was changed`);
  return slot;
}
