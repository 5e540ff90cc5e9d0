import path from 'node:path';
import { onTestFinished } from 'vitest';
import { openDatabase } from '../packages/processors/src/sql/database.ts';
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
  return Object.assign(database, { uri, run });
}
