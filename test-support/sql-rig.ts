import path from 'node:path';
import { beforeEach, onTestFinished } from 'vitest';
import { openDatabase } from '../packages/processors/src/sql/database.ts';
import { rowSpeller } from '../packages/processors/src/sql/values/from-cell.ts';
import { scratchFolder } from './scratch-folder.ts';

export const newSqliteUri = async (): Promise<string> => `sqlite:${path.join(await scratchFolder(), 'test.db')}`;

/** A connection that is closed when the test ends. `run` takes statements one after another. */
export async function connectTo(uri: string, options: { readOnly?: boolean } = {}) {
  const database = await openDatabase(
    { uri },
    { resolvePath: path.resolve, signal: new AbortController().signal },
    options,
  );
  onTestFinished(() => database.close());
  const run = async (...statements: string[]): Promise<void> => {
    for (const sql of statements) await database.query(sql);
  };
  const records = async (sql: string): Promise<unknown[]> => {
    const { columns, rows } = await database.query(sql);
    return rows.map(rowSpeller(columns, database.dialect)).map((text) => JSON.parse(text));
  };
  return Object.assign(database, { uri, run, records });
}

/** The `table` of the kit's contracts, made anew for each test of the current suite. */
export function useItemsTable(newUri: () => Promise<string>) {
  let db: Awaited<ReturnType<typeof connectTo>>;
  beforeEach(async () => {
    db = await connectTo(await newUri());
    await db.run('create table items (id integer primary key, name text, qty integer)');
  });
  return {
    config: () => ({ uri: db.uri, table: 'items' }),
    rows: () => db.records('select * from items order by id'),
    remove: (id: number) => db.run(`delete from items where id = ${id}`),
    async put(rows: { id: number; name: string; qty: number }[]): Promise<void> {
      const values = rows.map(({ id, name, qty }) => `(${id}, '${name}', ${qty})`);
      const upsert = `insert into items values ${values} on conflict (id) do update set name = excluded.name, qty = excluded.qty`;
      if (rows.length > 0) await db.run(db.dialect.name === 'mysql' ? `replace into items values ${values}` : upsert);
    },
  };
}
