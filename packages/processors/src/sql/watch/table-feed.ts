import { hash } from 'node:crypto';
import { sizeText } from '@millrace/flow';
import { decodeValue, listOf } from '@millrace/records';
import { type Chunk, Fault, type SourceContext } from '@millrace/sdk';
import { type ChangedRecord, type ChangeFeed, followChanges } from '@millrace/sdk/kit/changes/follow-changes';
import type { Place } from '@millrace/sdk/kit/incremental/read-in-order';
import { type Database, openDatabase } from '../database.ts';
import type { Table } from '../dialect.ts';
import { keyOf, OrderedSelect } from '../query/ordered-select.ts';
import type { WatchConfig } from '../sql-watch.ts';
import { rowSpeller } from '../values/from-cell.ts';
import { logStream } from './log-stream.ts';
import { formatPosition, type LoggedColumn, parsePosition } from './pgoutput.ts';
import { RowChanges } from './row-changes.ts';
import { checkFollowable, checkSlot, createSlot, SLOT_KEY, START_OVER, slotsOf } from './slot.ts';

const CHECK_MS = 5000;
const MUCH_LOG_BYTES = 2 ** 30;
/** Rows that are filled in from the table can be far larger than the log that names them. */
const PAGE_CHANGES = 1000;

type Token = {
  slot: string;
  /** Every transaction that committed before this position has been emitted. */
  lsn: string;
  /** A transaction after that, by the position of its commit, and how many of its messages have been emitted. */
  part: [commit: string, count: number] | null;
  columns: string[];
};

class TableFeed implements ChangeFeed<Token> {
  readonly namespace: string;
  /** The tokens of pages with changes that are not committed yet. */
  private readonly uncommitted = new Set<Token>();
  private confirmed = 0n;

  constructor(
    private readonly config: WatchConfig,
    private readonly database: Database,
    private readonly table: Table,
    private readonly context: SourceContext,
  ) {
    this.namespace = `${database.address.database}.${table.name.replaceAll('"', '')}`;
  }

  /** The name outlasts a crash before the first commit, and a new run, so neither leaves a slot behind. */
  async now(): Promise<Token> {
    const { database, table, context } = this;
    const own = `millrace_${hash('sha1', `${context.runStamp.id} ${context.processorId}`).slice(0, 16)}`;
    const slot = ((await context.state.get(SLOT_KEY)) as string | undefined) ?? own;
    context.state.set(SLOT_KEY, slot);
    const lsn = await createSlot(database, slot, table);
    return { slot, lsn, part: null, columns: table.columns.map(({ name }) => name) };
  }

  async *snapshot(after: Place | undefined): AsyncIterable<{ records: unknown[]; last: Place }> {
    const { database, table } = this;
    const select = new OrderedSelect(database.dialect, [table.name, []], keyOf(table, database.dialect) ?? []);
    for await (const { columns, rows } of database.stream(...select.rows({ after }))) {
      const [spell, last] = [rowSpeller(columns, database.dialect), rows.at(-1)];
      if (last) yield { records: rows.map((row) => decodeValue(spell(row))), last: select.placer(columns)(last) };
    }
  }

  onCommitted(token: Token): void {
    this.uncommitted.delete(token);
    this.confirm(token);
  }

  async *stream(start: Token): AsyncIterable<{ changes: ChangedRecord[]; token: Token }> {
    const { database, table, context } = this;
    const rows = new RowChanges(database, table, context);
    let token = start;
    let changes: ChangedRecord[] = [];
    let open: { commit: string; xid: number; count: number } | undefined;
    const page = (): { changes: ChangedRecord[]; token: Token } => {
      const made = { changes, token };
      if (changes.length > 0) this.uncommitted.add(token);
      // Log that has no change of ours needs no commit: reading it again would give nothing.
      else if (this.uncommitted.size === 0) this.confirm(token);
      changes = [];
      return made;
    };
    await this.reportSlots(start);
    let checkedAt = performance.now();
    const reading = { slot: start.slot, from: parsePosition(start.lsn), confirmed: () => this.confirmed };
    for await (const messages of logStream(database, reading, context.signal)) {
      for (const message of messages) {
        if (message.kind === 'begin') open = { commit: formatPosition(message.commit), xid: message.xid, count: 0 };
        else if (message.kind === 'commit') {
          [token, open] = [{ ...token, lsn: formatPosition(message.end), part: null }, undefined];
        } else if (message.kind === 'keepalive') {
          if (!open && message.end > parsePosition(token.lsn)) token = { ...token, lsn: formatPosition(message.end) };
        } else if (message.kind === 'relation') {
          await rows.learn(message.id, message.columns);
          token = { ...token, columns: this.noteColumns(token.columns, message.columns) };
        } else if (open && ++open.count > (start.part?.[0] === open.commit ? start.part[1] : 0)) {
          if (message.kind !== 'truncate') changes.push(...(await rows.of(message, open.xid)));
          else {
            yield page();
            this.onTruncate();
          }
          token = { ...token, part: [open.commit, open.count] };
          if (changes.length >= PAGE_CHANGES) yield page();
        }
      }
      yield page();
      if (performance.now() - checkedAt < CHECK_MS) continue;
      await this.check(token);
      checkedAt = performance.now();
    }
  }

  private confirm({ lsn }: Token): void {
    if (parsePosition(lsn) > this.confirmed) this.confirmed = parsePosition(lsn);
  }

  private async check({ slot, lsn }: Token): Promise<number> {
    const { lagBytes, keptBytes } = await checkSlot(this.database, slot, this.table, lsn);
    if (keptBytes > MUCH_LOG_BYTES) {
      const message = `PostgreSQL keeps ${sizeText(keptBytes)} of log for the slot ${slot}. Look for a slow step after this one, or a long transaction.`;
      this.context.warn('sql_slot_lag', message);
    }
    return lagBytes;
  }

  private async reportSlots(token: Token): Promise<void> {
    const { context } = this;
    context.inform(`The replication slot ${token.slot} was ${sizeText(await this.check(token))} behind at the start.`);
    for (const { name, isActive, keptBytes } of await slotsOf(this.database)) {
      if (isActive || name === token.slot || keptBytes <= MUCH_LOG_BYTES) continue;
      context.warn(
        'sql_idle_slot',
        `Nothing reads the slot ${name}, which keeps ${sizeText(keptBytes)} of log. Drop it if its flow is gone.`,
      );
    }
  }

  private noteColumns(known: string[], logged: LoggedColumn[]): string[] {
    const added = logged.map(({ name }) => name).filter((name) => !known.includes(name));
    if (added.length === 0) return known;
    const message = `${this.table.name} has gained ${listOf(added, 'and')}. Changes have that from now on, and rows that do not change are not emitted again.`;
    this.context.warn('sql_new_column', message);
    return [...known, ...added];
  }

  private onTruncate(): void {
    const what = `${this.table.name} was truncated, and the log does not say which rows it had.`;
    if (this.config.onTruncate === 'continue') this.context.warn('sql_truncated', `${what} No removals were emitted.`);
    else
      throw new Fault(
        'sql_truncated',
        `${what} To go on without their removals, set onTruncate to "continue". Or: ${START_OVER}`,
      );
  }
}

export async function* followTable(config: WatchConfig, context: SourceContext): AsyncIterable<Chunk> {
  const database = await openDatabase(config, context, { readOnly: context.sampling });
  try {
    const table = await database.table(config.table);
    await checkFollowable(database, table);
    yield* followChanges(config, context, new TableFeed(config, database, table, context));
  } catch (error) {
    throw database.faultOf(error);
  } finally {
    await database.close();
  }
}
