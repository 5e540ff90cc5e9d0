import { randomUUID } from 'node:crypto';
import { appendFile, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { type DuckDBResult, StatementType } from '@duckdb/node-api';
import type { Batch } from '@millrace/records/batch';
import { Fault } from '@millrace/sdk';
import { type DuckDb, interruptOn, openDuckDb, sqlName, sqlText } from '@millrace/sdk/kit/sql/duckdb';
import type { ColumnType } from './column-type.ts';
import type { SqlShape } from './sql-shape.ts';

export const TOO_LARGE = 'query_too_large';
const LEAST_ROW_BYTES = 2 ** 22;
/** A table needs a column even if the query reads none. */
const FILLER = '_';
const RESULT = sqlName(`result ${randomUUID()}`);
const STORING = `CREATE TEMP TABLE ${RESULT} AS `;

export interface Limits {
  memory: number;
  timeout: number;
}

/** The failure of a statement, as opposed to that of the machine. */
export class SqlError extends Fault {
  constructor(
    readonly kind: string,
    readonly reason: string,
    private readonly place: string,
  ) {
    super('sql_error', `The query fails${place}: ${reason}`);
  }

  /** In place of DuckDB's list of what else could be meant, which knows too little of the records. */
  withAdvice(advice: string): SqlError {
    const reason = this.reason.replace(/\s*(You might need to add explicit|Candidate (bindings|functions)).*/s, '');
    return new SqlError(this.kind, `${reason.replace(/[.!]?$/, '.')} ${advice}`, this.place);
  }

  /** Whether a record's values are the cause. */
  get isOfData(): boolean {
    return ['Conversion', 'Out of Range', 'Invalid Input'].includes(this.kind);
  }
}

/** A database in which a user's query can reach its tables and nothing else. */
export class Database {
  private constructor(
    private readonly database: DuckDb,
    private readonly shape: SqlShape,
    private readonly folder: string,
    private readonly limits: Limits,
  ) {}

  static async open(shape: SqlShape, folder: string, limits: Limits, signal: AbortSignal): Promise<Database> {
    // With one thread, a query that is run again after a crash gives its rows in the same order.
    const database = await openDuckDb({
      signal,
      spillTo: path.join(folder, 'spill'),
      memoryBytes: limits.memory,
      threads: 1,
    });
    await database.connection.run("SET TimeZone = 'UTC'; SET errors_as_json = true");
    return new Database(database, shape, folder, limits);
  }

  /** `blankOf` gives an expression of a column's type. */
  async createTable(
    name: string,
    { fields }: ColumnType,
    blankOf = (type: ColumnType): string => type.blank(),
  ): Promise<void> {
    const columns = Array.from(fields, ([field, type]) => `${blankOf(type)} AS ${sqlName(field || FILLER)}`);
    await this.run(`CREATE OR REPLACE TABLE ${sqlName(name)} AS SELECT ${columns.join() || `0 AS ${FILLER}`} LIMIT 0`);
  }

  async fill(name: string, { fields }: ColumnType, batches: AsyncIterable<Batch> | Batch[]): Promise<void> {
    const file = path.join(this.folder, 'rows');
    const types = [...fields.values()];
    let longest = 0;
    await writeFile(file, '');
    for await (const batch of batches) {
      const columns = Array.from(fields.keys(), (field) => batch.column([field]));
      let text = '';
      for (let index = 0; index < batch.size; index++) {
        const line = `{${types.map((type, at) => `"${at}":${type.json(columns[at]?.[index])}`)}}\n`;
        longest = Math.max(longest, line.length);
        text += line;
      }
      await appendFile(file, text);
    }
    // What is JSON to SQL is read as text, which keeps its digits.
    const read = types.map((type, at) => `'${at}': ${sqlText(type.sql('VARCHAR'))}`).join() || "'0': 'INTEGER'";
    const size = Math.max(LEAST_ROW_BYTES, 3 * longest);
    const options = `columns = {${read}}, format = 'newline_delimited', records = true, maximum_object_size = ${size}`;
    await this.run(`INSERT INTO ${sqlName(name)} FROM read_json(${sqlText(file)}, ${options})`);
    await rm(file);
  }

  /** Must come before a user's query is so much as checked, since that can already read a file. */
  async lock(): Promise<void> {
    await this.run('SET enable_external_access = false; SET lock_configuration = true');
  }

  /** Throws unless this is one SELECT that fits the tables. */
  async check(sql: string): Promise<void> {
    const { connection } = this.database;
    const statements = await connection
      .extractStatements(sql)
      .catch((error) => Promise.reject(this.explain(error, sql)));
    const statement =
      statements.count === 1 &&
      (await statements.prepare(0).catch((error) => Promise.reject(this.explain(error, sql))));
    if (!statement || statement.statementType !== StatementType.SELECT)
      throw new SqlError('Statement', 'It must be one SELECT.', '');
    statement.destroySync();
  }

  /** The tree of operators and typed expressions that a checked query stands for. */
  async planOf(sql: string): Promise<unknown> {
    const reader = await this.database.connection.runAndReadAll('SELECT json_serialize_plan($1::VARCHAR)', [sql]);
    return JSON.parse(reader.getRows()[0]?.[0] as string);
  }

  /** Computes the whole result first, so that an error comes before any row. */
  async query(sql: string): Promise<DuckDBResult> {
    const { connection } = this.database;
    const deadline = AbortSignal.timeout(this.limits.timeout);
    const unwatch = interruptOn(deadline, connection);
    try {
      await connection.run(STORING + sql);
    } catch (error) {
      if (!deadline.aborted) throw this.explain(error as Error, sql, STORING.length);
      throw new Fault(
        'query_timeout',
        `The query has taken over ${this.limits.timeout / 1000} s. Simplify it, or raise "timeout".`,
      );
    } finally {
      unwatch();
    }
    return connection.stream(`FROM ${RESULT}`);
  }

  close(): void {
    this.database.close();
  }

  private async run(sql: string): Promise<void> {
    await this.database.connection.run(sql).catch((error) => Promise.reject(this.explain(error)));
  }

  /** `ran` is the user's query, perhaps with further columns, and `offset` is where it began in the statement. */
  private explain(error: Error, ran?: string, offset = 0): Error {
    const json = error.message.slice(error.message.indexOf('{'));
    if (!/^\{.*\}$/s.test(json)) return error;
    const { exception_type: kind, exception_message: reason, position } = JSON.parse(json);
    if (kind === 'Out of Memory')
      return new Fault(TOO_LARGE, 'The query needs more memory than it may have. Simplify it, or raise "memory".');
    if (ran === undefined || position === undefined) return new SqlError(kind, reason, '');
    const { sql } = this.shape;
    const before = Buffer.from(ran)
      .subarray(0, Number(position) - offset)
      .toString();
    const lines = sql
      .slice(0, sql.startsWith(before) ? before.length : before.length - ran.length + sql.length)
      .split('\n');
    return new SqlError(
      kind,
      reason.replaceAll('\n', ' '),
      ` at line ${lines.length}, column ${(lines.at(-1) as string).length + 1}`,
    );
  }
}
