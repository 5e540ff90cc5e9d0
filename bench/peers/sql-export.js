// node sql-export.js URI OUTPUT: a table to JSON Lines, as a programmer would stream it with each database's driver.
import { once } from 'node:events';
import { createWriteStream } from 'node:fs';

const [uri, output] = process.argv.slice(2);
const SQL = 'select * from exported order by id';
const out = createWriteStream(output);

async function write(rows) {
  if (!out.write(rows.map((row) => `${JSON.stringify(row)}\n`).join(''))) await once(out, 'drain');
}

async function writeEach(rows) {
  let page = [];
  for await (const row of rows) {
    if (page.push(row) < 1000) continue;
    await write(page);
    page = [];
  }
  await write(page);
}

if (uri.startsWith('postgres')) {
  const { default: pg } = await import('pg');
  // The driver's own reading of times is several times slower.
  pg.types.setTypeParser(pg.types.builtins.TIMESTAMPTZ, (text) => new Date(text));
  const client = new pg.Client(uri);
  await client.connect();
  await client.query(`set datestyle = iso; begin; declare rows cursor for ${SQL}`);
  for (let isDone = false; !isDone; ) {
    const { rows } = await client.query('fetch 5000 from rows');
    await write(rows);
    isDone = rows.length === 0;
  }
  await client.end();
} else if (uri.startsWith('mysql')) {
  const connection = (await import('mysql2')).default.createConnection({ uri, timezone: 'Z' });
  connection.query("set time_zone = '+00:00'");
  await writeEach(connection.query(SQL).stream());
  connection.end();
} else {
  const { default: Database } = await import('libsql');
  await writeEach(new Database(uri.slice('sqlite:'.length)).prepare(SQL).iterate());
}
out.end();
