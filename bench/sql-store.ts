import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { openDatabase } from '../packages/processors/src/sql/database.ts';
import { type SqlServer, startMariaDb, startMySql, startPostgres } from '../test-support/sql-servers.ts';
import { measure } from './measure.ts';
import { dice, writeTexts } from './orders.ts';
import { chain, comparison, comparisonTable, inNewFolder, race, runFlow } from './race.ts';
import type { Job } from './throughput.ts';

const SCRIPT = fileURLToPath(new URL('peers/sql-store.js', import.meta.url));
const SERVERS: [string, (() => Promise<SqlServer>)?][] = [
  ['PostgreSQL', startPostgres],
  ['MySQL', startMySql],
  ['MariaDB', startMariaDb],
  ['SQLite'],
];

/** Made-up rows of about 180 bytes. */
function* customers(count: number): Iterable<string> {
  const roll = dice(31);
  for (let id = 1; id <= count; id++) {
    const seen = new Date(Date.UTC(2026, 0, 1) + roll(3e7) * 1000).toISOString().slice(0, 19);
    const contact = {
      name: `Customer ${roll(1e6)}`,
      email: `user${id}@example.org`,
      country: ['BE', 'PT', 'NO'][roll(3)],
    };
    yield `${JSON.stringify({ id, ...contact, visits: roll(500), balance: roll(1e6) / 100, seen, note: `Prefers route ${roll(1e4)} by day` })}\n`;
  }
}

async function compare(name: string, uri: string, job: Job, folder: string, input: string): Promise<string[][]> {
  const database = await openDatabase({ uri }, { resolvePath: path.resolve, signal: new AbortController().signal });
  const create = async (): Promise<void> => {
    await database.query('drop table if exists customers');
    await database.query(`create table customers (id ${database.dialect.columnType('integer')} primary key, name text, email text,
      country text, visits int, balance decimal(12,2), seen ${database.dialect.columnType('timestamp')}, note text)`);
  };
  const totals = 'select count(*), sum(visits), sum(round(balance * 100)), sum(length(note)), max(seen) from customers';
  const fingerprint = async (): Promise<string> => String((await database.query(totals)).rows);
  const flow = chain([
    { type: 'ReadFile', config: { path: input } },
    { type: 'SqlStore', config: { uri, table: 'customers', key: ['id'] } },
  ]);
  const contenders = [() => measure([SCRIPT, input, uri], folder), () => runFlow(folder, flow)];
  const rows: string[][] = [];
  try {
    for (const [title, reset] of [
      ['empty table', create],
      ['unchanged', () => {}],
    ] as const)
      rows.push(comparison([`${name}, ${title}`], await race(name, job.repeat, contenders, { reset, fingerprint })));
    return rows;
  } finally {
    await database.close();
  }
}

/** Times SqlStore and a script by turns, into an empty table and then again. */
export function sqlStore(job: Job): Promise<string> {
  return inNewFolder(job.folder, async (folder) => {
    const input = path.join(folder, 'customers.jsonl');
    writeTexts(input, customers(job.count));
    const rows: string[][] = [];
    for (const [name, start] of SERVERS.filter(([it]) => job.isWanted(it))) {
      const server = await start?.();
      const uri = (await server?.newDatabase()) ?? `sqlite:${path.join(folder, 'shop.db')}`;
      rows.push(...(await compare(name, uri, job, folder, input).finally(() => server?.stop())));
    }
    return comparisonTable(['Storing by key'], rows);
  });
}
