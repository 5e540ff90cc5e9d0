import { MemoryState } from '@millrace/sdk';
import { CrawlDatabase, CrawlEdits, explain } from '@millrace/sdk/kit/crawl/index';
import { crawl } from '../packages/processors/src/crawl/crawl.ts';
import { crawlConfig } from '../packages/processors/src/crawl/crawl-settings.ts';
import { webAddresses } from '../packages/processors/src/crawl/web/addresses.ts';
import { crawlSite } from '../packages/processors/src/crawl/web/crawler.ts';
import { runProcessor } from '../packages/processors/src/testing/index.ts';
import { MockSite } from './mock-site.ts';

/** A mock site with one crawl database over many runs, and a clock that only the test moves. */
export async function crawlOf(pages, settings = {}) {
  const site = await MockSite.start(pages);
  const state = new MemoryState();
  const config = { seeds: [`${site.origin}/`], delay: '0s', retries: 0, ...settings };
  const clock = { now: Date.UTC(2030, 0, 1) };
  const definition = { ...crawl, read: (parsed, context) => crawlSite(parsed, context, () => clock.now) };
  const database = () => CrawlDatabase.open(state);
  let previousPosition: unknown;

  /** An abandoned run leaves no position behind. */
  async function run({ abandoned = false, resumed = false } = {}) {
    site.requests = [];
    const position = resumed ? previousPosition : undefined;
    const result = await runProcessor(definition, { config, state, previousPosition, position });
    if (!abandoned) previousPosition = result.positions.at(-1);
    const changes = Object.entries(result.output).map(([name, records]) => [
      name,
      records.map(({ url }) => url.replace(site.origin, '')).sort(),
    ]);
    return {
      ...result,
      changes: Object.fromEntries(changes),
      warnings: result.context.warnings.map(({ code }) => code),
    };
  }

  async function edit(job) {
    const edits = new CrawlEdits(await database(), async () => {});
    await job(edits);
    await edits.commit();
  }

  return {
    site,
    config,
    clock,
    run,
    edit,
    database,
    item: async (path) => (await database()).items.get(site.origin + path),
    held: async () => (await database()).totals.heldRemovals,
    why: async (url) => (await explain(await database(), webAddresses(crawlConfig.parse(config)), url)).message,
  };
}
