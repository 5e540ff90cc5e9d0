import type { CrawlCounters, CrawlError, CrawlSkip, CrawlStatus, CrawlSummary } from '@millrace/flow/api';
import type { Json } from '@millrace/records';
import type { State } from '../../index.ts';
import { type Item, type Job, keyOf, Rows } from './rows.ts';

const KEPT_SKIPS = 10_000;
const KEPT_JOBS = 50;
const HIGHEST_PRIORITY = 5000;

interface Totals extends CrawlSummary {
  lastRun: number;
  /** Numbers the frontier's entries and the skipped rows in the order of their coming. */
  queuedSoFar: number;
  skippedSoFar: number;
}

export function noCounts(): CrawlCounters {
  return { new: 0, updated: 0, unchanged: 0, removed: 0, duplicate: 0, failed: 0, skipped: 0 };
}

export function noActivity(): Pick<CrawlSummary, 'counters' | 'ops'> {
  return {
    counters: { inserts: 0, ...noCounts() },
    ops: { initTable: 0, getItem: 0, processItem: 0, deleteItem: 0, dropTable: 0 },
  };
}

const padded = (number: number, width: number): string => String(number).padStart(width, '0');

/** The scheme, host and port of a normalised URL. Files have none. */
export function originOf(id: string): string {
  return /^https?:\/\/[^/]+/.exec(id)?.[0] ?? '';
}

/** Where an origin's entries are in the frontier. */
export function frontierPrefix(origin: string): string {
  return `${keyOf(origin).slice(-200)} `;
}

/** A datasource's tables, in its processor's state. `flush` belongs before every commit. */
export class CrawlDatabase {
  readonly items: Rows<Item>;
  readonly errors: Rows<CrawlError>;
  readonly skipped: Rows<CrawlSkip & { number: number }>;
  /** Each page's links, a line each, and within its origin as paths. */
  readonly links: Rows<string>;
  /** Per signature, the item that last was its original. */
  readonly originals: Rows<string>;
  /** The ids of the items that have a `removal`. */
  readonly removals: Rows<string>;
  /** The ids that wait for their turn: per origin by priority, then depth, then discovery. */
  readonly frontier: Rows<string>;
  /** How many items each path has that differ in their query alone. */
  readonly variants: Rows<number>;
  /** Per origin, the robots.txt that was last read. */
  readonly robots: Rows<string>;
  /** The origins that the current run has reached, and why it has given one up. */
  readonly origins: Rows<{ origin: string; left?: Pick<CrawlError, 'kind' | 'message'>; notice?: string }>;
  readonly skipOrder: Rows<string>;
  private readonly jobs: Rows<Job>;

  static async open(state: State): Promise<CrawlDatabase> {
    const totals = ((await state.get('totals')) as unknown as Totals | undefined) ?? {
      ...noActivity(),
      tables: { items: 0, errors: 0, skipped: 0 },
      statuses: {},
      heldRemovals: 0,
      lastRun: 0,
      queuedSoFar: 0,
      skippedSoFar: 0,
    };
    return new CrawlDatabase(state, structuredClone(totals));
  }

  private constructor(
    private readonly state: State,
    readonly totals: Totals,
  ) {
    this.items = new Rows(state, 'item/');
    this.errors = new Rows(state, 'error/');
    this.skipped = new Rows(state, 'skipped/');
    this.links = new Rows(state, 'links/');
    this.originals = new Rows(state, 'original/');
    this.removals = new Rows(state, 'removal/');
    this.frontier = new Rows(state, 'frontier/');
    this.variants = new Rows(state, 'variants/');
    this.robots = new Rows(state, 'robots/');
    this.origins = new Rows(state, 'origin/');
    this.skipOrder = new Rows(state, 'skip-order/');
    this.jobs = new Rows(state, 'job/');
  }

  flush(): void {
    this.state.set('totals', structuredClone(this.totals) as unknown as Json);
  }

  item(id: string): Promise<Item | undefined> {
    this.totals.ops.getItem++;
    return this.items.get(id);
  }

  /** `before` is the row that it replaces, from which the counts and indexes follow. */
  save(item: Item, before: Item | undefined): Item {
    this.items.set(item.id, item);
    if (!before) this.totals.counters.inserts++;
    this.reindex(item.id, before, item);
    return item;
  }

