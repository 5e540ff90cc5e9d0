import { z } from 'zod';

/** Refusals under this path are wrapped in `error`, as Fusion's clients expect. */
export const CONNECTORS_PATH = '/api/connectors';

const time = z.iso.datetime();
const count = z.int();
const text = z.string().nullable();
const jsonObject = z.record(z.string(), z.unknown());

export const CRAWL_TABLES = ['items', 'errors', 'skipped'] as const;
export const crawlStatusSchema = z.enum(['pending', 'fetched', 'redirect', 'duplicate', 'error', 'excluded', 'gone']);

const changeSchema = z.enum(['new', 'updated', 'unchanged', 'removed']);

export const datasourceSchema = z.object({
  id: z.string(),
  created: time,
  modified: time,
  connector: z.string(),
  type: z.enum(['web', 'folder']),
  description: text,
  pipeline: z.string().describe("The flow's id."),
  processor: z.string().describe("The processor's id in that flow."),
  properties: jsonObject,
});

export const crawlCountersSchema = z.object({
  new: count,
  updated: count,
  unchanged: count,
  removed: count,
  duplicate: count,
  failed: count,
  skipped: count,
});

export const crawlSummarySchema = z.object({
  counters: crawlCountersSchema.extend({ inserts: count }),
  ops: z.object({ initTable: count, getItem: count, processItem: count, deleteItem: count, dropTable: count }),
  tables: z.object({ items: count, errors: count, skipped: count }),
  statuses: z.partialRecord(crawlStatusSchema, count),
  heldRemovals: count,
});

export const crawlItemSchema = z.object({
  id: z.string(),
  status: crawlStatusSchema,
  reason: text.describe('Why it has this status, unless it is simply fetched.'),
  held: z.boolean().describe('Its removal waits to be confirmed.'),
  change: changeSchema.nullable(),
  depth: count,
  parent: text,
  priority: count,
  httpStatus: count.nullable(),
  contentType: text,
  language: text,
  etag: text,
  lastModified: text,
  signature: text,
  redirectTo: text,
  duplicateOf: text,
  firstSeen: time,
  lastFetched: time.nullable(),
  lastChanged: time.nullable(),
  nextFetch: time.nullable(),
  failures: count,
  lastRun: count,
  metadata: jsonObject,
});

export const crawlErrorSchema = z.object({
  id: z.string(),
  time,
  run: count,
  kind: z.enum(['http', 'timeout', 'dns', 'tls', 'network', 'robots', 'too-large', 'redirect-loop', 'parse', 'file']),
  httpStatus: count.nullable(),
  attempts: count,
  message: z.string(),
});

export const crawlSkipSchema = z.object({ id: z.string(), reason: z.string(), parent: text, run: count });

export const crawlRowsSchema = z.object({
  total: count,
  next: text.describe('The `cursor` of the next page.'),
  rows: z.array(z.union([crawlItemSchema, crawlErrorSchema, crawlSkipSchema])),
});

export const crawlJobSchema = z.object({
  id: z.string(),
  run: count,
  state: z.enum(['RUNNING', 'FINISHED', 'STOPPED', 'FAILED']),
  started: time,
  ended: time.nullable(),
  counters: crawlCountersSchema,
  heldRemovals: count,
  message: text,
});

export const crawlExplanationSchema = z.object({
  id: z.string(),
  status: z.enum([...crawlStatusSchema.options, 'skipped', 'unknown']),
  message: z.string(),
  parent: text.describe('The page that linked it.'),
  item: crawlItemSchema.nullable(),
});

export const crawlItemChangeSchema = z.strictObject({
  nextFetch: z
    .union([z.literal('now'), z.iso.datetime({ offset: true })], 'Give "now", or a time like 2030-01-31T09:00:00Z.')
    .optional(),
  priority: z.int().min(-1000).max(1000).optional().describe('Higher goes first.'),
  metadata: jsonObject.optional().describe('Merged into what is there. null removes a key.'),
});

export const crawlRowQuerySchema = z.object({
  status: z.enum([...crawlStatusSchema.options, 'held']).optional(),
  change: changeSchema.optional().describe('What an item was found to be when it was last read.'),
  q: z.string().optional().describe('A part of the URL.'),
  limit: z.coerce.number().int().min(1).max(1000).default(100),
  cursor: z.string().optional(),
});

export const connectorErrorSchema = z.object({ error: z.object({ code: z.string(), message: z.string() }) });

