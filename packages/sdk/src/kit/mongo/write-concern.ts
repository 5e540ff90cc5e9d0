import { type Collection, type Db, type Document, MongoServerError } from 'mongodb';
import { isPassingCode } from './faults.ts';

/** Waits for the journal, and for a majority of a replica set, unless the URI says otherwise. */
export function writeConcernOf({ writeConcern }: Db): Document {
  const { w = 'majority', journal = w !== 0, wtimeoutMS = 30_000 } = writeConcern ?? {};
  // With w=0 the server would not say which records it refused.
  return { w: w || 1, j: journal, wtimeout: wtimeoutMS };
}

/**
 * Waits until a majority has what the primary has now. A write that failed, or that a crash left unanswered, may be on
 * the primary alone. Its retry finds nothing to write, and a failover would then lose a record that counts as stored.
 */
export async function awaitEarlierWrites(
  { collectionName }: Pick<Collection, 'collectionName'>,
  db: Db,
): Promise<void> {
  const { w, wtimeout } = writeConcernOf(db);
  if (w === 1) return;
  const read = { find: collectionName, filter: { _id: null }, projection: { _id: 1 }, limit: 1, singleBatch: true };
  await db.command({ ...read, readConcern: { level: 'linearizable' }, maxTimeMS: wtimeout }).catch((error) => {
    // A server that is no replica set refuses this kind of read.
    if (!(error instanceof MongoServerError) || isPassingCode(error.code)) throw error;
  });
}
