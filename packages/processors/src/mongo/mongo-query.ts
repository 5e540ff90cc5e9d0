import { type JsonObject, toJson } from '@millrace/records';
import {
  type Chunk,
  type Decoded,
  defineProcessor,
  Fault,
  jsonObject,
  type Query,
  type SourceContext,
  setting,
} from '@millrace/sdk';
import { lookBackSetting } from '@millrace/sdk/kit/incremental/read-in-order';
import { accessSettings, connectionSettings, projectionSetting, storedPath } from '@millrace/sdk/kit/mongo/settings';
import { answering } from '@millrace/sdk/kit/queries/answering';
import { objectTerm } from '@millrace/sdk/kit/queries/query';
import { z } from 'zod';

const NOT_READS = ['$out', '$merge', '$changeStream'];

const stage = jsonObject().superRefine((given, context) => {
  const names = Object.keys(given ?? {});
  const [name = ''] = names;
  if (names.length !== 1 || !name.startsWith('$')) context.addIssue('A stage has one name, such as {"$match": {...}}.');
  else if (NOT_READS.includes(name))
    context.addIssue(`MongoQuery only reads what is stored, so it cannot run ${name}.`);
});

const config = z
  .strictObject({
    ...connectionSettings,
    filter: setting(
      jsonObject().optional(),
      'Filter',
      'A MongoDB query, such as {"status": "open"}. Write typed values as {"$date": "2025-01-31T00:00:00Z"} or {"$oid": "..."}.',
      { widget: 'json', placeholder: 'All documents' },
    ),
    projection: projectionSetting(),
    sort: setting(
      jsonObject()
        .refine((sort) => Object.values(sort ?? {}).every((it) => it === 1 || it === -1), 'Give each field 1 or -1.')
        .optional(),
      'Sort',
      'Fields with 1 for ascending or -1 for descending. A read that is sorted by anything but _id cannot be resumed.',
      { widget: 'json', placeholder: '{"_id": 1}', advanced: true },
    ),
    limit: setting(z.int().positive().optional(), 'Limit', 'The most documents to read in one run.', {
      placeholder: 'No limit',
    }),
    onlyNewBy: setting(
      storedPath().optional(),
      'Only what is new, by',
      'A field that only ever grows, such as updatedAt. Each run then reads on from where the last one ended.',
      { widget: 'fieldPath', placeholder: 'Read everything each time' },
    ),
    lookBack: lookBackSetting,
    pipeline: setting(
      z.array(stage).min(1).optional(),
      'Aggregation pipeline',
      'Stages to run on the documents that pass the filter, before sort, limit and projection. It cannot be resumed.',
      { widget: 'json', advanced: true },
    ),
    ...accessSettings,
  })
  .refine(({ onlyNewBy, sort, pipeline }) => !onlyNewBy || !(sort || pipeline), {
    path: ['onlyNewBy'],
    message: 'This reads documents in the order of its field. Remove the sort and the pipeline, or remove this.',
  });

export type QueryConfig = z.output<typeof config>;

/** Only in an order that ends with `_id` does a document's place say what has been read. */
function isResumable({ pipeline, sort = {} }: QueryConfig): boolean {
  return !pipeline && Object.keys(sort).every((field) => field === '_id');
}

async function* read(settings: QueryConfig, context: SourceContext): AsyncIterable<Chunk> {
  const { readQuery } = await import('./query/read-query.ts');
  yield* readQuery(settings, isResumable(settings), context);
}

async function decode({ bytes }: Omit<Chunk, 'position'>): Promise<Decoded> {
  return (await import('./query/read-query.ts')).decodeDocuments(bytes);
}

export const mongoQuery = defineProcessor({
  type: 'MongoQuery',
  form: 'stateful',
  category: 'source',
  effects: 'reads',
  summary: 'Reads the documents of a MongoDB query.',
  description:
    'Streams every matching document, with all of its fields and types, in the order of `_id`. ' +
    'After a crash it goes on behind the last document that it kept. ' +
    'A pipeline, another sort order or a view cannot be resumed: an interrupted run of those has to start over. ' +
    'With **Only what is new**, each run also looks back for documents that were written late, and emits none twice. ' +
    'With queries as its input it reads once for each: the term, an object or JSON text, is a further filter, and the ' +
    'documents remember the query.',
  icon: 'database',
  keywords: ['GetMongo', 'GetMongoRecord', 'find', 'aggregate', 'export', 'read', 'incremental', 'database'],
  keySettings: ['collection', 'filter'],
  config,
  relationships: {
    success: 'A record for each document.',
    failure: 'Queries whose term is no filter that MongoDB takes.',
  },
  examples: [
    {
      title: 'Read the large stores',
      collections: {
        stores: [
          { _id: 1, city: 'Paris', capacity: 900 },
          { _id: 2, city: 'Ghent', capacity: 120 },
        ],
      },
      config: { collection: 'stores', filter: { capacity: { $gte: 500 } }, projection: { _id: 0, city: 1 } },
      input: [],
      output: { success: [{ city: 'Paris' }] },
    },
  ],
  asSource: { rereadable: isResumable, incremental: ({ onlyNewBy }) => onlyNewBy !== undefined, read, decode },
  rounds: 'ends',
  previewsOnRequest: true,
  start(settings, context) {
    if (settings.onlyNewBy) {
      throw new Fault(
        'only_new_with_input',
        'With an input it reads all that each query matches. Remove onlyNewBy, or the input.',
      );
    }
    const configFor = (query: Query): QueryConfig => {
      const filter = toJson(objectTerm(query)) as JsonObject;
      return { ...settings, filter: settings.filter ? { $and: [settings.filter, filter] } : filter };
    };
    return answering({ type: 'MongoQuery', read, decode }, configFor, context);
  },
});
