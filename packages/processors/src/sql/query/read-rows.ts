import { hash } from 'node:crypto';
import { didYouMean } from '@millrace/records';
import { type Chunk, Fault, type SourceContext } from '@millrace/sdk';
import { type OrderedRows, readInOrder } from '@millrace/sdk/kit/incremental/read-in-order';
import { type Bound, binderOf } from '../binding.ts';
import { type Database, openDatabase } from '../database.ts';
import type { Cell, Table } from '../dialect.ts';
import { valuesAlone } from '../parameters.ts';
import type { QueryConfig } from '../sql-query.ts';
import { parseStatements, type Statement } from '../statement.ts';
import { copyRows } from './copied-rows.ts';
import { isSortable, keyOf, OrderedSelect, type SortColumn } from './ordered-select.ts';
import { RowPages } from './row-pages.ts';

/** What is read, as one statement and as something to select from. */
interface Subject {
  whole: Bound;
  from: Bound;
  columns(): Promise<SortColumn[]>;
  table?: Table;
  key?: SortColumn[] | undefined;
}

async function subjectOf(config: QueryConfig, database: Database): Promise<Subject> {
  if (config.table !== undefined) {
    const table = await database.table(config.table);
    const { name, columns } = table;
    const key = keyOf(table, database.dialect);
    return { whole: [`select * from ${name}`, []], from: [name, []], columns: async () => columns, key, table };
  }
  const [statement] = parseStatements(config.query as string, database.dialect.name);
  const whole = (await binderOf(statement as Statement, database))(valuesAlone(config));
  const from: Bound = [`(${whole[0]}\n) q`, whole[1]];
  return {
    whole,
    from,
    columns: async () => (await database.query(`select * from ${from[0]} limit 0`, from[1])).columns,
  };
}

async function cursorOf(
  name: string,
  subject: Subject,
  database: Database,
  context: SourceContext,
): Promise<SortColumn> {
  const columns = await subject.columns();
  const cursor =
    columns.find((it) => it.name === name) ?? columns.find((it) => it.name.toLowerCase() === name.toLowerCase());
  if (!cursor) {
    const advice = didYouMean(
      name,
      columns.map((it) => it.name),
    );
    throw new Fault('sql_no_column', `onlyNewBy names "${name}", but there is no such column. ${advice}`.trim());
  }
  if (!isSortable(cursor, database.dialect)) {
    throw new Fault('sql_bad_cursor', `"${name}" has no exact order. Give onlyNewBy a time, an integer or a text.`);
  }
  if (cursor.nullable === false) return cursor;
  const [from, cells] = subject.from;
  const { rows } = await database.query(
    `select 1 from ${from} where ${database.dialect.quote(cursor.name)} is null limit 1`,
    cells,
  );
  if (rows.length > 0) {
    const advice = 'Give the column a default, or read a query that fills it with coalesce().';
    context.warn('sql_null_cursor', `Some rows have no "${name}". Only the first run is sure to read those. ${advice}`);
  }
  return cursor;
}

async function* chunksOf(config: QueryConfig, database: Database, context: SourceContext): AsyncIterable<Chunk> {
  const pages = new RowPages(database);
  const { dialect, address } = database;
  const subject = await subjectOf(config, database);
  const cursor = config.onlyNewBy ? [await cursorOf(config.onlyNewBy, subject, database, context)] : [];
  const order = [...cursor, ...(subject.key ?? []).filter(({ name }) => name !== cursor[0]?.name)];
  const written = config.parameters?.map(({ name, written }) => [name, written]);
  const where = dialect.name === 'sqlite' ? address.label : `${address.label}/${address.database}`;
  const common = {
    name: config.table ?? address.label,
    source: hash('sha1', JSON.stringify([where, config.table, config.query, written, order.map(({ name }) => name)])),
    encode: (rows: Cell[][]) => pages.encode(rows),
  };
  if (order.length === 0) {
    const whyNotResumable = 'only a table with a primary key, or onlyNewBy, gives a place to go on from';
    const whole = { ...common, whyNotResumable, pages: () => pages.of(subject.whole) };
    return yield* pages.described(readInOrder({}, context, whole));
  }
  const select = new OrderedSelect(dialect, subject.from, order);
  const rows: OrderedRows<Cell[]> = {
    ...common,
    pages: (range) => pages.of(select.rows(range), { select, byContent: !subject.key }),
    placeOf: (row) => pages.placeOf(row),
    // What has no key may be a view, of any tables.
    openWriters: () => database.use((session) => dialect.openWriters(session, subject.key && subject.table?.name)),
    async lastPlace() {
      const { columns, rows } = await database.query(...select.last());
      return rows.map(select.placer(columns))[0];
    },
  };
  if (dialect.name !== 'postgres' || !subject.table || config.onlyNewBy)
    yield* pages.described(readInOrder(config, context, rows));
  else yield* copyRows(subject.table, select, rows, database, context);
}

export async function* readRows(config: QueryConfig, context: SourceContext): AsyncIterable<Chunk> {
  const database = await openDatabase(config, context, { readOnly: true });
  try {
    yield* chunksOf(config, database, context);
  } finally {
    await database.close();
  }
}
