import { type CollectionInfo, type Db, type Document, MongoServerError } from 'mongodb';
import { UNAUTHORIZED } from './faults.ts';

const NAMESPACE_NOT_FOUND = 26;

interface Index {
  fields: string[];
  unique: boolean;
}

export interface CollectionFacts {
  exists: boolean;
  /** Not a view or a time series, so `_id` is unique. */
  plain: boolean;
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

export async function describeCollection(db: Db, name: string): Promise<CollectionFacts> {
  const listed = await db.listCollections<CollectionInfo>({ name }).toArray().catch(unless(UNAUTHORIZED));
  if (listed?.length === 0) return { exists: false, plain: true, indexes: [] };
  const { type = 'collection', options = {} } = listed?.[0] ?? {};
  const { collation, clusteredIndex } = options;
  if (type === 'view') return { exists: true, plain: false, collation };
  const indexes = (await db.collection(name).indexes().catch(unless(UNAUTHORIZED, NAMESPACE_NOT_FOUND)))
    // A sparse index will do, since a key is never absent.
    ?.filter((index) => !index.partialFilterExpression)
    .filter((index) => clusteredIndex || JSON.stringify(index.collation) === JSON.stringify(collation))
    .map((index) => ({ fields: Object.keys(index.key), unique: index.unique === true }));
  return { exists: true, plain: type === 'collection', collation, indexes };
}

export function isUnique({ indexes = [] }: CollectionFacts, key: readonly string[]): boolean {
  const isKey = (fields: string[]): boolean => fields.length === key.length && key.every((it) => fields.includes(it));
  return isKey(['_id']) || indexes.some(({ fields, unique }) => unique && isKey(fields));
}

/** Whether a search by these fields is known to read the whole collection. */
export function isUnindexed({ exists, indexes }: CollectionFacts, key: readonly string[]): boolean {
  const leads = ({ fields: [first = ''] }: Index): boolean => key.includes(first) || first.endsWith('$**');
  return exists && indexes !== undefined && !key.includes('_id') && !indexes.some(leads);
}
