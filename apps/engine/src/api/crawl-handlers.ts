import type { CrawlSource } from '../crawls/crawl-source.ts';
import { collectionsOf, describeSource, servedSource, servedSources } from '../crawls/datasources.ts';
import type { ServedFlows } from '../flows/served-flows.ts';
import type { Handlers } from './router.ts';

/** The Fusion-style routes over crawl databases. */
export function crawlHandlers(flows: ServedFlows) {
  const source = async (id: string): Promise<CrawlSource> => (await servedSource(flows, id)).source;

  return {
    async listDatasources({ query: { collection } }) {
      const all = await servedSources(flows);
      const chosen = collection ? all.filter((served) => collectionsOf(served.source).includes(collection)) : all;
      return Promise.all(chosen.map(describeSource));
    },
    getDatasource: async ({ id }) => describeSource(await servedSource(flows, id)),
    crawlSummary: async ({ id }) => (await source(id)).summary(),
    clearCrawl: async ({ id }) => (await source(id)).clear(),
    crawlRows: async ({ id, table, query }) => (await source(id)).rows(table, query),
    clearCrawlTable: async ({ id, table }) => (await source(id)).clear(table),
    getCrawlItem: async ({ id, item }) => (await source(id)).item(item),
    forgetCrawlItem: async ({ id, item }) => (await source(id)).forget(item),
    changeCrawlItem: async ({ id, item, body }) => (await source(id)).change(item, body),
    async settleRemovals({ id, body: { action } }) {
      const count = await (await source(id)).settle(action);
      return action === 'confirm' ? { removed: count } : { removed: 0, discarded: count };
    },
    explainUrl: async ({ id, query }) => (await source(id)).explain(query.url),
    crawlJob: async ({ id }) => (await source(id)).job(),
    setCrawlJob: async ({ id, body }) => (await source(id))[body.state === 'START' ? 'start' : 'stop'](),
    crawlHistory: async ({ id }) => (await source(id)).history(),
  } satisfies Partial<Handlers>;
}
