import { createReadStream } from 'node:fs';
import { appendFile, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import type { DuckDBConnection } from '@duckdb/node-api';
import type { StepBatch } from '@millrace/records/batch';
import { ORIGIN_ATTRIBUTE, originOf } from '@millrace/sdk';
import { openDuckDb, sqlText } from '@millrace/sdk/kit/sql/duckdb';
import type { Input } from './whole-input.ts';

// DuckDB gets and gives records as opaque text, in files of delimited rows. Its own JSON would respell their numbers.

/** JSON text never has this character, so nothing needs quoting. */
export const SEPARATOR = '\x1f';
const DIALECT = `delim = ${sqlText(SEPARATOR)}, quote = '', escape = '', header = false`;
const LEAST_LINE_BYTES = 2 ** 21;

/** A table on its way to DuckDB. */
export class RowFile {
  private longest = 0;

  private constructor(
    private readonly file: string,
    private readonly columns: Record<string, string>,
  ) {}

  /** `columns` has their SQL types by their names. */
  static async create(input: Input, name: string, columns: Record<string, string>): Promise<RowFile> {
    const file = path.join(await input.folder(), name);
    await writeFile(file, '');
    return new RowFile(file, columns);
  }

  /** An empty cell is NULL. */
  async add(lines: string[]): Promise<void> {
    for (const { length } of lines) if (length > this.longest) this.longest = length;
    if (lines.length > 0) await appendFile(this.file, `${lines.join('\n')}\n`);
  }

  get lineBytes(): number {
    return Math.max(LEAST_LINE_BYTES, 3 * this.longest + 1);
  }

  /** What to select from. */
  get source(): string {
    const columns = Object.entries(this.columns).map(([name, type]) => `${sqlText(name)}: ${sqlText(type)}`);
    const sizes = `max_line_size = ${this.lineBytes}, buffer_size = ${2 * this.lineBytes}`;
    return `read_csv(${sqlText(this.file)}, columns = {${columns}}, auto_detect = false, new_line = '\\n', ${DIALECT}, ${sizes})`;
  }

  remove(): Promise<void> {
    return rm(this.file);
  }
}

/** A record's text as a cell. Between the values of JSON, a carriage return is only white space. */
export const cellOf = (text: string): string => (text.includes('\r') ? text.replaceAll('\r', ' ') : text);

export const ORIGIN_COLUMNS = { origin: 'VARCHAR', descent: 'VARCHAR' };
/** The order in which records were read. */
export const BY_ORIGIN = "split_part(origin, '.', 1), split_part(origin, '.', 2)::BIGINT, descent NULLS FIRST";

/** Gives a record's cells for ORIGIN_COLUMNS: the id of what was read, and its place among those made from that. */
export function originCells(batch: StepBatch): (index: number) => string {
  if (!batch.attributeNames().includes(ORIGIN_ATTRIBUTE)) return (index) => batch.id(index) + SEPARATOR;
  return (index) => {
    const [base, row, ...descent] = originOf(batch, index).split('.');
    return `${base}.${row}${SEPARATOR}${descent.map((step) => `${Number.parseInt(step, 10)}`.padStart(9, '0'))}`;
  };
}

/** Works on these tables in a database, and uses them up. */
export async function withTables<Result>(
  input: Input,
  tables: RowFile[],
  work: (connection: DuckDBConnection) => Promise<Result>,
): Promise<Result> {
  const database = await openDuckDb({
    signal: input.signal,
    spillTo: path.join(await input.folder(), 'spill'),
    memoryBytes: 128 * 2 ** 20 + 16 * Math.max(...tables.map(({ lineBytes }) => lineBytes)),
    threads: 2,
  });
  try {
    return await work(database.connection);
  } finally {
    database.close();
    await Promise.all(tables.map((table) => table.remove()));
  }
}

/** The rows of a query over these tables, some at a time. */
export async function* rowsOf(input: Input, query: string, tables: RowFile[]): AsyncIterable<string[]> {
  const file = path.join(await input.folder(), 'result');
  const copy = `COPY (${query}) TO ${sqlText(file)} (format csv, ${DIALECT.replaceAll(' = ', ' ')})`;
  await withTables(input, tables, (connection) => connection.run(copy));
  let rest = '';
  for await (const text of createReadStream(file, { encoding: 'utf8', highWaterMark: 2 ** 20 })) {
    const lines = (rest + text).split('\n');
    rest = lines.pop() as string;
    yield lines;
  }
}
