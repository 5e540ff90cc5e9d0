import type { Failure } from '@millrace/sdk/kit/crawl/crawl-run';
import { type CrawlDatabase, frontierPrefix, originOf } from '@millrace/sdk/kit/crawl/database';
import type { Item } from '@millrace/sdk/kit/crawl/rows';

const READ_AHEAD = 200;

/** An origin in the current run. */
export interface Host {
  origin: string;
  /** Requests under way. */
  active: number;
  answers: number;
  failuresInARow: number;
  hasAnsweredWell: boolean;
  /** Why it gets no more requests in this run. */
  left?: Failure;
  /** The signature of the maintenance notice that it shows. */
  notice?: string;
  /** The front of its part of the frontier. */
  ahead: [key: string, id: string][];
  hasMore: boolean;
}

/** Hands out the URLs that wait on disk. One stays there until its row is saved without `queued`, so a crash loses none. */
export class Frontier {
  readonly hosts = new Map<string, Host>();
  private readonly taken = new Set<string>();

  static async open(database: CrawlDatabase): Promise<Frontier> {
    const frontier = new Frontier(database);
    for await (const [, known] of database.origins.entries()) frontier.addHost(known);
    return frontier;
  }

  private constructor(private readonly database: CrawlDatabase) {}

  hostOf(url: string): Host {
    const origin = originOf(url);
    const known = this.hosts.get(origin);
    if (known) return known;
    this.database.origins.set(origin, { origin });
    return this.addHost({ origin });
  }

  add(item: Item, before: Item | undefined): void {
    const queued = this.database.enqueue(item, before).queued as string;
    const host = this.hostOf(item.id);
    host.hasMore = true;
    if (queued < (host.ahead.at(-1)?.[0] ?? '')) host.ahead = [];
  }

  /** Call `release` once its answer has been saved. */
  async take(host: Host): Promise<Item | undefined> {
    if (host.ahead.length === 0 && host.hasMore) await this.readAhead(host);
    const [, id] = host.ahead.shift() ?? [];
    if (id === undefined) return undefined;
    this.taken.add(id);
    return this.database.item(id);
  }

  isTaken(id: string): boolean {
    return this.taken.has(id);
  }

  release(id: string): void {
    this.taken.delete(id);
  }

  leave(host: Host, why: Failure, notice?: string): void {
    Object.assign(host, { left: why, notice });
    this.database.origins.set(host.origin, { origin: host.origin, left: why, notice });
  }

  private addHost(known: Pick<Host, 'origin' | 'left' | 'notice'>): Host {
    const host = {
      ...known,
      active: 0,
      answers: 0,
      failuresInARow: 0,
      hasAnsweredWell: false,
      ahead: [],
      hasMore: true,
    };
    this.hosts.set(host.origin, host);
    return host;
  }

  private async readAhead(host: Host): Promise<void> {
    for await (const entry of this.database.frontier.entries(frontierPrefix(host.origin))) {
      if (!this.taken.has(entry[1]) && host.ahead.push(entry) === READ_AHEAD) return;
    }
    host.hasMore = false;
  }
}
