import type { CrawlSource } from '../crawls/crawl-source.ts';
import { collectionsOf, describeSource, servedSource, servedSources } from '../crawls/datasources.ts';
import type { ServedFlows } from '../flows/served-flows.ts';
import type { Call, Handlers } from './router.ts';

/** The Fusion-style routes over crawl databases. */
export function crawlHandlers(flows: ServedFlows) {
  async function source({ id, concerns }: Pick<Call<'getDatasource'>, 'id' | 'concerns'>): Promise<CrawlSource> {
    const served = await servedSource(flows, id);
    concerns(served.flow);
    return served.source;
  }

  return {
    async listDatasources({ query: { collection } }) {
      const all = await servedSources(flows);
      const chosen = collection ? all.filter((served) => collectionsOf(served.source).includes(collection)) : all;
      return Promise.all(chosen.map(describeSource));
    },
    getDatasource: async ({ id }) => describeSource(await servedSource(flows, id)),
    crawlSummary: async (call) => (await source(call)).summary(),
    clearCrawl: async (call) => (await source(call)).clear(),
    crawlRows: async ({ table, query, ...call }) => (await source(call)).rows(table, query),
    clearCrawlTable: async ({ table, ...call }) => (await source(call)).clear(table),
    getCrawlItem: async ({ item, ...call }) => (await source(call)).item(item),
    forgetCrawlItem: async ({ item, ...call }) => (await source(call)).forget(item),
    changeCrawlItem: async ({ item, body, ...call }) => (await source(call)).change(item, body),
    async settleRemovals({ body: { action }, ...call }) {
      const count = await (await source(call)).settle(action);
      return action === 'confirm' ? { removed: count } : { removed: 0, discarded: count };
    },
    explainUrl: async ({ query, ...call }) => (await source(call)).explain(query.url),
    crawlJob: async (call) => (await source(call)).job(),
    setCrawlJob: async ({ body, ...call }) => (await source(call))[body.state === 'START' ? 'start' : 'stop'](),
    crawlHistory: async (call) => (await source(call)).history(),
  } satisfies Partial<Handlers>;
}
