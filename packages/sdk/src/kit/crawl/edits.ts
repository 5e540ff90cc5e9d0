import type { CrawlItemChange, CrawlTable } from '@millrace/flow/api';
import type { JsonObject } from '@millrace/records';
import { type CrawlDatabase, noActivity } from './database.ts';
import type { Item, Rows } from './rows.ts';

const ROWS_PER_COMMIT = 4000;

/** What people do to a crawl database. Its processor must not be working meanwhile. */
export class CrawlEdits {
  private rows = 0;

  constructor(
    private readonly database: CrawlDatabase,
    private readonly commitState: () => Promise<void>,
  ) {}

  commit(): Promise<void> {
    this.database.flush();
    return this.commitState();
  }

  async forget(item: Item): Promise<void> {
    await this.database.forget(item);
    await this.database.strike('errors', item.id);
    this.database.totals.ops.deleteItem++;
  }

  async change(item: Item, { nextFetch, priority, metadata }: CrawlItemChange, now: number): Promise<Item> {
    const { database } = this;
    const changed = { ...item };
    if (nextFetch !== undefined) changed.nextFetch = nextFetch === 'now' ? now : Date.parse(nextFetch);
    if (priority !== undefined) Object.assign(changed, { priority, ownPriority: priority });
    if (metadata) {
      const merged = Object.entries({ ...item.metadata, ...metadata }).filter(([, value]) => value !== null);
      changed.metadata = merged.length > 0 ? (Object.fromEntries(merged) as JsonObject) : undefined;
    }
    const job = await database.job();
    const isWantedAgain = nextFetch === 'now' && job?.state === 'RUNNING' && item.lastRun === job.run;
    const moves = item.queued ? priority !== undefined : isWantedAgain;
    return moves ? database.enqueue(changed, item) : database.save(changed, item);
  }

  /** Answers how many there were. Confirmed ones leave when the processor next reads. */
  async settleHeld(action: 'confirm' | 'discard'): Promise<number> {
    const { database } = this;
    const count = database.totals.heldRemovals;
    for await (const [, id] of database.removals.entries()) {
      const item = await database.items.get(id);
      if (item?.removal?.state !== 'held') continue;
      const removal = action === 'confirm' ? { ...item.removal, state: 'confirmed' as const } : undefined;
      const isKept = (action === 'discard' && item.removal.isLeftOut) || undefined;
      database.save({ ...item, removal, isKept }, item);
      await this.step();
    }
    const job = await database.job();
    if (job) database.saveJob({ ...job, heldRemovals: 0, hold: undefined });
    return count;
  }

  async drop(table: CrawlTable): Promise<void> {
    const { database } = this;
    if (table === 'items') {
      // An unfinished run has nothing left to go on from.
      const job = await database.job();
      if (job?.state === 'RUNNING') database.saveJob({ ...job, state: 'STOPPED', message: 'Its items were cleared.' });
      await this.each(database.items, (_, item) => database.forget(item));
      await this.each(database.robots, (key) => database.robots.delete(key));
    } else {
      await this.each<unknown>(database[table], (key) => database.strike(table, key));
      if (table === 'skipped') await this.each(database.skipOrder, (key) => database.skipOrder.delete(key));
    }
    database.totals.ops.dropTable++;
  }

  async clear(): Promise<void> {
    for (const table of ['items', 'errors', 'skipped'] as const) await this.drop(table);
    Object.assign(this.database.totals, noActivity());
  }

  private async each<Row>(rows: Rows<Row>, act: (key: string, row: Row) => unknown): Promise<void> {
    for await (const [key, row] of rows.entries()) {
      await act(key, row);
      await this.step();
    }
  }

  private async step(): Promise<void> {
    if (++this.rows % ROWS_PER_COMMIT === 0) await this.commit();
  }
}
