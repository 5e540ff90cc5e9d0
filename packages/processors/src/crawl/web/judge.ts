import { crc32 } from 'node:zlib';
import type { CrawlRun, Failure } from '@millrace/sdk/kit/crawl/crawl-run';
import type { Item } from '@millrace/sdk/kit/crawl/rows';
import type { CrawlConfig } from '../crawl-settings.ts';
import type { Discovery } from './discovery.ts';
import type { Answer, Ask, Page } from './fetcher.ts';
import type { Rules } from './rules.ts';

const DAY_MS = 86_400_000;
const [SHORTEST_INTERVAL_MS, LONGEST_INTERVAL_MS] = [60_000, 30 * DAY_MS];
const [UNCHANGED_RATE, CHANGED_RATE] = [1.4, 0.8];
const MAX_HOPS = 10;

/** Turns what a URL answered into its new row, its record and its links. */
export class Judge {
  private readonly readWith: number;

  constructor(
    private readonly run: CrawlRun,
    private readonly discovery: Discovery,
    private readonly rules: Rules,
    private readonly config: CrawlConfig,
  ) {
    const { canonical, compare, maxLinks, stripParameters, sortQuery } = config;
    this.readWith = crc32(JSON.stringify([canonical, compare, maxLinks, stripParameters, sortQuery]));
  }

  /** How much must be asked of a URL. Only content that is safely downstream can go unread. */
  needs({ isDelivered, owed, removal, nextFetch = 0, failures, etag, lastModified, readWith }: Item): Ask {
    if (!isDelivered || owed || removal || readWith !== this.readWith) return 'page';
    if (nextFetch > this.run.now() && !failures) return 'nothing';
    return etag || lastModified ? 'ifChanged' : 'page';
  }

  /** The other item that delivers this content, if one does. */
  async originalOf(id: string, signature: string | undefined): Promise<string | undefined> {
    const { database, number } = this.run;
    const holder = signature && (await database.originals.get(signature));
    const item = holder && holder !== id ? await database.item(holder) : undefined;
    return item?.isDelivered && item.signature === signature && item.removal?.run !== number ? item.id : undefined;
  }

  async settle(before: Item, answer: Answer): Promise<void> {
    const { run, discovery } = this;
    const { database } = run;
    database.totals.ops.processItem++;
    const item: Item = { ...before, queued: undefined };
    const save = (next: Item): Item => database.save(next, before);
    if (answer.is === 'failed') return discovery.followStored(save(await run.failed(item, answer.failure)));

    if (item.failures) await database.strike('errors', item.id);
    const httpStatus = 'httpStatus' in answer ? answer.httpStatus : undefined;
    Object.assign(item, { failures: undefined, redirectTo: undefined, duplicateOf: undefined });
    if (httpStatus) Object.assign(item, { httpStatus, lastFetched: run.now() });
    switch (answer.is) {
      case 'unchanged':
        return discovery.followStored(save(this.unchanged(item, httpStatus !== undefined)));
      case 'forbidden':
        await run.skip(item.id, answer.reason, item.parent);
        return void save(run.withdrawn(item, 'excluded', answer.reason));
      case 'missing': {
        const failure: Failure = { kind: 'http', httpStatus, message: answer.reason };
        const wasDelivered = item.isDelivered || item.status === 'gone';
        return void save(wasDelivered ? run.withdrawn(item, 'error', answer.reason) : await run.failed(item, failure));
      }
      case 'moved':
        return this.moved(item, answer.to, answer.reason, save);
      case 'page':
        if (before.status === 'excluded' || before.status === 'gone') await database.strike('skipped', item.id);
        return this.page(item, answer, save);
    }
  }

  /** For a page that shows what many others show too. Its content and its links stand. */
  async suspend(before: Item, reason: string): Promise<void> {
    const { run } = this;
    const failed = await run.failed(
      { ...before, queued: undefined },
      { kind: 'http', httpStatus: 200, message: reason },
    );
    await this.discovery.followStored(run.database.save(run.withdrawn(failed, 'error', reason), before));
  }

