import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { openDatabase } from '../packages/processors/src/sql/database.ts';
import { startMariaDb, startMySql, startPostgres } from '../test-support/sql-servers.ts';
import { measure } from './measure.ts';
import type { Plain } from './orders.ts';
import {
  chain,
  comparison,
  comparisonTable,
  fileOutcome,
  fingerprintOfFile,
  inNewFolder,
  OUTPUT,
  race,
  runFlow,
} from './race.ts';
import type { Job } from './throughput.ts';

const SCRIPT = fileURLToPath(new URL('peers/sql-export.js', import.meta.url));
const START = Date.UTC(2025, 0, 1);
const ROWS_AT_ONCE = 5000;

const SERVERS = { PostgreSQL: startPostgres, MySQL: startMySql, MariaDB: startMariaDb, SQLite: undefined };

async function fill(uri: string, count: number): Promise<void> {
  const database = await openDatabase({ uri }, { resolvePath: path.resolve, signal: new AbortController().signal });
  const isMySql = database.dialect.name === 'mysql';
  await database.query(`create table exported (id integer primary key, customer text, email text, status text,
    units integer, total decimal(10,2), placed ${isMySql ? 'timestamp' : 'timestamptz'}, note text)`);
  const row = (id: number): string => {
    const placed = new Date(START + id * 1000).toISOString().slice(0, isMySql ? 19 : undefined);
    const who = `'Customer ${id % 9973}', 'buyer${id % 9973}@example.org'`;
    return `(${id}, ${who}, 'shipped', ${id % 9}, ${(id % 50_000) / 100}, '${placed}', 'Leave at door ${id % 97}')`;
  };
  for (let first = 0; first < count; first += ROWS_AT_ONCE) {
    const rows = Array.from({ length: Math.min(ROWS_AT_ONCE, count - first) }, (_, at) => row(first + at));
    await database.query(`insert into exported values ${rows}`);
  }
  if (database.dialect.name === 'postgres') await database.query('vacuum analyze exported');
  await database.close();
}

/** The script writes decimals and dates without their types. */
function untyped(record: Plain): Plain {
  const bare = (value: unknown): unknown => (value instanceof Object ? Object.values(value)[0] : value);
  return { ...record, total: Number(bare(record.total)), placed: bare(record.placed) } as Plain;
}

/** Times a table to JSON Lines, by turns with a script, and checks that their outputs agree. */
export function sqlExport({ count, repeat, isWanted, ...job }: Job): Promise<string> {
  return inNewFolder(job.folder, async (folder) => {
    const [rows, output]: [string[][], string] = [[], path.join(folder, OUTPUT)];
    for (const [name, start] of Object.entries(SERVERS).filter(([name]) => isWanted(name))) {
      const server = await start?.();
      try {
        const uri = server?.uri ?? `sqlite:${path.join(folder, 'bench.db')}`;
        await fill(uri, count);
        const flow = chain([
          { type: 'SqlQuery', config: { uri, table: 'exported' } },
          { type: 'WriteFile', config: { path: OUTPUT } },
        ]);
        const contenders = [() => measure([SCRIPT, uri, OUTPUT], folder), () => runFlow(folder, flow)];
        const outcome = fileOutcome(output, () => fingerprintOfFile(output, untyped));
        rows.push(comparison([name], await race(name, repeat, contenders, outcome)));
      } finally {
        await server?.stop();
      }
    }
    return comparisonTable(['Table to JSON Lines'], rows);
  });
}
