import { fork } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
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
} from '../dialect.ts';
import { cellOfTagged } from '../values/tagged-lines.js';
import { typeOf } from './types.ts';

const BUSY_MS = 5000;

type Reply = { answer?: unknown; error?: { message: string; code?: string } };
type Part = { rows: Cell[][] | string; isLast: boolean };
type Start = Part & { columns: { name: string; type: string | null }[]; affected: number };

export class SqliteError extends Error {
  constructor(
    message: string,
    readonly code = '',
  ) {
    super(message);
  }
}

const columnsOf = ({ columns }: Start): Column[] => columns.map(({ name, type }) => ({ name, ...typeOf(type ?? '') }));

function rowsOf({ rows }: Part): Cell[][] {
  if (typeof rows !== 'string') return rows;
  const parsed: (Cell | [string, string])[][] = JSON.parse(rows);
  for (const row of parsed) {
    for (let at = 0; at < row.length; at++) {
      const cell = row[at];
      if (typeof cell === 'number') row[at] = BigInt(cell);
      else if (Array.isArray(cell)) row[at] = cellOfTagged(cell[0], cell[1]);
    }
  }
  return parsed as Cell[][];
}

export class SqliteSession implements Session {
  private readonly child = fork(fileURLToPath(new URL('./sqlite-process.js', import.meta.url)), {
    execArgv: [],
    serialization: 'advanced',
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
  });
  private readonly waiting: ((reply: Reply) => void)[] = [];
  private readonly ended: Promise<void>;
  private last: Reply | undefined;

  private constructor() {
    let output = '';
    this.child.stderr?.on('data', (data) => {
      output += data;
    });
    this.child.on('message', (reply: Reply) => this.waiting.shift()?.(reply));
    this.child.on('error', (error) => {
      output += error.message;
    });
    this.ended = Promise.all([
      new Promise((resolve) => this.child.once('exit', resolve).once('close', resolve)),
      new Promise((resolve) => this.child.stderr?.once('close', resolve)),
    ]).then(() => {
      const error = output.includes('Utf8Error')
        ? { message: 'a text is not valid UTF-8. Read that column with cast(... as blob)' }
        : { message: `its process ended ${output.slice(0, 300)}`.trim(), code: 'ENDED' };
      this.last = { error };
      for (const answer of this.waiting.splice(0)) answer(this.last);
    });
  }

  static async open({ database: file }: Address, readOnly: boolean): Promise<SqliteSession> {
    if (readOnly && !existsSync(file)) throw new SqliteError('there is no such file', 'SQLITE_CANTOPEN');
    const session = new SqliteSession();
    try {
      mkdirSync(dirname(file), { recursive: true });
      // `mode=ro` could not roll back what a crashed writer has left.
      await session.ask('open', `${pathToFileURL(file)}?mode=${readOnly ? 'rw' : 'rwc'}`, BUSY_MS);
      // With a rollback journal, a flow that reads one table would lock itself out of writing another.
      const isNew = !readOnly && Number((await session.query('pragma page_count')).rows[0]?.[0]) === 0;
      if (isNew) await session.query('pragma journal_mode = wal');
      if (readOnly) await session.query('pragma query_only = on');
      return session;
    } catch (error) {
      await session.close();
      const { code, message } = error as SqliteError;
      throw code?.startsWith('SQLITE') ? error : new SqliteError(message, 'SQLITE_CANTOPEN');
    }
  }

  async query(sql: string, parameters: readonly Cell[] = []): Promise<Result> {
    const start = await this.ask<Start>('start', sql, parameters, Infinity, Infinity);
    return { columns: columnsOf(start), rows: rowsOf(start), affected: start.affected };
  }

  runAll(steps: Step[], contents: Content[]): Promise<void> {
    return this.ask('runAll', steps, contents);
  }

  async *stream(sql: string, parameters: readonly Cell[]): AsyncIterable<Page> {
    const start = await this.ask<Start>('start', sql, parameters, PAGE_ROWS, PAGE_BYTES);
    const columns = columnsOf(start);
    for (let part: Part | undefined = start; part; ) {
      const coming: Promise<Part> | undefined = part.isLast ? undefined : this.ask('more', PAGE_ROWS, PAGE_BYTES);
      coming?.catch(() => {});
      yield { columns, rows: rowsOf(part) };
      part = await coming;
    }
  }

  async close(): Promise<void> {
    if (this.waiting.length > 0) this.child.kill('SIGKILL');
    else if (this.child.connected) this.child.disconnect();
    await this.ended;
  }

  private async ask<Answer>(...request: unknown[]): Promise<Answer> {
    const { answer, error } =
      this.last ??
      (await new Promise<Reply>((resolve) => {
        this.waiting.push(resolve);
        this.child.send(request, () => {});
      }));
    if (error) throw new SqliteError(error.message, error.code);
    return answer as Answer;
  }
}
