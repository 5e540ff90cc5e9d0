import type { CrawlCounters, CrawlError } from '@millrace/flow/api';
import { type JsonObject, stringify } from '@millrace/records';
import type { Chunk, SourceContext } from '../../index.ts';
import type { Change } from '../changes/changes.ts';
import { CrawlDatabase, noCounts } from './database.ts';
import type { Item, Job } from './rows.ts';

const CHUNK_CHARACTERS = 2 ** 20;
/** Rows that one commit changes at most, so that a pass over a whole table takes little memory. */
const CHUNK_ROWS = 2000;

export type Failure = Pick<CrawlError, 'kind' | 'message'> & { httpStatus?: number; attempts?: number };

const runOf = (position: unknown): number | undefined => (position as { crawlRun?: number } | undefined)?.crawlRun;

/**
 * One run over a crawl database. The rows that it changes are committed with its next chunk, so no chunk may be made
 * between a row's change and its record.
 */
export class CrawlRun {
  private lines: string[] = [];
  private changes: Change[] = [];
  private characters = 0;
  private rows = 0;
  private counts: Partial<CrawlCounters> = {};

  /** Goes on with the run that `context.position` names, or makes the next one. Follow it with `prepare`. */
  static async open(context: SourceContext, now: () => number): Promise<CrawlRun> {
    const database = await CrawlDatabase.open(context.state);
    const last = await database.job();
    if (last && last.run === runOf(context.position) && last.state !== 'STOPPED') {
      return new CrawlRun(database, structuredClone(last), context, now);
    }
    if (last?.state === 'RUNNING') {
      database.saveJob({ ...last, state: 'STOPPED', message: 'It was left unfinished, and removed nothing.' });
    }
    const job: Job = {
      run: (last?.run ?? 0) + 1,
      state: 'RUNNING',
      started: new Date(now()).toISOString(),
      ended: null,
      counters: noCounts(),
      heldRemovals: 0,
      message: null,
      requests: 0,
    };
    database.totals.ops.initTable ||= Object.keys(database.totals.tables).length;
    // The engine forgets the position of a run that was given up, along with the records in its queues.
    const trusted = runOf(context.previousPosition) ?? 0;
    context.state.set('preparing', { trusted });
    return new CrawlRun(database, job, context, now);
  }

  private constructor(
    readonly database: CrawlDatabase,
    readonly job: Job,
    readonly context: SourceContext,
    readonly now: () => number,
  ) {}

  get number(): number {
    return this.job.run;
  }

  get hasEnded(): boolean {
    return this.job.state !== 'RUNNING';
  }

  get isChunkFull(): boolean {
    return this.characters >= CHUNK_CHARACTERS || this.rows >= CHUNK_ROWS;
  }

  /** Commits the run's start, and clears up after the runs before it. */
  async *prepare(): AsyncIterable<Chunk> {
    const { database, context } = this;
    const preparing = (await context.state.get('preparing')) as { trusted: number } | undefined;
    if (!preparing) return;
    yield this.chunk();
    for await (const [key] of database.origins.entries()) database.origins.delete(key);
    for await (const [, id] of database.frontier.entries()) {
      const item = (await database.items.get(id)) as Item;
      database.save({ ...item, queued: undefined }, item);
      yield* this.step();
    }
    if (preparing.trusted < this.number - 1) {
      for await (const [, item] of database.items.entries()) {
        if (!item.sent || item.sent.run <= preparing.trusted) continue;
        database.save(this.inDoubt(item, item.sent.change), item);
        yield* this.step();
      }
    }
    context.state.delete('preparing');
  }

  count(counter: keyof CrawlCounters): void {
    this.job.counters[counter]++;
    this.database.totals.counters[counter]++;
    this.counts[counter] = (this.counts[counter] ?? 0) + 1;
  }

  /** The row of an item whose record leaves now. */
  sent(item: Item, change: Change): Item {
    this.count(change);
    const isDelivered = change !== 'removed';
    return {
      ...item,
      status: isDelivered ? 'fetched' : 'gone',
      change,
      lastChanged: this.now(),
      isDelivered,
      sent: { run: this.number, change },
      owed: undefined,
      removal: undefined,
    };
  }

  unchanged(item: Item): Item {
    this.count('unchanged');
    return {
      ...item,
      status: 'fetched',
      change: 'unchanged',
      reason: undefined,
      removal: undefined,
      wellIn: this.number,
    };
  }

  emit(change: Change, record: JsonObject): void {
    const line = stringify(record);
    this.lines.push(line);
    this.changes.push(change);
    this.characters += line.length;
  }

  /** The row of an item that has nothing to deliver any more. If it ever had, it is up for removal. */
  withdrawn(item: Item, status: Item['status'], reason: string): Item {
    if (!item.isDelivered) return item.status === 'gone' ? item : { ...item, status, reason };
    return { ...item, status, reason, removal: { run: this.number, state: item.removal?.state ?? 'open', reason } };
  }

  /** The row of an item that the settings no longer cover. Each run finds that anew, so a discarded removal stays so. */
  leftOut(item: Item, reason: string): Item {
    if (item.isKept && item.status === 'excluded') return { ...item, reason };
    const next = this.withdrawn({ ...item, isKept: undefined }, 'excluded', reason);
    return { ...next, removal: next.removal && { ...next.removal, isLeftOut: true } };
  }

  /** The row of an item that could not be read. What is known of its content stands. */
  async failed(item: Item, { kind, message, httpStatus, attempts = 1 }: Failure): Promise<Item> {
    const time = new Date(this.now()).toISOString();
    const error = { id: item.id, time, run: this.number, kind, httpStatus: httpStatus ?? null, attempts, message };
    await this.database.noteError(error);
    this.count('failed');
    const shown = item.status === 'gone' ? {} : { status: 'error' as const, reason: message };
    return { ...item, ...shown, httpStatus, duplicateOf: undefined, failures: (item.failures ?? 0) + 1 };
  }

  async skip(id: string, reason: string, parent: string | undefined): Promise<void> {
    if (await this.database.noteSkip({ id, reason, parent: parent ?? null, run: this.number })) this.count('skipped');
  }

  /** Ends the run. Each remark is also a warning. */
  finish(remarks: [code: string, message: string][]): void {
    for (const [code, message] of remarks) this.context.warn(code, message);
    this.job.state = 'FINISHED';
    this.job.ended = new Date(this.now()).toISOString();
    this.job.message = remarks.map(([, message]) => message).join(' ') || null;
  }

  /** Notes that a row has changed, and yields a chunk when enough have. */
  *step(): Iterable<Chunk> {
    this.rows++;
    if (this.isChunkFull) yield this.chunk();
  }

  /** The records and counts since the last chunk. Its `detail` is each record's change. */
  chunk(): Omit<Chunk, 'position'> & { position: JsonObject } {
    const { database, lines, changes, counts } = this;
    this.job.heldRemovals = database.totals.heldRemovals;
    database.saveJob(this.job);
    database.flush();
    [this.lines, this.changes, this.counts, this.characters, this.rows] = [[], [], {}, 0, 0];
    return { bytes: Buffer.from(lines.join('\n')), detail: changes, counts, position: { crawlRun: this.number } };
  }

  private inDoubt(item: Item, change: Change): Item {
    if (change !== 'removed') return { ...item, sent: undefined, owed: change };
    const removal = { run: this.number, state: 'confirmed' as const, reason: item.reason ?? '' };
    return { ...item, sent: undefined, isDelivered: true, owed: 'new', removal };
  }
}
