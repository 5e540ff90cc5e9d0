import { once } from 'node:events';
import { connect, isIP, type Socket } from 'node:net';
import { Readable } from 'node:stream';
import mysql, { type Connection, type FieldPacket, type ResultSetHeader } from 'mysql2';
import type { Address } from '../address.ts';
import {
  type Cell,
  type Column,
  type Content,
  PAGE_BYTES,
  PAGE_ROWS,
  type Page,
  type Result,
  type Session,
  type Step,
  sizeOfRow,
} from '../dialect.ts';
import { cellsOfLines } from '../values/tagged-lines.js';
import { columnOf, toCells } from './types.ts';

/**
 * Strict mode refuses what would be cut to fit, and a key of 0 stays 0. A reader that is held up by back pressure
 * would be cut off after a minute.
 */
const SETTINGS = `set time_zone = '+00:00', autocommit = 1, net_write_timeout = 86400,
  sql_mode = concat_ws(',', nullif(@@sql_mode, ''), 'STRICT_ALL_TABLES', 'NO_AUTO_VALUE_ON_ZERO')`;

/** Not all servers can prepare these, and they have no values. */
const CONTROL = /^(set|start|begin|commit|rollback|savepoint|release|lock|unlock)\b/i;

export class MySqlSession implements Session {
  private constructor(
    private readonly connection: Connection,
    private readonly socket: Socket,
  ) {
    // The next statement reports a connection that was lost while idle.
    connection.on('error', () => {});
  }

  static async open(address: Address, readOnly: boolean): Promise<MySqlSession> {
    const { host, port, user, password, database, tls } = address;
    const socket = address.socket ? connect(address.socket) : connect({ host, port });
    const connection = mysql.createConnection({
      stream: socket.setNoDelay().setKeepAlive(true, 30_000),
      // The driver checks a certificate against names only. Node takes this for a name, and checks it as the address.
      host: isIP(host) ? `${host}.` : host,
      user,
      password,
      database,
      ...(tls && { ssl: { ...tls, rejectUnauthorized: true, verifyIdentity: true } }),
      // Without TLS, MySQL's usual sign-in needs the server's key, which nothing can vouch for.
      allowPublicKeyRetrieval: true,
      connectTimeout: address.connectMs,
      charset: 'UTF8MB4_GENERAL_CI',
      flags: ['-LOCAL_FILES'],
      // The server has a limit for all of its clients together.
      maxPreparedStatements: 64,
      rowsAsArray: true,
      dateStrings: true,
      jsonStrings: true,
      supportBigNumbers: true,
      bigNumberStrings: true,
    });
    const session = new MySqlSession(connection, socket);
    try {
      await once(connection, 'connect');
      await session.query(SETTINGS);
      if (readOnly) await session.query('set session transaction read only');
      return session;
    } catch (error) {
      socket.destroy();
      throw error;
    }
  }

  /** Statements are prepared, since the driver's other way writes values into the text. */
  async query(sql: string, parameters: readonly Cell[] = []): Promise<Result> {
    const client = this.connection.promise();
    const isControl = parameters.length === 0 && CONTROL.test(sql);
    const [answer, fields] = await (isControl ? client.query(sql) : client.execute(sql, [...parameters]));
    if (!Array.isArray(answer)) return { columns: [], rows: [], affected: (answer as ResultSetHeader).affectedRows };
    // A stored procedure answers with several results.
    const [rows, described] = Array.isArray(fields[0]) ? [answer[0], fields[0]] : [answer, fields];
    const columns = (described as FieldPacket[]).map(columnOf);
    return { columns, rows: toCells(rows as unknown[][], columns), affected: 0 };
  }

  async runAll(steps: Step[], contents: Content[]): Promise<void> {
    let running: Promise<unknown> | undefined;
    for (const [sql, lines] of steps) {
      // These are made while the server works on the last.
      const cells = lines && cellsOfLines(lines, contents);
      await running;
      running = this.query(sql, cells);
    }
    await running;
  }

  async *stream(sql: string, parameters: readonly Cell[]): AsyncIterable<Page> {
    const { connection } = this;
    let columns: Column[] = [];
    let [rows, size]: [Cell[][], number] = [[], 0];
    // The driver's own stream would take a turn of the event loop for each row.
    const pages = new Readable({ objectMode: true, highWaterMark: 1, read: () => connection.resume() });
    const turnPage = (): boolean => {
      const page = { columns, rows: toCells(rows, columns) };
      [rows, size] = [[], 0];
      return pages.push(page);
    };
    const onError = (error: Error): void => void pages.destroy(error);
    // The driver tells only the connection when that is lost.
    connection.once('error', onError);
    connection
      .execute(sql, [...parameters])
      .once('fields', (fields: FieldPacket[] = []) => {
        columns = fields.map(columnOf);
      })
      .on('result', (row: unknown) => {
        if (!Array.isArray(row)) return;
        size += sizeOfRow(row);
        if ((rows.push(row) >= PAGE_ROWS || size >= PAGE_BYTES) && !turnPage()) connection.pause();
      })
      .on('error', onError)
      .on('end', () => {
        turnPage();
        pages.push(null);
      });
    yield* pages;
    connection.off('error', onError);
  }

  async close(): Promise<void> {
    // Saying goodbye keeps a warning out of the server's log, but waits its turn behind a statement.
    this.connection.end(() => {});
    this.socket.destroySoon();
  }
}
