import { type Chunk, Fault, type SourceContext } from '@millrace/sdk';
import { withinTimerLimit } from '@millrace/sdk/kit/async/timer-limit';
import { CrawlRun } from '@millrace/sdk/kit/crawl/crawl-run';
import { originOf } from '@millrace/sdk/kit/crawl/database';
import { deliverRemovals, judgeRemovals } from '@millrace/sdk/kit/crawl/removals';
import type { Item } from '@millrace/sdk/kit/crawl/rows';
import type { CrawlConfig } from '../crawl-settings.ts';
import type { Reading } from './content.ts';
import { Discovery } from './discovery.ts';
import { type Answer, Fetcher } from './fetcher.ts';
import { Frontier, type Host } from './frontier.ts';
import { Judge } from './judge.ts';
import { Probation } from './probation.ts';
import { Rules } from './rules.ts';

/** Over all hosts, for each worker. */
const MAX_REQUESTS = 128;
const MAX_FAILURES_IN_A_ROW = 5;
const MAX_SEED_HOPS = 10;
/** Every commit waits for the disk, so answers that come quickly share one. */
const COMMIT_EVERY_MS = 100;
const SAMPLE = { maxPages: 10, maxDuration: 3000, retries: 0 };
const NOTICE = 'Many pages that differed now show one and the same content, like a maintenance or sign-in page.';

type Remark = [code: string, message: string];

interface Arrival {
  id: string;
  host: Host;
  answer: Answer;
  wasRequested: boolean;
}

/** One run's loop. Requests overlap, but their answers change the database one at a time, between chunks. */
class Crawler {
  private readonly discovery: Discovery;
  private readonly judge: Judge;
  private readonly probation = new Probation();
  private readonly arrivals: Arrival[] = [];
  private readonly startedAt: number;
  private underWay = 0;
  private requested: number;
  private fault: unknown;
  private wake = (): void => {};

  constructor(
    private readonly run: CrawlRun,
    private readonly frontier: Frontier,
    private readonly fetcher: Fetcher,
    private readonly rules: Rules,
    private readonly config: CrawlConfig,
  ) {
    this.discovery = new Discovery(run, frontier, rules, config);
    this.judge = new Judge(run, this.discovery, rules, config);
    this.startedAt = run.now();
    this.requested = run.job.requests;
  }

  async *crawl(): AsyncIterable<Chunk> {
    const { run, judge, discovery } = this;
    for (const url of this.rules.seeds) await discovery.admit({ url }, { depth: 0, parent: undefined });
    const hasOriginal = async ({ id, sameAs }: Item): Promise<boolean> => !!(await judge.originalOf(id, sameAs));
    let cutShort: string | undefined;
    for (;;) {
      yield* this.emptyFrontier();
      // The pages that nothing links to any more may be what shows that a changed one is a maintenance notice.
      const sweeps = this.probation.isEmpty || !this.config.removeUnlinked;
      const hasQueued = sweeps && !(await this.hasWaiting()) && (yield* discovery.sweep(hasOriginal));
      const isSpent = (await this.hasWaiting()) && this.spentBudget();
      if (hasQueued && !isSpent) continue;
      const hadProbation = !this.probation.isEmpty;
      yield* this.endProbation(true);
      cutShort = isSpent || undefined;
      if (cutShort || !hadProbation) break;
    }

    const remarks = await this.troubles();
    if (cutShort)
      remarks.push(['crawl_cut_short', `The run ended at ${cutShort}, with pages left, and removed nothing.`]);
    else {
      const guard = { nameOf: (origin: string) => `pages of ${origin}`, doubt: (origin: string) => this.doubt(origin) };
      yield* judgeRemovals(run, guard);
    }
    if (run.context.sampling && run.job.counters.new === 0 && remarks[0]) throw new Fault(...remarks[0]);
    const { failed } = run.job.counters;
    if (failed > 0 && remarks.length === 0 && !run.context.sampling) {
      const where = 'See the Crawls screen, or "millrace crawls errors".';
      run.context.warn('pages_not_fetched', `${failed} of the URLs could not be fetched. ${where}`);
    }
    run.finish(run.context.sampling ? [] : remarks);
  }

