import type { Chunk } from '@millrace/sdk';
import type { CrawlRun } from '@millrace/sdk/kit/crawl/crawl-run';
import { originOf } from '@millrace/sdk/kit/crawl/database';
import type { Item } from '@millrace/sdk/kit/crawl/rows';
import type { CrawlConfig } from '../crawl-settings.ts';
import type { Link } from './content.ts';
import type { Frontier } from './frontier.ts';
import type { Rules } from './rules.ts';

const MAX_SITEMAP_NESTING = 3;
const REMEMBERED = 20_000;
/** Marks a sitemap among stored links. No URL starts with it. */
const SITEMAP_MARK = '+';
const REFUSED = -1;

type Route = Pick<Item, 'depth' | 'parent' | 'sitemap' | 'hops'>;

/** Decides which URLs enter the frontier, and notes why the others do not. */
export class Discovery {
  /** The depths of URLs met lately, which spares the disk the links that are on every page. */
  private recent = new Map<string, number>();
  private older = new Map<string, number>();

  constructor(
    private readonly run: CrawlRun,
    private readonly frontier: Frontier,
    private readonly rules: Rules,
    private readonly config: CrawlConfig,
  ) {}

  /** Keeps a page's links for the runs in which it is not read, and follows them. */
  async follow(page: Item, links: Link[], refusal?: string): Promise<void> {
    const { maxLinks } = this.config;
    const kept = refusal ? [] : page.sitemap ? links : links.slice(0, maxLinks);
    const root = `${originOf(page.id)}/`;
    const lines = kept.map(({ url, isSitemap }) => {
      if (isSitemap) return SITEMAP_MARK + url;
      return url.startsWith(root) ? url.slice(root.length - 1) : url;
    });
    this.run.database.links.set(page.id, lines.join('\n'));
    for (const link of kept) await this.admit(link, this.routeFrom(page, link));
    const reason = refusal ?? `The page that links to it has more than ${maxLinks} links (maxLinks).`;
    for (const { url } of links.slice(kept.length, kept.length + maxLinks)) {
      if (!(await this.run.database.item(url))) await this.run.skip(url, this.rules.refusal(url) ?? reason, page.id);
    }
  }

  async followStored(page: Item): Promise<void> {
    for (const line of (await this.run.database.links.get(page.id))?.split('\n') ?? []) {
      const isSitemap = line.startsWith(SITEMAP_MARK);
      const whole = line.startsWith('/') ? originOf(page.id) + line : line;
      const url = this.rules.normalise(isSitemap ? line.slice(1) : whole);
      if (url) await this.admit({ url }, this.routeFrom(page, { url, isSitemap }));
    }
  }

  async admit({ url, modified }: Link, route: Route): Promise<void> {
    const { run, frontier, rules } = this;
    const { database } = run;
    const met = this.recent.get(url) ?? this.older.get(url);
    if (met !== undefined && met <= route.depth && modified === undefined) return;
    const refusal = rules.refusal(url, route.sitemap !== undefined);
    this.remember(url, refusal ? REFUSED : Math.min(route.depth, met ?? route.depth));
    if (refusal) return run.skip(url, refusal, route.parent);

    const known = await database.item(url);
    const isNewer = known?.nextFetch !== undefined && (modified ?? 0) > (known.lastFetched ?? 0);
    const due = isNewer && { nextFetch: undefined };
    if (known?.lastRun === run.number && !known.isUnlinked) {
      const isCloser = route.depth < known.depth;
      if (!isCloser && !isNewer) return;
      const item = { ...known, ...due, ...(isCloser && { depth: route.depth, parent: route.parent }) };
      if ((isNewer || known.queued) && !frontier.isTaken(url)) return frontier.add(item, known);
      database.save(item, known);
      return isCloser && !known.queued ? this.followAgain(item) : undefined;
    }

    const limit = this.limitOf(route) ?? (known ? undefined : await this.takeVariant(url));
    if (limit) return run.skip(url, limit, route.parent);
    if (known?.status !== 'excluded') await database.strike('skipped', url);
    const item: Item = {
      ...(known ?? { id: url, status: 'pending', firstSeen: run.now() }),
      ...due,
      ...route,
      sitemap: route.sitemap ?? known?.sitemap,
      hops: route.hops,
      priority: known?.ownPriority ?? rules.priorityOf(url),
      lastRun: run.number,
      isUnlinked: undefined,
    };
    // An unlinked page that has had its turn needs no second one when a link to it turns up.
    if (known?.lastRun === run.number) database.save(item, known);
    else frontier.add(item, known);
  }

