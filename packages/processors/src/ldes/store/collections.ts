import type { Context } from '@millrace/sdk';
import { Connection } from '@millrace/sdk/kit/mongo/connection';
import { writeConcernOf } from '@millrace/sdk/kit/mongo/write-concern';
import type { Collection, Db, Document, WriteConcernSettings } from 'mongodb';
import type { StoreConfig } from '../store-settings.ts';
import type { DataDocument, IndexDocument, MetaDocument } from './layout.ts';

const DEFAULT_DATABASE = 'ldes';
/** Ids in one query, whose own size has a limit. */
const QUERY_CHARACTERS = 2 ** 21;

export interface Collections {
  meta: Collection<MetaDocument>;
  data: Collection<DataDocument>;
  index: Collection<IndexDocument>;
}

/** The way to a stream's three collections. It throws Faults. */
export class StoreConnection {
  private readonly connection: Connection;

  constructor(
    private readonly config: StoreConfig,
    context: Context,
    isWriter = false,
  ) {
    const uri = config.uri ?? (process.env.DB_CONN_STRING || undefined);
    this.connection = new Connection({ ...config, uri, collection: config.indexCollection }, context, {
      defaultDatabase: DEFAULT_DATABASE,
      isWriter,
    });
  }

  use<Result>(work: (collections: Collections) => Promise<Result>): Promise<Result> {
    const { metaCollection, dataCollection, indexCollection } = this.config;
    return this.connection.use((_, db: Db) => {
      const options = { writeConcern: writeConcernOf(db) as WriteConcernSettings, ignoreUndefined: true };
      return work({
        meta: db.collection(metaCollection, options),
        data: db.collection(dataCollection, options),
        index: db.collection(indexCollection, options),
      });
    });
  }

  close(): Promise<void> {
    return this.connection.close();
  }
}

/** An index that another writer has made is kept, unique or not. */
export async function ensureIndexes({ data, index }: Collections): Promise<void> {
  for (const [collection, key] of [
    [data, { id: 1 }],
    [index, { streamId: 1, id: 1 }],
  ] as const) {
    const isInUse = (await collection.findOne({}, { projection: { _id: 1 } })) !== null;
    await collection.createIndex(key, { unique: !isInUse }).catch((error) => {
      // IndexOptionsConflict and IndexKeySpecsConflict.
      if (error.code !== 85 && error.code !== 86) throw error;
    });
  }
}

/** The documents that have these ids, in any order. */
export async function findByIds<Found extends { id: string }>(
  collection: Collection<Found>,
  ids: Iterable<string>,
  filter: Document = {},
): Promise<Found[]> {
  const queries: string[][] = [];
  let size = Number.POSITIVE_INFINITY;
  for (const id of ids) {
    if (size > QUERY_CHARACTERS) [size] = [0, queries.push([])];
    size += id.length + 16;
    queries.at(-1)?.push(id);
  }
  const find = (some: string[]): Promise<unknown[]> =>
    (collection as unknown as Collection)
      .find({ ...filter, id: { $in: some } }, { projection: { _id: 0 }, batchSize: some.length + 1 })
      .toArray();
  return (await Promise.all(queries.map(find))).flat() as Found[];
}
