import { type CollectionInfo, type Db, type Document, MongoServerError } from 'mongodb';
import { UNAUTHORIZED } from './faults.ts';

const NAMESPACE_NOT_FOUND = 26;

interface Index {
  fields: string[];
  unique: boolean;
}

export interface CollectionFacts {
  exists: boolean;
  /** Not a view or a time series. */
  plain: boolean;
  isTimeSeries?: boolean;
  /** Set if it is sharded: the fields of its shard key, or without the right to know, all that may be. */
  shardFields?: string[];
  /** Set if the collection takes some different texts for equal, such as "a" and "A". */
  collation?: Document;
  /** Those that cover every document and compare text as the collection does. Unknown for a view, or without the right. */
  indexes?: Index[];
}

function unless(...codes: number[]): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof MongoServerError && codes.includes(error.code as number)) return undefined;
    throw error;
  };
}

async function shardFieldsOf(db: Db, name: string, indexes: { key: Document }[] = []): Promise<string[] | undefined> {
  if ((await db.command({ hello: 1 })).msg !== 'isdbgrid') return undefined;
  const catalogue = db.client
    .db('config')
    .collection<{ _id: string; key: Document; unsplittable?: boolean }>('collections');
  const entry = await catalogue.findOne({ _id: `${db.databaseName}.${name}` }).catch(unless(UNAUTHORIZED));
  // A shard key always leads an index.
  if (entry === undefined) return [...new Set(indexes.flatMap(({ key }) => Object.keys(key)))];
  return entry && !entry.unsplittable ? Object.keys(entry.key) : undefined;
}

export async function describeCollection(db: Db, name: string): Promise<CollectionFacts> {
  const listed = await db.listCollections<CollectionInfo>({ name }).toArray().catch(unless(UNAUTHORIZED));
  if (listed?.length === 0) return { exists: false, plain: true, indexes: [] };
  const { type = 'collection', options = {} } = listed?.[0] ?? {};
  const { collation, clusteredIndex } = options;
  if (type === 'view') return { exists: true, plain: false, collation };
  const all = await db.collection(name).indexes().catch(unless(UNAUTHORIZED, NAMESPACE_NOT_FOUND));
  const indexes = all
    // A sparse index will do, since a key is never absent.
    ?.filter((index) => !index.partialFilterExpression)
    .filter((index) => clusteredIndex || JSON.stringify(index.collation) === JSON.stringify(collation))
    .map((index) => ({ fields: Object.keys(index.key), unique: index.unique === true }));
  const plain = type === 'collection';
  const shardFields = plain ? await shardFieldsOf(db, name, all) : undefined;
  return { exists: true, plain, isTimeSeries: type === 'timeseries', shardFields, collation, indexes };
}

export function isUnique({ indexes = [], shardFields = [] }: CollectionFacts, key: readonly string[]): boolean {
  const isKey = (fields: string[]): boolean => fields.length === key.length && key.every((it) => fields.includes(it));
  // Each shard checks only its own documents.
  if (isKey(['_id'])) return shardFields.every((field) => field === '_id');
  return indexes.some(({ fields, unique }) => unique && isKey(fields));
}

/** Whether a search by these fields is known to read the whole collection. */
export function isUnindexed({ exists, indexes }: CollectionFacts, key: readonly string[]): boolean {
  const leads = ({ fields: [first = ''] }: Index): boolean => key.includes(first) || first.endsWith('$**');
  return exists && indexes !== undefined && !key.includes('_id') && !indexes.some(leads);
}
