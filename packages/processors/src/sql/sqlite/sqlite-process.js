// Holds one SQLite connection. It has a process of its own because the library blocks while a statement runs, keeps
// the lock of a query that was not read to its end, and aborts on text that is not UTF-8.

import { randomBytes } from 'node:crypto';
import Database from 'libsql';

const KEPT_STATEMENTS = 64;
/** The library cuts text at a NUL. Such text is fetched as bytes that begin with this. */
const MARK = randomBytes(12).toString('hex');
const PREFIX = Buffer.from(MARK);

let database;
let rows;
const statements = new Map();

function guarded(sql, count) {
  const names = Array.from({ length: count }, (_, at) => `c${at}`);
  const cells = names.map(
    (c) => `iif(typeof(${c}) = 'text' and instr(${c}, char(0)), cast('${MARK}' || ${c} as blob), ${c})`,
  );
  try {
    return database.prepare(`with "millrace rows"(${names}) as (${sql}\n) select ${cells} from "millrace rows"`);
  } catch {
    // It is not a query, but returns rows.
    return undefined;
  }
}

function unmarked(row) {
  for (let at = 0; at < row.length; at++) {
    const cell = row[at];
    if (Buffer.isBuffer(cell) && PREFIX.equals(cell.subarray(0, PREFIX.length))) {
      row[at] = cell.toString('utf8', PREFIX.length);
    }
  }
  return row;
}

/** Only statements that return no rows are kept, since the columns of the others change with the schema. */
function prepared(sql) {
  if (statements.has(sql)) return { statement: statements.get(sql), columns: [] };
  const statement = database.prepare(sql);
  if (statement.columns().length > 0) {
    // SQLite learns that another connection has changed a table only when it runs something.
    database.exec('select 1 from sqlite_schema limit 1');
    const columns = database.prepare(sql).columns();
    return { statement: (guarded(sql, columns.length) ?? database.prepare(sql)).raw(), columns };
  }
  if (statements.size >= KEPT_STATEMENTS) statements.clear();
  statements.set(sql, statement);
  return { statement, columns: [] };
}

const requests = {
  open(location, busyMs) {
    database = new Database(location).defaultSafeIntegers();
    database.exec(`pragma busy_timeout = ${busyMs}`);
  },

  start(sql, parameters, mostRows, mostBytes) {
    const { statement, columns } = prepared(sql);
    if (columns.length === 0) return { columns, rows: [], affected: statement.run(parameters).changes, isLast: true };
    rows = statement.iterate(parameters);
    return { columns, affected: 0, ...requests.more(mostRows, mostBytes) };
  },

  more(mostRows, mostBytes) {
    const page = [];
    for (let size = 0; page.length < mostRows && size < mostBytes; ) {
      const { done, value } = rows.next();
      if (done) return { rows: page, isLast: true };
      page.push(unmarked(value));
      for (const cell of value) size += cell?.length ?? 8;
    }
    return { rows: page, isLast: false };
  },
};

process.on('message', ([name, ...given]) => {
  try {
    process.send({ answer: requests[name](...given) }, () => {});
  } catch ({ message, code }) {
    process.send({ error: { message, code } }, () => {});
  }
});
process.on('disconnect', () => database?.close());
// Ctrl-C reaches the whole group, and the engine still has a batch to finish.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => {});