  private async *emptyFrontier(): AsyncIterable<Chunk> {
    const { run, arrivals } = this;
    let commitAt = 0;
    let isDirty = false;
    for (;;) {
      await this.launch();
      if (this.underWay === 0) return;
      if (arrivals.length === 0) await this.wait(isDirty ? commitAt - performance.now() : undefined);
      run.context.signal.throwIfAborted();
      if (this.fault) throw this.fault;
      const arrival = arrivals.shift();
      if (arrival) {
        await this.receive(arrival);
        yield* this.endProbation(false);
        yield* run.step();
        isDirty = true;
      }
      if (!isDirty || performance.now() < commitAt) continue;
      await this.launch();
      yield run.chunk();
      [isDirty, commitAt] = [false, performance.now() + COMMIT_EVERY_MS];
    }
  }

  private wait(ms: number | undefined): Promise<void> {
    if (this.fault) return Promise.resolve();
    return new Promise((resolve) => {
      const timer = ms === undefined ? undefined : setTimeout(resolve, withinTimerLimit(Math.max(1, ms)));
      this.wake = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  private async launch(): Promise<void> {
    const { frontier } = this;
    const most = MAX_REQUESTS * (this.run.context.relay?.workers ?? 1);
    for (const host of [...frontier.hosts.values()]) {
      while (host.active < this.config.concurrency && this.underWay < most && !this.spentBudget()) {
        const item = await frontier.take(host);
        if (!item) break;
        this.visit(host, item);
        // To the back of the line, so that every host gets its turns when there are more hosts than requests.
        frontier.hosts.delete(host.origin);
        frontier.hosts.set(host.origin, host);
      }
    }
  }

  private visit(host: Host, item: Item): void {
    const ask = this.judge.needs(item);
    const wasRequested = !host.left && ask !== 'nothing';
    host.active++;
    this.underWay++;
    this.requested += Number(wasRequested);
    const answering = host.left
      ? Promise.resolve<Answer>({ is: 'failed', failure: host.left })
      : this.fetcher.visit(item, ask);
    answering
      .then((answer) => this.arrivals.push({ id: item.id, host, answer, wasRequested }))
      .catch((error) => {
        this.fault ??= error;
      })
      .finally(() => this.wake());
  }

  private async receive({ id, host, answer, wasRequested }: Arrival): Promise<void> {
    const { run, frontier, discovery } = this;
    host.active--;
    host.answers++;
    this.underWay--;
    run.job.requests += Number(wasRequested);
    await this.noteRobots();
    const item = (await run.database.item(id)) as Item;
    if (wasRequested || answer.is === 'failed') this.noteHealth(host, item, answer);
    if (answer.is === 'page' && !answer.content.isSitemap) {
      if (answer.content.signature === host.notice) {
        frontier.release(id);
        return this.judge.suspend(item, NOTICE);
      }
      const former = item.isDelivered && item.signature !== answer.content.signature ? item.signature : undefined;
      if (this.probation.offer(host, id, answer, former)) {
        // Its old links are followed meanwhile: they lead to the pages that can bear it out.
        if (!this.config.removeUnlinked) await discovery.followStored(item);
        return;
      }
    }
    frontier.release(id);
    await this.judge.settle(item, answer);
  }

  private async noteRobots(): Promise<void> {
    for (const [origin, robots] of this.fetcher.newRobots.splice(0)) {
      this.run.database.robots.set(origin, robots.text);
      for (const location of this.config.sitemaps ? robots.sitemaps : []) {
        const url = this.rules.normalise(location, origin);
        if (url) await this.discovery.admit({ url }, { depth: 0, parent: `${origin}/robots.txt`, sitemap: 1 });
      }
    }
  }

  private noteHealth(host: Host, item: Item, answer: Answer): void {
    if (host.left) return;
    if (answer.is !== 'failed') {
      Object.assign(host, { failuresInARow: 0, hasAnsweredWell: true });
      return;
    }
    const { failure } = answer;
    if (answer.host === 'down') this.frontier.leave(host, failure);
    // Pages that are always refused must not keep the crawl from those behind them, run after run.
    const isKnownBad = host.hasAnsweredWell && failure.httpStatus && failure.httpStatus === item.httpStatus;
    if (answer.host !== 'suspect' || isKnownBad || ++host.failuresInARow < MAX_FAILURES_IN_A_ROW) return;
    const message = `Its host was left alone after ${MAX_FAILURES_IN_A_ROW} failures in a row. ${failure.message}`;
    this.frontier.leave(host, { kind: failure.kind, attempts: 0, message });
  }

  private async *endProbation(all: boolean): AsyncIterable<Chunk> {
    const { run, frontier, judge } = this;
    for (const { host, pages, isNotice } of this.probation.ripe(all)) {
      const left = { kind: 'http' as const, attempts: 0, message: `Its host was left alone. ${NOTICE}` };
      if (isNotice) frontier.leave(host, left, pages[0]?.[1].content.signature);
      for (const [id, page] of pages) {
        const item = (await run.database.item(id)) as Item;
        frontier.release(id);
        await (isNotice ? judge.suspend(item, NOTICE) : judge.settle(item, page));
      }
      yield* run.step();
    }
  }

  private async hasWaiting(): Promise<boolean> {
    for await (const [, id] of this.run.database.frontier.entries()) if (!this.frontier.isTaken(id)) return true;
    return false;
  }

  private spentBudget(): string | undefined {
    const { maxPages, maxDuration = Number.POSITIVE_INFINITY } = this.config;
    if (this.requested >= maxPages) return `its limit of ${maxPages} pages (maxPages)`;
    return this.run.now() - this.startedAt >= maxDuration ? 'its time limit (maxDuration)' : undefined;
  }

  /** Why a seed, or what it redirects to, gave nothing in this run. */
  private async troubleOf(seed: string): Promise<string | undefined> {
    const { database, number } = this.run;
    let item = await database.items.get(seed);
    for (let hops = 0; item?.redirectTo && hops < MAX_SEED_HOPS; hops++) {
      const refusal = this.rules.refusal(item.redirectTo, item.sitemap !== undefined);
      if (refusal) return `It has moved to ${item.redirectTo}. ${refusal} Make that address the seed.`;
      item = await database.items.get(item.redirectTo);
    }
    return item?.wellIn === number || item?.queued ? undefined : (item?.reason ?? 'It was not reached.');
  }

  private async doubt(origin: string): Promise<string | undefined> {
    const seeds = [...this.rules.seeds].filter((seed) => originOf(seed) === origin);
    const troubles = await Promise.all(seeds.map((seed) => this.troubleOf(seed)));
    const isSilent = seeds.length > 0 && troubles.every(Boolean);
    if (this.frontier.hosts.get(origin)?.notice) return 'many pages show one and the same content';
    return isSilent ? 'none of its seeds answered well' : undefined;
  }

  private async troubles(): Promise<Remark[]> {
    const remarks: Remark[] = [];
    const left = [...this.frontier.hosts.values()].filter((host) => host.left);
    for (const { origin, left: why } of left.slice(0, 3)) {
      remarks.push(['host_left', `${origin} was not crawled to the end. ${why?.message}`]);
    }
    for (const seed of this.rules.seeds) {
      const trouble = remarks.length < 3 && !this.frontier.hostOf(seed).left && (await this.troubleOf(seed));
      if (trouble) remarks.push(['seed_failed', `The seed ${seed} gave nothing. ${trouble}`]);
    }
    return remarks;
  }
}

async function readingOf({ compare }: CrawlConfig, { normalise }: Rules): Promise<Reading> {
  if (compare === undefined) return { normalise };
  const { selector, textOf, treeOf } = await import('../html/selectors.ts');
  const find = selector(compare);
  return { normalise, compared: (html) => find(treeOf(html)).map(textOf).join('\n') };
}

export async function* crawlSite(given: CrawlConfig, context: SourceContext, now: () => number): AsyncIterable<Chunk> {
  const config = context.sampling ? { ...given, ...SAMPLE } : given;
  const rules = new Rules(config);
  const reading = await readingOf(config, rules);
  const run = await CrawlRun.open(context, now);
  yield* run.prepare();
  if (!run.hasEnded) {
    const fetcher = new Fetcher(config, rules, reading, context, now);
    try {
      yield* new Crawler(run, await Frontier.open(run.database), fetcher, rules, config).crawl();
    } finally {
      await fetcher.close();
    }
  }
  yield* deliverRemovals(run, 'url');
}