  /** Queues the known URLs that no link has led to, and duplicates whose original is no more. Answers if any. */
  async *sweep(hasOriginal: (item: Item) => Promise<boolean>): AsyncGenerator<Chunk, boolean> {
    const { run, frontier, rules, config } = this;
    const { database } = run;
    const removesUnlinked = config.removeUnlinked && run.job.counters.failed === 0;
    let hasQueued = false;
    for await (const [, known] of database.items.entries()) {
      if (known.lastRun === run.number) {
        if (!known.duplicateOf || known.queued || (await hasOriginal(known))) continue;
        frontier.add({ ...known, nextFetch: undefined }, known);
        hasQueued = true;
      } else {
        const { id } = known;
        const spelling = rules.normalise(id);
        const outside =
          rules.refusal(id, known.sitemap !== undefined) ??
          rules.tooDeep(known.depth) ??
          (spelling === id ? undefined : `The settings now spell it ${spelling}.`);
        const reason = outside ?? (removesUnlinked ? 'Nothing links to it any more (removeUnlinked).' : undefined);
        const item = { ...known, lastRun: run.number, isUnlinked: true };
        if (reason) {
          const excluded = outside ? run.leftOut(item, reason) : run.withdrawn(item, 'excluded', reason);
          database.save({ ...excluded, duplicateOf: undefined }, known);
        } else frontier.add({ ...item, priority: known.ownPriority ?? rules.priorityOf(id) }, known);
        // Exclusion may leave duplicates without their original, which the next sweep finds.
        hasQueued ||= !reason || known.isDelivered === true;
        if (!reason) await database.strike('skipped', id);
      }
      yield* run.step();
    }
    return hasQueued;
  }

  /** A shorter route to a page is a shorter route to all that it leads to. */
  private followAgain(item: Item): Promise<void> {
    if (!item.redirectTo) return this.followStored(item);
    return this.admit({ url: item.redirectTo }, { depth: item.depth, parent: item.id, sitemap: item.sitemap });
  }

  private routeFrom({ id: parent, depth, sitemap = 0 }: Item, { isSitemap }: Link): Route {
    return isSitemap ? { parent, depth, sitemap: sitemap + 1 } : { parent, depth: depth + 1 };
  }

  private limitOf({ depth, sitemap = 0 }: Route): string | undefined {
    if (sitemap > MAX_SITEMAP_NESTING) return `It is a sitemap nested more than ${MAX_SITEMAP_NESTING} deep.`;
    return this.rules.tooDeep(depth);
  }

  /** Counts a new URL among those of its path, or tells why there is no room. */
  private async takeVariant(url: string): Promise<string | undefined> {
    const { database } = this.run;
    const { maxQueryVariants } = this.config;
    if (!this.rules.seeds.has(url) && (await database.countVariant(url, 0)) >= maxQueryVariants) {
      return `Its path has ${maxQueryVariants} URLs already that differ only in their query (maxQueryVariants).`;
    }
    await database.countVariant(url, 1);
  }

  private remember(url: string, depth: number): void {
    if (this.recent.size >= REMEMBERED) [this.older, this.recent] = [this.recent, new Map()];
    this.recent.set(url, depth);
  }
}
