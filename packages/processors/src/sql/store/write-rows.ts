// Each of these runs inside a transaction.
import type { Database } from '../database.ts';
import type { Step, TableColumn } from '../dialect.ts';
import type { KeyedTable } from '../keys/by-keys.ts';
import { shortcutFor } from '../values/plain-cells.ts';
import { linesOf, type Row } from './rows.ts';
import { insertion, stagedStatements } from './statements.ts';

/** Most statements then have the same text, which is prepared once. */
const ROWS_AT_ONCE = 1000;
/** Well below the smallest packet that MySQL is usually set to take. */
const BYTES_AT_ONCE = 2 ** 20;
/** For thousands of keys, PostgreSQL's planner tends to read the whole table. */
const USE_THE_INDEX = ['enable_hashjoin', 'enable_mergejoin', 'jit'].map((name) => `set local ${name} = off`);

export interface Counts {
  inserted: number;
  updated: number;
}

export function hasUniqueKey({ table, key }: KeyedTable): boolean {
  return table.uniqueKeys.some(
    (names) => names.length > 0 && names.every((name) => key.some((it) => it.name === name)),
  );
}

/** `target` is quoted. The statements `before` and `after` are sent along, so the server need not wait for them. */
export async function insertRows(
  database: Database,
  target: string,
  columns: TableColumn[],
  rows: Row[],
  { before = [], after = [] }: { before?: string[]; after?: string[] } = {},
): Promise<void> {
  const { dialect } = database;
  const isCopied = dialect.name === 'postgres';
  const mostRows = isCopied ? Infinity : Math.min(ROWS_AT_ONCE, Math.floor(dialect.maxParameters / columns.length));
  const mostBytes = isCopied ? Infinity : BYTES_AT_ONCE;
  const steps = before.map((sql): Step => [sql]);
  for (let at = 0; at < rows.length; ) {
    const first = at;
    for (let size = 0; at < rows.length && at - first < mostRows && size < mostBytes; at++)
      size += (rows[at] as Row).end - (rows[at] as Row).start;
    steps.push([insertion(target, columns, at - first, dialect), linesOf(rows.slice(first, at))]);
  }
  for (const sql of after) steps.push([sql]);
  const contents = columns.map((column) => shortcutFor(column, dialect.name).content);
  await database.use((session) => session.runAll(steps, contents));
}

/** For a view, or a table with row security, which rule out COPY. */
export async function insertByStage(
  database: Database,
  target: KeyedTable,
  columns: TableColumn[],
  rows: Row[],
): Promise<void> {
  const sql = stagedStatements(target, columns, database.dialect);
  await insertRows(database, sql.stage, sql.columns, rows, { before: sql.create, after: [sql.insertAll] });
}

/** Inserts the new rows and updates those that differ. No two have the same key. */
export async function upsertRows(
  database: Database,
  target: KeyedTable,
  columns: TableColumn[],
  rows: Row[],
): Promise<Counts> {
  const sql = stagedStatements(target, columns, database.dialect);
  const before = [...sql.create];
  if (database.dialect.name === 'postgres') {
    if (hasUniqueKey(target)) before.push(...USE_THE_INDEX);
    // No index refuses a second row for a key, so the stores of this table take turns.
    else await database.query('select pg_advisory_xact_lock(hashtext($1))', [`millrace ${target.table.name}`]);
  }
  await insertRows(database, sql.stage, sql.columns, rows, { before, after: sql.compare });
  const [inserted = 0, updated = 0] = (await database.query(sql.count)).rows[0]?.map(Number) ?? [];
  if (updated > 0 && sql.update) await database.query(sql.update);
  // Another writer may have added some of the keys since they were counted.
  if (inserted > 0 && (await database.query(sql.insertNew)).affected < inserted && sql.update)
    await database.query(sql.update);
  return { inserted, updated };
}
