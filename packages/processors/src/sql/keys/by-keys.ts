// Reads and deletes the rows of many keys at once.
import type { Value, ValueObject } from '@millrace/records';
import type { Key, KeyId } from '@millrace/sdk/kit/keys/keys';
import type { Database } from '../database.ts';
import type { Cell, Dialect, Table, TableColumn } from '../dialect.ts';
import { cellValue } from '../values/from-cell.ts';
import { toCell } from '../values/to-cell.ts';
import { keyIdIn, looseId, mayBeCollated } from './columns.ts';

/** SQLite allows conditions 1,000 levels deep, and each `or` is a level. */
const KEYS_AT_ONCE = { ofOneColumn: 2000, ofSeveral: 250 };

export interface KeyedTable {
  table: Table;
  key: TableColumn[];
}

function parameter({ kind, scale = 0, isBits }: TableColumn, number: number, dialect: Dialect): string {
  if (dialect.name === 'postgres') return `$${number}${kind === 'integer' ? '::bigint' : ''}`;
  // MySQL would compare a number with the text of a parameter as a float.
  const isExact = dialect.name === 'mysql' && !isBits && (kind === 'integer' || kind === 'decimal');
  return isExact ? `cast(? as decimal(65,${scale}))` : '?';
}

export function* conditionsFor(
  columns: TableColumn[],
  keys: Key[],
  dialect: Dialect,
): Iterable<[sql: string, cells: Cell[]]> {
  const most = columns.length === 1 ? KEYS_AT_ONCE.ofOneColumn : KEYS_AT_ONCE.ofSeveral;
  const names = columns.map(({ name }) => dialect.quote(name));
  for (let start = 0; start < keys.length; start += most) {
    const cells: Cell[] = [];
    const rows = keys
      .slice(start, start + most)
      .map((key) =>
        columns.map((column, at) => parameter(column, cells.push(toCell(key[at], column, dialect)), dialect)),
      );
    const each = (row: string[]): string => `(${row.map((value, at) => `${names[at]} = ${value}`).join(' and ')})`;
    yield [columns.length === 1 ? `${names[0]} in (${rows.join(', ')})` : rows.map(each).join(' or '), cells];
  }
}

export function keyOfRow(columns: TableColumn[], row: ValueObject): Key {
  return columns.map(({ name }) => row.get(name) as Value);
}

/** For each key in its place, its rows in the order of the primary key. They have the key's columns and the `wanted` ones. */
export async function findRows(
  database: Database,
  { table, key }: KeyedTable,
  keys: Key[],
  wanted: TableColumn[],
  { lock = false } = {},
): Promise<ValueObject[][]> {
  const { dialect } = database;
  const columns = [...new Set([...wanted, ...key])];
  const list = columns.map(({ name }) => dialect.quote(name)).join(', ');
  const order = table.primaryKey.length > 0 ? ` order by ${table.primaryKey.map(dialect.quote).join(', ')}` : '';
  const locking = lock && dialect.name !== 'sqlite' ? ' for update' : '';
  const select = async (some: Key[]): Promise<ValueObject[]> => {
    const found: ValueObject[] = [];
    for (const [condition, cells] of conditionsFor(key, some, dialect)) {
      const { rows } = await database.query(
        `select ${list} from ${table.name} where ${condition}${order}${locking}`,
        cells,
      );
      for (const row of rows)
        found.push(new Map(columns.map((column, at) => [column.name, cellValue(row[at] ?? null, column, dialect)])));
    }
    return found;
  };

  const ids = keys.map((it) => keyIdIn(key, it, dialect));
  const distinct = new Map(ids.map((id, at) => [id, keys[at] as Key]));
  const byId = new Map<KeyId, ValueObject[]>();
  for (const row of await select([...distinct.values()])) {
    const id = keyIdIn(key, keyOfRow(key, row), dialect);
    if (!byId.get(id)?.push(row)) byId.set(id, [row]);
  }
  // Only the server knows whether "rose" is "Rose", so a key that nearly matches a row is asked for by itself.
  const near = new Set(mayBeCollated(key, dialect) ? Array.from(byId.keys(), looseId) : []);
  for (const [id, it] of near.size > 0 ? distinct : [])
    if (!byId.has(id) && near.has(looseId(id))) byId.set(id, await select([it]));
  return ids.map((id) => byId.get(id) ?? []);
}

/** Answers how many rows it deleted. */
export async function deleteRows(database: Database, { table, key }: KeyedTable, keys: Key[]): Promise<number> {
  let deleted = 0;
  for (const [condition, cells] of conditionsFor(key, keys, database.dialect))
    deleted += (await database.query(`delete from ${table.name} where ${condition}`, cells)).affected;
  return deleted;
}
