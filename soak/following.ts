import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { openDatabase } from '../packages/processors/src/sql/database.ts';
import { startPostgres } from '../test-support/sql-servers.ts';
import { Command } from './round.ts';

/** One disturbance in this many is a crash of the server. */
const CRASH_ONE_IN = 4;
const SETTLE_MS = 180_000;

const SHAPE = '(id bigint primary key, total numeric(12,2), at timestamptz, body text)';
const LARGE = "(select string_agg(md5(n::text), '') from generate_series(1, 300) n)";
const DIFFERENCES =
  'select count(*) from ((table orders except table copy) union all (table copy except table orders)) d';

/** Each takes a row's id as `$1`. */
const CHANGES = [
  'update orders set total = total + 0.01, at = clock_timestamp() where id between $1 and $1 + 60',
  'delete from orders where id = $1',
  "update orders set id = nextval('ids') where id = $1",
  "insert into orders select nextval('ids'), $1::int, now(), 'new' from generate_series(1, 5)",
];

/** SqlWatch into SqlStore, while the table changes and both sides are killed. Answers with how many rows ended up equal. */
export async function followThroughKills(kills: number, records: number): Promise<number> {
  const server = await startPostgres();
  const folder = mkdtempSync(path.join(tmpdir(), 'millrace-soak-'));
  const { uri } = server;
  const database = await openDatabase({ uri }, { resolvePath: path.resolve, signal: new AbortController().signal });
  const count = async (sql: string): Promise<number> => Number((await database.query(sql)).rows[0]?.[0]);
  const change = async (ms: number): Promise<void> => {
    for (const end = Date.now() + ms; Date.now() < end; await sleep(10)) {
      const sql = CHANGES[Math.floor(Math.random() * CHANGES.length)] as string;
      await database.query(sql, [Math.ceil(Math.random() * records)]).catch((error) => assert(error.passing, error));
    }
  };
  const start = (): Command => new Command(folder, ['run', 'flow.json']);
  const processors = {
    watch: { type: 'SqlWatch', config: { uri, table: 'orders' } },
    store: { type: 'SqlStore', config: { uri, table: 'copy', key: ['id'], mode: 'replace', onRemoved: 'delete' } },
  };
  const connections = [{ from: 'watch', to: 'store', relationships: ['new', 'updated', 'removed'] }];
  writeFileSync(path.join(folder, 'flow.json'), JSON.stringify({ millrace: 1, processors, connections }));
  let command: Command | undefined;
  try {
    for (const sql of [
      `create table orders ${SHAPE}`,
      `create table copy ${SHAPE}`,
      'create sequence ids',
      `insert into orders select nextval('ids'), i, now(), case when i % 50 = 0 then ${LARGE} end from generate_series(1, ${records}) i`,
    ])
      await database.query(sql);
    command = start();
    for (let kill = 1; kill <= kills; kill++) {
      await change(300);
      await command.working();
      await change(Math.random() * 700);
      assert(!command.isOver, command.stderr);
      if (kill % CRASH_ONE_IN === 0) await server.kill().then(() => server.start());
      else {
        command.kill();
        await command.ended;
        command = start();
      }
      await change(50);
    }
    for (const deadline = Date.now() + SETTLE_MS; (await count(DIFFERENCES)) > 0; await sleep(500)) {
      assert(!command.isOver && Date.now() < deadline, `The copy differs, in ${folder}:\n${command.stderr}`);
    }
    assert.equal(await count('select count(*) from pg_replication_slots'), 1);
    const rows = await count('select count(*) from copy');
    command.kill();
    await command.ended;
    rmSync(folder, { recursive: true });
    return rows;
  } finally {
    command?.kill();
    await database.close();
    await server.stop();
  }
}
