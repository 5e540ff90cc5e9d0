import { Fault } from '@millrace/sdk';
import type { Database } from '../database.ts';
import { type Cell, sizeOfRow, type TableColumn } from '../dialect.ts';
import type { KeyedTable } from '../keys/by-keys.ts';
import { insertion, namesOf, upsertByStage, upsertOfArrays } from './statements.ts';

/** Most statements then have the same text, which is prepared once. */
const ROWS_AT_ONCE = 1000;
/** Well below the smallest packet that MySQL is usually set to take. */
const BYTES_AT_ONCE = 2 ** 20;
const COPY_ESCAPES: Record<string, string> = { '\\': '\\\\', '\t': '\\t', '\n': '\\n', '\r': '\\r' };

export interface Counts {
  inserted: number;
  updated: number;
}

export function hasUniqueKey({ table, key }: KeyedTable): boolean {
  return table.uniqueKeys.some(
    (names) => names.length > 0 && names.every((name) => key.some((it) => it.name === name)),
  );
}

function copyText(rows: Cell[][]): string {
  let text = '';
  for (const row of rows) {
    for (let at = 0; at < row.length; at++) {
      const cell = row[at] as string | null;
      text +=
        cell === null
          ? '\\N'
          : /[\\\t\n\r]/.test(cell)
            ? cell.replace(/[\\\t\n\r]/g, (it) => COPY_ESCAPES[it] as string)
            : cell;
      text += at + 1 < row.length ? '\t' : '\n';
    }
  }
  return text;
}

function arrayText(rows: Cell[][], at: number): string {
  const items = rows.map((row) => {
    const cell = row[at] as string | null;
    return cell === null ? 'NULL' : `"${/["\\]/.test(cell) ? cell.replace(/["\\]/g, '\\$&') : cell}"`;
  });
  return `{${items.join()}}`;
}

/** `target` is quoted. With `mayCopy`, PostgreSQL gets them by COPY, which views and row security rule out. */
export async function insertRows(
  database: Database,
  target: string,
  columns: TableColumn[],
  rows: Cell[][],
  mayCopy = false,
): Promise<void> {
  const { dialect } = database;
  if (mayCopy && dialect.name === 'postgres') {
    await database.copyIn(`copy ${target} (${namesOf(columns, dialect)}) from stdin`, copyText(rows));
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

async function upsertInPostgres(
  database: Database,
  target: KeyedTable,
  columns: TableColumn[],
  rows: Cell[][],
): Promise<Counts> {
  // For thousands of keys the planner tends to read the whole table. With no index, writers take turns instead.
  if (hasUniqueKey(target))
    await database.query(
      "select set_config('enable_hashjoin', 'off', true), set_config('enable_mergejoin', 'off', true), set_config('jit', 'off', true)",
    );
  else await database.query('select pg_advisory_xact_lock(hashtext($1))', [`millrace ${target.table.name}`]);
  const arrays = columns.map((_, at) => arrayText(rows, at));
  const [inserted, updated] =
    (await database.query(upsertOfArrays(target, columns, database.dialect), arrays)).rows[0] ?? [];
  return { inserted: Number(inserted), updated: Number(updated) };
}

/** Inside a transaction: inserts the new rows and updates those that differ. No two have the same key. */
export async function upsertRows(
  database: Database,
  target: KeyedTable,
  columns: TableColumn[],
  rows: Cell[][],
): Promise<Counts> {
  if (database.dialect.name === 'postgres') return upsertInPostgres(database, target, columns, rows);
  const sql = upsertByStage(target, columns, database.dialect);
  await database.query(sql.drop);
  await database.query(sql.create);
  await insertRows(database, sql.stage, sql.columns, rows);
  const [inserted = 0, updated = 0] = (await database.query(sql.count)).rows[0]?.map(Number) ?? [];
  if (updated > 0) await database.query(sql.update);
  // SQLite counts no row that a view's trigger takes, and has one writer at a time.
  if (inserted > 0 && (await database.query(sql.insert)).affected < inserted && database.dialect.name === 'mysql') {
    throw new Fault('write_conflict', `Another program is adding the same keys to ${target.table.name}.`, {
      passing: true,
    });
  }
  return { inserted, updated };
}
