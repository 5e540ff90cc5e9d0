import { userInfo } from 'node:os';
import { pipeline } from 'node:stream/promises';
import pg from 'pg';
import copy from 'pg-copy-streams';
import type { Address } from '../address.ts';
import {
  type Cell,
  type Column,
  type ColumnType,
  PAGE_BYTES,
  PAGE_ROWS,
  type Page,
  type Result,
  type Session,
  type Step,
  sizeOfRow,
} from '../dialect.ts';
import { Types } from './types.ts';

/** With these, a value's text is the same from every server, and has all of its digits. */
const SETTINGS = `set timezone = 'UTC'; set datestyle = 'ISO'; set intervalstyle = 'iso_8601';
  set extra_float_digits = 3; set bytea_output = 'hex'; set standard_conforming_strings = on`;
const AS_TEXT = { getTypeParser: () => (text: string) => text };
/** With their names, these rows are about a megabyte of JSON. */
const COPY_BYTES = PAGE_BYTES / 2;
const FIRST_PAGE_ROWS = 16;

/** The driver would take what is not given from the engine's environment and home folder, so all is given. */
export async function connectClient(address: Address, more: { replication?: 'database' } = {}): Promise<pg.Client> {
  const { host, port, socket, tls, password } = address;
  const user = address.user || userInfo().username;
  const client = new pg.Client({
    host: socket ?? host,
    port,
    user,
    database: address.database || user,
    password: () => password,
    ssl: tls ? { ...tls, host, rejectUnauthorized: true } : false,
    enableChannelBinding: true,
    options: address.options,
    application_name: 'millrace',
    client_encoding: 'UTF8',
    connectionTimeoutMillis: address.connectMs,
    keepAlive: true,
    keepAliveInitialDelayMillis: 30_000,
    types: AS_TEXT,
    ...more,
  });
  // The next statement reports a connection that was lost while idle.
  client.on('error', () => {});
  try {
    await client.connect();
    await client.query(SETTINGS);
    return client;
  } catch (error) {
    await client.end().catch(() => {});
    throw error;
  }
}

export class PostgresSession implements Session {
  readonly types = new Types((sql, parameters) => this.send(sql, parameters));

  constructor(readonly client: pg.Client) {}

  async query(sql: string, parameters: readonly Cell[] = []): Promise<Result> {
    const { fields, rows, rowCount } = await this.send(sql, parameters);
    return { columns: await this.columnsOf(fields), rows, affected: rowCount ?? 0 };
  }

  async *stream(sql: string, parameters: readonly Cell[]): AsyncIterable<Page> {
    // A cursor's plan would else be chosen for the first tenth of the rows.
    await this.client.query('begin read only; set local cursor_tuple_fraction = 1');
    await this.send(`declare millrace no scroll cursor for ${sql}`, parameters);
    let wanted = FIRST_PAGE_ROWS;
    let coming = this.send(`fetch ${wanted} from millrace`);
    const columns = await this.columnsOf((await coming).fields);
    for (let isLast = false; !isLast; ) {
      const { rows } = await coming;
      isLast = rows.length < wanted;
      const size = rows.reduce((sum, row) => sum + sizeOfRow(row), 1);
      wanted = Math.min(PAGE_ROWS, wanted * 8, Math.ceil((PAGE_BYTES * rows.length) / size));
      // The server makes the next page while this one is handled.
      coming = this.send(isLast ? 'commit' : `fetch ${wanted} from millrace`);
      coming.catch(() => {});
      yield { columns, rows };
    }
    await coming;
  }

  /** The types that the server expects, or none for a statement that it cannot prepare. */
  async parameterTypes(sql: string): Promise<ColumnType[]> {
    try {
      await this.send(`prepare millrace as ${sql}`);
    } catch (error) {
      if (error instanceof pg.DatabaseError) return [];
      throw error;
    }
    const { rows } = await this.send(
      "select unnest(parameter_types)::oid from pg_prepared_statements where name = 'millrace'",
    );
    await this.send('deallocate millrace');
    const types: ColumnType[] = [];
    for (const [id] of rows) types.push(await this.types.of(Number(id), -1));
    return types;
  }

  async runAll(steps: Step[]): Promise<void> {
    // One of them is a COPY, whose stream reports the end of them all.
    const lines = steps.flatMap(([, lines]) => lines ?? []);
    await pipeline(lines, this.client.query(copy.from(steps.map(([sql]) => sql).join(';\n'))));
  }

  /** Whole lines of COPY's text, a page at a time. COPY takes no parameters, so they are the settings `millrace.pN`. */
  async *copyOut(sql: string, parameters: readonly Cell[]): AsyncIterable<Buffer> {
    await this.send('begin read only');
    for (const [at, cell] of parameters.entries())
      await this.send('select set_config($1, $2, true)', [`millrace.p${at + 1}`, cell]);
    const stream = this.client.query(copy.to(`copy (${sql}) to stdout`, { highWaterMark: PAGE_BYTES }));
    // After an error the library has dropped its buffers, and must not be asked for more.
    stream.on('error', (error) => stream.destroy(error));
    let [parts, size]: [Buffer[], number] = [[], 0];
    for await (const part of stream as AsyncIterable<Buffer>) {
      let rest = part;
      for (;;) {
        const end = rest.indexOf('\n', Math.max(0, COPY_BYTES - size)) + 1;
        if (end === 0) break;
        yield Buffer.concat([...parts, rest.subarray(0, end)]);
        [parts, size, rest] = [[], 0, rest.subarray(end)];
      }
      parts.push(rest);
      size += rest.length;
    }
    await this.send('commit');
    if (size > 0) yield Buffer.concat(parts);
  }

  close(): Promise<void> {
    return this.client.end().catch(() => {});
  }

  /** The extended protocol takes one statement only, also where there are no parameters. */
  private send(text: string, parameters: readonly Cell[] = []): Promise<pg.QueryArrayResult<Cell[]>> {
    const query = { text, values: [...parameters], rowMode: 'array' as const, queryMode: 'extended' };
    return this.client.query<Cell[]>(query);
  }

  private async columnsOf(fields: pg.FieldDef[]): Promise<Column[]> {
    const columns: Column[] = [];
    for (const { name, dataTypeID, dataTypeModifier } of fields) {
      columns.push({ name, ...(await this.types.of(dataTypeID, dataTypeModifier)) });
    }
    return columns;
  }
}