  /** Saves an item with a place in the frontier, in exchange for any that it had. */
  enqueue(item: Item, before: Item | undefined): Item {
    const rank = padded(HIGHEST_PRIORITY - (item.priority ?? 0), 4);
    const place = `${rank}${padded(item.depth, 7)}${padded(++this.totals.queuedSoFar, 12)}`;
    return this.save({ ...item, queued: frontierPrefix(originOf(item.id)) + place }, before);
  }

  async forget(item: Item): Promise<void> {
    this.items.delete(item.id);
    this.links.delete(item.id);
    this.reindex(item.id, item, undefined);
    await this.countVariant(item.id, -1);
    await this.disown(item);
  }

  /** The item is no longer the original of its content. */
  async disown({ id, signature }: Item): Promise<void> {
    if (signature && (await this.originals.get(signature)) === id) this.originals.delete(signature);
  }

  /** Answers how many items share the URL's path and have a query, after adding `amount`. */
  async countVariant(url: string, amount: number): Promise<number> {
    const query = url.indexOf('?');
    if (query < 0) return 0;
    const path = url.slice(0, query);
    const count = ((await this.variants.get(path)) ?? 0) + amount;
    if (count <= 0) this.variants.delete(path);
    else if (amount !== 0) this.variants.set(path, count);
    return count;
  }

  async noteError(error: CrawlError): Promise<void> {
    if (!(await this.errors.get(error.id))) this.totals.tables.errors++;
    this.errors.set(error.id, error);
  }

  /** Answers whether the URL was not listed yet. The oldest rows make room. */
  async noteSkip(skip: CrawlSkip): Promise<boolean> {
    const before = await this.skipped.get(skip.id);
    if (before?.run === skip.run && before.reason === skip.reason) return false;
    if (!before) this.totals.tables.skipped++;
    const number = ++this.totals.skippedSoFar;
    const slot = String(number % KEPT_SKIPS);
    const oldest = await this.skipOrder.get(slot);
    this.skipped.set(skip.id, { ...skip, number });
    this.skipOrder.set(slot, skip.id);
    if (oldest && (await this.skipped.get(oldest))?.number === number - KEPT_SKIPS)
      await this.strike('skipped', oldest);
    return !before;
  }

  /** Deletes a row that may be there. */
  async strike(table: 'errors' | 'skipped', id: string): Promise<void> {
    if (this.totals.tables[table] === 0 || !(await this[table].get(id))) return;
    this[table].delete(id);
    this.totals.tables[table]--;
  }

  job(run = this.totals.lastRun): Promise<Job | undefined> {
    return this.jobs.get(padded(run, 9));
  }

  saveJob(job: Job): void {
    this.jobs.set(padded(job.run, 9), structuredClone(job));
    if (job.run <= this.totals.lastRun) return;
    this.totals.lastRun = job.run;
    if (job.run > KEPT_JOBS) this.jobs.delete(padded(job.run - KEPT_JOBS, 9));
  }

  /** Newest first. */
  async history(): Promise<Job[]> {
    const jobs: Job[] = [];
    for await (const [, job] of this.jobs.entries()) jobs.unshift(job);
    return jobs;
  }

  private reindex(id: string, before: Item | undefined, after: Item | undefined): void {
    const { totals } = this;
    totals.tables.items += Number(!!after) - Number(!!before);
    totals.heldRemovals += Number(after?.removal?.state === 'held') - Number(before?.removal?.state === 'held');
    if (before?.status !== after?.status) {
      if (before) this.countStatus(before.status, -1);
      if (after) this.countStatus(after.status, 1);
    }
    if (before?.queued !== after?.queued) {
      if (before?.queued) this.frontier.delete(before.queued);
      if (after?.queued) this.frontier.set(after.queued, id);
    }
    if (after?.removal && !before?.removal) this.removals.set(id, id);
    else if (before?.removal && !after?.removal) this.removals.delete(id);
  }

  private countStatus(status: CrawlStatus, amount: number): void {
    const { statuses } = this.totals;
    statuses[status] = (statuses[status] ?? 0) + amount;
    if (statuses[status] === 0) delete statuses[status];
  }
}