  private async moved(item: Item, to: string, reason: string, save: (item: Item) => Item): Promise<void> {
    const { run } = this;
    const chain: Item[] = [];
    let next: string | undefined = to;
    while (next && next !== item.id && chain.length < MAX_HOPS) {
      const hop: Item | undefined = await run.database.item(next);
      next = hop?.lastRun === run.number && !hop.queued && chain.push(hop) ? hop.redirectTo : undefined;
    }
    const hops = (item.hops ?? 0) + 1;
    if (next !== item.id && hops <= MAX_HOPS) {
      save({ ...run.withdrawn(item, 'redirect', reason), redirectTo: to });
      return this.discovery.admit({ url: to }, { depth: item.depth, parent: item.id, sitemap: item.sitemap, hops });
    }
    // A loop is a site's mistake, and no sign that its pages are gone.
    const failure: Failure = {
      kind: 'redirect-loop',
      httpStatus: item.httpStatus,
      message: 'Its redirects never end.',
    };
    save(await run.failed(item, failure));
    for (const hop of chain) {
      const failed = await run.failed({ ...hop, removal: undefined, redirectTo: undefined }, failure);
      await this.discovery.followStored(run.database.save(failed, hop));
    }
  }

  private async page(known: Item, page: Page, save: (item: Item) => Item): Promise<void> {
    const { run, rules } = this;
    const { contentType, language, signature, links, directives, canonical, isSitemap } = page.content;
    const item: Item = { ...known, contentType, language, wellIn: run.number, readWith: this.readWith };
    if (this.config.canonical && canonical && canonical !== item.id && !rules.refusal(canonical)) {
      await this.moved(item, canonical, `Its canonical URL is ${canonical}.`, save);
      return this.discovery.follow(item, links);
    }
    let next: Item;
    if (isSitemap) {
      const reason = `It is a sitemap of ${links.length} URLs, which is followed and not delivered.`;
      next = run.withdrawn({ ...item, sitemap: item.sitemap ?? 1 }, 'fetched', reason);
    } else if (directives.includes('noindex')) {
      next = run.withdrawn(item, 'excluded', 'It asks not to be indexed (noindex).');
    } else {
      const duplicateOf = await this.originalOf(item.id, signature);
      if (duplicateOf) {
        run.count('duplicate');
        const reason = `It has the same content as ${duplicateOf}.`;
        next = { ...run.withdrawn(item, 'duplicate', reason), sameAs: signature, duplicateOf };
      } else next = await this.original(item, page);
    }
    const refusal = directives.includes('nofollow') ? 'The page that links to it says nofollow.' : undefined;
    await this.discovery.follow(save(next), links, refusal);
  }

  private async original(known: Item, { content, etag, lastModified, finalUrl }: Page): Promise<Item> {
    const { run } = this;
    const { signature, contentType, body = '' } = content;
    const item = { ...known, signature, etag, lastModified, reason: undefined };
    const change = known.isDelivered ? (known.owed ?? (known.signature !== signature && 'updated')) : 'new';
    if (known.signature && known.signature !== signature) await run.database.disown(known);
    if (change || known.removal || known.status !== 'fetched') run.database.originals.set(signature, item.id);
    if (!change) return this.unchanged(item, true);
    const { id: url, metadata } = item;
    run.emit(change, { url, ...(finalUrl && { finalUrl }), contentType, ...(metadata && { metadata }), body });
    return { ...run.sent(item, change), ...this.schedule(change === 'new' ? undefined : item.interval, CHANGED_RATE) };
  }

  private unchanged(item: Item, wasAsked: boolean): Item {
    return { ...this.run.unchanged(item), ...(wasAsked && this.schedule(item.interval, UNCHANGED_RATE)) };
  }

  private schedule(last: number | undefined, rate: number): Pick<Item, 'interval' | 'nextFetch'> {
    if (this.config.recheck === 'always') return { interval: undefined, nextFetch: undefined };
    const interval = Math.min(
      LONGEST_INTERVAL_MS,
      Math.max(SHORTEST_INTERVAL_MS, last ? Math.round(last * rate) : DAY_MS),
    );
    return { interval, nextFetch: this.run.now() + interval };
  }
}
