import { defineProcessor } from '@millrace/sdk';
import { type Change, CRAWL_COUNTERS, decodeChanges, routeByChange } from '@millrace/sdk/kit/changes/changes';
import { CRAWL_DATABASE } from '@millrace/sdk/kit/crawl/capability';
import { SAMPLE_FOLDER, SAMPLE_ORIGIN } from '@millrace/sdk/kit/http/sample-origin';
import { type CrawlConfig, crawlConfig } from './crawl-settings.ts';

export const crawl = defineProcessor<CrawlConfig>({
  type: 'Crawl',
  category: 'source',
  form: 'source',
  effects: 'reads',
  reaches: 'http',
  icon: 'radar',
  summary: 'Crawls a site, and emits the pages that are new, updated or removed.',
  description:
    'Follows links and sitemaps from the seeds, obeys robots.txt, and remembers every URL in its crawl database, so ' +
    'each run emits only what has changed. Records have `url`, `contentType` and `body`, and the attribute `change`. ' +
    'An interrupted run goes on where it stopped. An outage never removes a page, and a suspicious number of ' +
    'removals waits for you on the Crawls screen, which also tells why a URL was not crawled. No script is run.',
  keywords: ['spider', 'scrape', 'web', 'site', 'sitemap', 'robots', 'mirror', 'index', 'recrawl'],
  keySettings: ['seeds'],
  config: crawlConfig,
  relationships: {
    new: 'Pages that were not delivered before.',
    updated: 'Pages whose content has changed.',
    removed: 'Pages that are gone, as {"url": ..., "reason": ...}.',
    failure:
      'Nothing comes here: a page that cannot be fetched is listed on the Crawls screen, and tried in the next run.',
  },
  counters: [...CRAWL_COUNTERS],
  examples: [
    {
      title: 'The first run finds every page new',
      config: { seeds: [`${SAMPLE_ORIGIN}/`], delay: '0s' },
      files: { [`${SAMPLE_FOLDER}/index.html`]: '<a href="tea.html">Tea</a>', [`${SAMPLE_FOLDER}/tea.html`]: 'Sencha' },
      input: [],
      output: {
        new: [
          { url: `${SAMPLE_ORIGIN}/`, contentType: 'text/html', body: '<a href="tea.html">Tea</a>' },
          { url: `${SAMPLE_ORIGIN}/tea.html`, contentType: 'text/html', body: 'Sencha' },
        ],
      },
    },
  ],
  offers: (config) => [
    CRAWL_DATABASE.offer({
      type: 'web',
      properties: {
        startLinks: config.seeds.map((seed) => Object.assign(new URL(seed), { username: '', password: '' }).href),
        depth: config.depth,
        maxItems: config.maxPages,
        include: config.include,
        exclude: config.exclude,
        ...(config.password !== undefined && { password: '********' }),
      },
      addresses: async () => (await import('./web/addresses.ts')).webAddresses(config),
    }),
  ],
  incremental: () => true,
  async *read(config, context) {
    yield* (await import('./web/crawler.ts')).crawlSite(config, context, Date.now);
  },
  decode: ({ bytes, detail }) => ({ records: decodeChanges(bytes, detail as Change[]) }),
  refine: routeByChange,
});
