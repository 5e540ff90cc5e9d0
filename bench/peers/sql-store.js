// node sql-store.js INPUT URI: upserts JSON Lines into the table `customers`, the fastest usual way for each driver.
import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';

const [input, uri] = process.argv.slice(2);
const COLUMNS = ['id', 'name', 'email', 'country', 'visits', 'balance', 'seen', 'note'];
const TYPES = ['bigint', 'text', 'text', 'text', 'int', 'numeric', 'timestamp', 'text'];
const others = COLUMNS.slice(1);
const onConflict = `on conflict (id) do update set ${others.map((name) => `${name} = excluded.${name}`)}`;

async function postgres() {
  const client = new (await import('pg')).default.Client(uri);
  await client.connect();
  const arrays = TYPES.map((type, at) => `$${at + 1}::${type}[]`);
  const sql = `insert into customers select * from unnest(${arrays}) ${onConflict}`;
  return {
    write: (records) =>
      client.query(
        sql,
        COLUMNS.map((name) => records.map((record) => record[name])),
      ),
    close: () => client.end(),
  };
}

async function mysql() {
  const client = await (await import('mysql2/promise')).createConnection(uri);
  const sql = `insert into customers values ? on duplicate key update ${others.map((name) => `${name} = values(${name})`)}`;
  return {
    write: (records) => client.query(sql, [records.map((record) => COLUMNS.map((name) => record[name]))]),
    close: () => client.end(),
  };
}

async function sqlite() {
  const database = new (await import('libsql')).default(uri.slice('sqlite:'.length));
  const statement = database.prepare(`insert into customers values (${COLUMNS.map(() => '?')}) ${onConflict}`);
  const write = database.transaction((records) => {
    for (const record of records) statement.run(COLUMNS.map((name) => record[name]));
  });
  return { write, close: () => database.close() };
}

const { write, close } = await { postgres, mysql, sqlite }[uri.split(':')[0]]();
let records = [];
for await (const line of createInterface(createReadStream(input))) {
  if (records.push(JSON.parse(line)) < 5000) continue;
  await write(records);
  records = [];
}
if (records.length > 0) await write(records);
await close();
