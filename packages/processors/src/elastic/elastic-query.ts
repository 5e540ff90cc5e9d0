import { isNumber, type JsonObject, RecordError, toJson } from '@millrace/records';
import { type Chunk, defineProcessor, jsonObject, type Query, type SourceContext, setting } from '@millrace/sdk';
import { answering } from '@millrace/sdk/kit/queries/answering';
import { objectTerm } from '@millrace/sdk/kit/queries/query';
import { presetSetting } from '@millrace/sdk/kit/units/rules';
import { z } from 'zod';
import { accessSettings, urlSetting } from './settings.ts';

const NOT_HITS = ['aggs', 'aggregations', 'suggest'];

function searchProblem(search: JsonObject = {}): string | undefined {
  const other = NOT_HITS.find((name) => Object.hasOwn(search, name));
  if (other) return `ElasticQuery gives hits, so "${other}" would be lost. Remove it, or ask with HttpFetch.`;
  const { size = 1 } = search;
  return isNumber(size) && Number.isInteger(Number(size)) && Number(size) > 0
    ? undefined
    : '"size" is a whole number from 1.';
}

const config = z.strictObject({
  url: urlSetting,
  index: setting(
    z.string().regex(/^(?!\.\.?$)[^\s/\\?#]+$/, 'Give names or patterns with commas between them, and no spaces.'),
    'Index',
    'An index, an alias, or several, such as logs-*,archive.',
  ),
  search: setting(
    jsonObject()
      .superRefine((search, context) => {
        const problem = searchProblem(search ?? {});
        if (problem) context.addIssue(problem);
      })
      .optional(),
    'Search',
    'The body of a search, such as {"query": {"match": {"title": "weir"}}, "sort": ["date"]}. A size in it is a limit.',
    { widget: 'json', placeholder: 'All documents' },
  ),
  fields: setting(
    z.array(z.string().min(1)).min(1).optional(),
    'Fields',
    'The fields to keep, such as title or author.*.',
    {
      placeholder: 'All fields',
    },
  ),
  limit: setting(z.int().positive().optional(), 'Limit', 'The most hits to read for one search.', {
    placeholder: 'No limit',
  }),
  preset: presetSetting("Reads an index like Sugarcube's, and gives units. The search uses the stored names, with $."),
  pageSize: setting(
    z.int().min(1).max(10_000).default(1000),
    'Page size',
    'Hits for each request. Lower it for large documents.',
    {
      advanced: true,
    },
  ),
  ...accessSettings,
});

export type QueryConfig = z.output<typeof config>;

async function* read(settings: QueryConfig, context: SourceContext): AsyncIterable<Chunk> {
  yield* (await import('./search.ts')).readHits(settings, context);
}

function askedBy(query: Query, settings: QueryConfig): QueryConfig {
  const [own, asked] = [settings.search ?? {}, toJson(objectTerm(query)) as JsonObject];
  const problem = searchProblem(asked);
  if (problem) throw new RecordError('invalid_search', problem);
  const both = own.query && asked.query ? { query: { bool: { filter: own.query, must: asked.query } } } : undefined;
  return { ...settings, search: { ...own, ...asked, ...both } };
}

export const elasticQuery = defineProcessor({
  type: 'ElasticQuery',
  form: 'stateful',
  category: 'source',
  effects: 'reads',
  icon: 'scan-search',
  summary: 'Reads the hits of a search in Elasticsearch or OpenSearch.',
  description:
    'Streams every hit, as the index was when the search began, in no order unless the search has a `sort`. A record ' +
    'is the document with its `_id`. An interrupted search with no `sort` goes on within an hour. With queries as its input it searches ' +
    'once for each: the term, an object or JSON text, is a search body, and the hits remember the query. If both it ' +
    'and Search have a `query`, hits match both.',
  keywords: ['OpenSearch', 'Elasticsearch', 'SearchElasticsearch', 'search', 'scroll', 'export', 'elastic_import'],
  keySettings: ['index', 'search'],
  config,
  relationships: {
    success: 'A record for each hit.',
    failure: 'Queries whose term is no search that the server takes.',
  },
  examples: [
    {
      title: 'Read the teas that are sold out',
      indexes: { teas: { 'A-1': { name: 'Assam', stock: 0 }, 'B-2': { name: 'Sencha', stock: 4 } } },
      config: { url: 'http://localhost:9200', index: 'teas', search: { query: { term: { stock: 0 } } } },
      input: [],
      output: { success: [{ _id: 'A-1', name: 'Assam', stock: 0 }] },
    },
  ],
  asSource: { rereadable: () => false, read },
  rounds: 'ends',
  previewsOnRequest: true,
  start: (settings, context) => answering({ type: 'ElasticQuery', read }, (query) => askedBy(query, settings), context),
});
