// ObjectIds that MongoStore computes, so that writing a document twice clashes in the `_id` index.
import { hash } from 'node:crypto';
import { stringify, typeOf, type Value } from '@millrace/records';
import type { RunStamp } from '@millrace/sdk';
import { type KeyId, valueId } from '@millrace/sdk/kit/keys/keys';
import { type Document, ObjectId } from 'mongodb';

const ID_DIGITS = 24;
const MARK_DIGITS = 10;
const BATCH_DIGITS = 18;

const digestOf = (text: string, digits: number): string => hash('sha256', text).slice(0, digits);
const objectId = (hex: string): Value => new Map([['$oid', hex]]);

/** Matches the ids that start so. */
function startingWith(prefix: string): Document {
  const [$gte, $lte] = ['0', 'f'].map((digit) => new ObjectId(prefix.padEnd(ID_DIGITS, digit)));
  return { _id: { $gte, $lte } };
}

/** Read as a time it lies past the year 2070, so no ObjectId that a driver has made starts with it. */
function markOf({ id }: RunStamp): string {
  const digest = digestOf(id, MARK_DIGITS);
  return (Number.parseInt(digest.slice(0, 1), 16) | 0xc).toString(16) + digest.slice(1);
}

function partsOf(deliveryId: string): [delivery: string, row: number] {
  const dot = deliveryId.lastIndexOf('.');
  return [deliveryId.slice(0, dot), Number(deliveryId.slice(dot + 1))];
}

export function insertedBy(run: RunStamp): Document {
  return startingWith(markOf(run));
}

/** Matches the ids that a record's batch gets with no run's mark. */
export function unmarkedIdsOf(deliveryId: string): Document {
  return startingWith(digestOf(partsOf(deliveryId)[0], BATCH_DIGITS));
}

/**
 * For a batch's records that have no key. The ids are the same when it is repeated, and ascend within it, which keeps
 * the index compact. With a run's mark at their start, they can be taken back if that run is started over.
 */
export class ArrivalIds {
  private first: bigint | undefined;

  constructor(private readonly run?: RunStamp) {}

  of(deliveryId: string): Value {
    const [delivery, row] = partsOf(deliveryId);
    this.first ??= this.firstOf(delivery);
    return objectId((this.first + BigInt(row)).toString(16).padStart(ID_DIGITS, '0'));
  }

  private firstOf(delivery: string): bigint {
    if (!this.run) return BigInt(`0x${digestOf(delivery, BATCH_DIGITS).padEnd(ID_DIGITS, '0')}`);
    // The mark leaves too few digits to give rows their own, so a batch may start anywhere that has room after it.
    const room = 16n ** BigInt(ID_DIGITS - MARK_DIGITS) - 2n ** 32n;
    return (
      BigInt(`0x${markOf(this.run).padEnd(ID_DIGITS, '0')}`) + (BigInt(`0x${digestOf(delivery, ID_DIGITS)}`) % room)
    );
  }
}

/** The same for every run that stores this key, so that only one of them inserts it. */
export function idOfKey(fields: readonly string[], ids: readonly KeyId[]): Value {
  const pairs = fields.map((field, at) => JSON.stringify([field, `${ids[at]}`]));
  return objectId(digestOf(pairs.sort().join(), ID_DIGITS));
}

/** For the document that takes the place of the one with this id. */
export function idAfter(id: Value): Value {
  // Stored documents have ids that were derived from this spelling.
  const text = typeOf(id) === 'objectId' ? `\0v${stringify(id)}` : valueId(id);
  return objectId(digestOf(`after ${text}`, ID_DIGITS));
}
