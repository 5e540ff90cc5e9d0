import { join } from 'node:path';
import Database from 'libsql';
import type { Engine } from './engine.ts';

/** Runs one statement on a SQLite file among the flows, and answers with its rows. */
export function inSqlite(engine: Engine, file: string, sql: string): unknown[] {
  const database = new Database(join(engine.flows, file));
  try {
    database.exec('pragma busy_timeout = 20000');
    if (/^select/i.test(sql)) return database.prepare(sql).raw().all();
    database.exec(sql);
    return [];
  } finally {
    database.close();
  }
}
