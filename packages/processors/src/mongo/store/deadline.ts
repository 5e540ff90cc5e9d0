import type { Context } from '@millrace/sdk';
import type { Db, Document } from 'mongodb';

const TOO_LATE = 'millrace: the lease has ended';

export function cameTooLate({ errmsg }: Document): boolean {
  return String(errmsg).includes(TOO_LATE);
}

/**
 * Options with which the server refuses an update or a delete once this worker's lease has ended. A worker can be
 * paused after any check of its own, and its write would then undo a later one from its successor.
 */
export async function untilLeaseEnds(db: Db, { leaseLeftMs }: Context): Promise<Document> {
  if (!leaseLeftMs) return {};
  // By the server's clock, so the machines need not agree on the time.
  const { localTime, maxWireVersion } = await db.command({ hello: 1 });
  if (maxWireVersion < 13) return {};
  const end = new Date(localTime.getTime() + leaseLeftMs());
  return { let: { inTime: { $toInt: { $cond: [{ $lt: ['$$NOW', end] }, 1, TOO_LATE] } } } };
}
