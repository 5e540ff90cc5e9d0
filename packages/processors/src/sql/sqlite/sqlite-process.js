// Holds one SQLite connection. It has a process of its own because the library blocks while a statement runs, keeps
// the lock of a query that was not read to its end, and aborts on text that is not UTF-8.

import Database from 'libsql';
import { cellsOfLines } from '../values/tagged-lines.js';

const KEPT_STATEMENTS = 64;
/** A function takes 127 arguments at most. */
const CELLS_AT_ONCE = 100;

let database;
let rows;
const statements = new Map();

/** A cell as JSON. What JSON cannot keep whole is a list of a letter and a text, as in tagged-lines.js. */
const asJson = (c) => `case typeof(${c}) when 'text' then ${c} || ''
  when 'integer' then iif(${c} between -1e15 and 1e15, ${c}, json_array('I', ${c} || ''))
  when 'real' then json_array('F', iif(${c} = 0 and atan2(${c}, -1) < 0, '-0', replace(printf('%!.20e', ${c}), 'Inf', 'Infinity')))
  when 'blob' then json_array('X', hex(${c})) end`;

/** Has SQLite give each row as JSON, which is much faster to fetch and to send. The library also cuts text at a NUL. */
function wrapped(sql, count) {
  const names = Array.from({ length: count }, (_, at) => `c${at}`);
  const lists = [];
  for (let at = 0; at < count; at += CELLS_AT_ONCE)
    lists.push(`json_array(${names.slice(at, at + CELLS_AT_ONCE).map(asJson)})`);
  try {
    return database.prepare(`with "millrace rows"(${names}) as (${sql}\n) select ${lists} from "millrace rows"`);
  } catch {
    // It is not a query, but returns rows.
    return undefined;
  }
}

const joined = (lists) => (lists.length === 1 ? lists[0] : `[${lists.map((list) => list.slice(1, -1))}]`);

/** Only statements that return no rows are kept, since the columns of the others change with the schema. */
function prepared(sql) {
  if (statements.has(sql)) return { statement: statements.get(sql), columns: [] };
  const statement = database.prepare(sql);
  if (statement.columns().length > 0) {
    // SQLite learns that another connection has changed a table only when it runs something.
    database.exec('select 1 from sqlite_schema limit 1');
    const columns = database.prepare(sql).columns();
    const query = wrapped(sql, columns.length);
    return { statement: (query ?? database.prepare(sql)).raw(), columns, isWrapped: query !== undefined };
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
    const { statement, columns, isWrapped } = prepared(sql);
    if (columns.length === 0) return { columns, rows: [], affected: statement.run(parameters).changes, isLast: true };
    if (!isWrapped) return { columns, rows: statement.all(parameters), affected: 0, isLast: true };
    rows = statement.iterate(parameters);
    return { columns, affected: 0, ...requests.more(mostRows, mostBytes) };
  },

  runAll(steps, contents) {
    for (const [sql, lines] of steps) prepared(sql).statement.run(lines ? cellsOfLines(lines, contents) : []);
  },

  more(mostRows, mostBytes) {
    const page = [];
    for (let size = 0; page.length < mostRows && size < mostBytes; ) {
      const { done, value } = rows.next();
      if (done) return { rows: `[${page}]`, isLast: true };
      page.push(joined(value));
      size += page.at(-1).length;
    }
    return { rows: `[${page}]`, isLast: false };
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
