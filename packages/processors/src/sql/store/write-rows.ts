// Each of these runs inside a transaction.
import type { Database } from '../database.ts';
import { type Cell, sizeOfRow, type TableColumn } from '../dialect.ts';
import type { KeyedTable } from '../keys/by-keys.ts';
import type { Cells } from './rows.ts';
import { insertion, stagedStatements } from './statements.ts';

/** Most statements then have the same text, which is prepared once. */
const ROWS_AT_ONCE = 1000;
/** Well below the smallest packet that MySQL is usually set to take. */
const BYTES_AT_ONCE = 2 ** 20;
/** For thousands of keys, PostgreSQL's planner tends to read the whole table. */
const USE_THE_INDEX = `select ${['enable_hashjoin', 'enable_mergejoin', 'jit'].map((name) => `set_config('${name}', 'off', true)`)}`;

export interface Counts {
  inserted: number;
  updated: number;
}

export function hasUniqueKey({ table, key }: KeyedTable): boolean {
  return table.uniqueKeys.some(
    (names) => names.length > 0 && names.every((name) => key.some((it) => it.name === name)),
  );
}

/** `target` is quoted. */
export async function insertRows(
  database: Database,
  target: string,
  columns: TableColumn[],
  rows: Cells[],
): Promise<void> {
  const { dialect } = database;
  if (dialect.name === 'postgres') {
    await database.copyIn(insertion(target, columns, rows.length, dialect), `${rows.join('\n')}\n`);
    return;
  }
  const most = Math.min(ROWS_AT_ONCE, Math.floor(dialect.maxParameters / columns.length));
  for (let at = 0; at < rows.length; ) {
    const cells: Cell[] = [];
    let [count, size] = [0, 0];
    for (; at < rows.length && count < most && size < BYTES_AT_ONCE; at++, count++) {
      size += sizeOfRow(rows[at] as Cell[]);
      for (const cell of rows[at] as Cell[]) cells.push(cell);
    }
    await database.query(insertion(target, columns, count, dialect), cells);
  }
}

export async function stageRows(
  database: Database,
  target: KeyedTable,
  columns: TableColumn[],
  rows: Cells[],
): Promise<ReturnType<typeof stagedStatements>> {
  const sql = stagedStatements(target, columns, database.dialect);
  await database.query(sql.drop);
  await database.query(sql.create);
  await insertRows(database, sql.stage, sql.columns, rows);
  return sql;
}

/** Inserts the new rows and updates those that differ. No two have the same key. */
export async function upsertRows(
  database: Database,
  target: KeyedTable,
  columns: TableColumn[],
  rows: Cells[],
): Promise<Counts> {
  const sql = await stageRows(database, target, columns, rows);
  if (database.dialect.name === 'postgres') {
    if (hasUniqueKey(target)) await database.query(USE_THE_INDEX);
    // No index refuses a second row for a key, so the stores of this table take turns.
    else await database.query('select pg_advisory_xact_lock(hashtext($1))', [`millrace ${target.table.name}`]);
  }
  const [inserted = 0, updated = 0] = (await database.query(sql.count)).rows[0]?.map(Number) ?? [];
  if (updated > 0 && sql.update) await database.query(sql.update);
  // Another writer may have added some of the keys since they were counted.
  if (inserted > 0 && (await database.query(sql.insertNew)).affected < inserted && sql.update)
    await database.query(sql.update);
  return { inserted, updated };
}