export type CrawlTable = (typeof CRAWL_TABLES)[number];
export type CrawlStatus = z.infer<typeof crawlStatusSchema>;
export type Datasource = z.infer<typeof datasourceSchema>;
export type CrawlCounters = z.infer<typeof crawlCountersSchema>;
export type CrawlSummary = z.infer<typeof crawlSummarySchema>;
export type CrawlItem = z.infer<typeof crawlItemSchema>;
export type CrawlError = z.infer<typeof crawlErrorSchema>;
export type CrawlSkip = z.infer<typeof crawlSkipSchema>;
export type CrawlRows = z.infer<typeof crawlRowsSchema>;
export type CrawlJob = z.infer<typeof crawlJobSchema>;
export type CrawlExplanation = z.infer<typeof crawlExplanationSchema>;
export type CrawlItemChange = z.infer<typeof crawlItemChangeSchema>;
export type CrawlRowQuery = z.infer<typeof crawlRowQuerySchema>;

const datasource = `${CONNECTORS_PATH}/datasources/:id` as const;
const nothing = z.void();

export const crawlRoutes = {
  listDatasources: {
    method: 'GET',
    path: `${CONNECTORS_PATH}/datasources`,
    access: 'viewer',
    summary: 'The processors of all flows that keep a crawl database.',
    query: z.object({ collection: z.string().optional().describe('Only those that feed this collection.') }),
    response: z.array(datasourceSchema),
  },
  getDatasource: {
    method: 'GET',
    path: datasource,
    access: 'viewer',
    summary: 'One datasource.',
    response: datasourceSchema,
  },
  crawlSummary: {
    method: 'GET',
    path: `${datasource}/db`,
    access: 'viewer',
    summary: "The crawl database's counters, operations and row counts.",
    response: crawlSummarySchema,
  },
  clearCrawl: {
    method: 'DELETE',
    path: `${datasource}/db`,
    access: 'editor',
    summary: 'Empties all tables and zeroes the counters. Stored output stays.',
    status: 204,
    response: nothing,
  },
  crawlRows: {
    method: 'GET',
    path: `${datasource}/db/:table`,
    access: 'viewer',
    summary: 'A page of `items`, `errors` or `skipped`, in the order of their URLs.',
    query: crawlRowQuerySchema,
    response: crawlRowsSchema,
  },
  clearCrawlTable: {
    method: 'DELETE',
    path: `${datasource}/db/:table`,
    access: 'editor',
    summary: 'Empties one table. Stored output stays.',
    status: 204,
    response: nothing,
  },
  getCrawlItem: {
    method: 'GET',
    path: `${datasource}/db/items/:item`,
    access: 'viewer',
    summary: 'What is known of a URL.',
    response: crawlItemSchema,
  },
  forgetCrawlItem: {
    method: 'DELETE',
    path: `${datasource}/db/items/:item`,
    access: 'editor',
    summary: 'Forgets a URL, so that it is new when it is next found.',
    status: 204,
    response: nothing,
  },
  changeCrawlItem: {
    method: 'PATCH',
    path: `${datasource}/db/items/:item`,
    access: 'editor',
    summary: "Changes a URL's next fetch, priority or metadata, also during a run.",
    body: crawlItemChangeSchema,
    response: crawlItemSchema,
  },
  settleRemovals: {
    method: 'POST',
    path: `${datasource}/db/removals`,
    access: 'editor',
    summary: 'Delivers the held removals as records, or discards them.',
    body: z.strictObject({ action: z.enum(['confirm', 'discard']) }),
    response: z.object({ removed: count, discarded: count.optional() }),
  },
  explainUrl: {
    method: 'GET',
    path: `${datasource}/why`,
    access: 'viewer',
    summary: 'What became of any URL, or why it was not crawled.',
    query: z.object({ url: z.string().min(1) }),
    response: crawlExplanationSchema,
  },
  crawlJob: {
    method: 'GET',
    path: `${CONNECTORS_PATH}/jobs/:id`,
    access: 'viewer',
    summary: 'The latest run.',
    response: crawlJobSchema,
  },
  setCrawlJob: {
    method: 'POST',
    path: `${CONNECTORS_PATH}/jobs/:id`,
    access: 'editor',
    summary: 'Starts a run now, whatever the schedule, or stops one. A stopped run resumes.',
    body: z.strictObject({ state: z.enum(['START', 'STOP']) }),
    status: 202,
    response: crawlJobSchema,
  },
  crawlHistory: {
    method: 'GET',
    path: `${CONNECTORS_PATH}/history/:id`,
    access: 'viewer',
    summary: 'The last 50 runs, newest first.',
    response: z.array(crawlJobSchema),
  },
} as const;
