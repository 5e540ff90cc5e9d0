import { decodeValue, type FieldPath, getIn, isObject, setIn, type Value, type ValueObject } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import { BsonRecords } from '@millrace/records/bson';
import { type Key, keyId } from '@millrace/sdk/kit/keys/keys';
import { matchId } from '@millrace/sdk/kit/keys/spellings';
import { isPlainName } from '@millrace/sdk/kit/mongo/settings';
import { type Entry, keyAt, unusableKey } from '@millrace/sdk/kit/store/entries';
import type { Destination } from '@millrace/sdk/kit/store/keyed-store';
import { encodeDocument, encodeValue, mostBytesFor, parseDocument, toBson, toDocument } from '../bson/index.ts';
import { ArrivalIds } from './derived-ids.ts';
import { insertion, type Statement } from './statements.ts';

const ID: FieldPath = ['_id'];

function keyOf(batch: StepBatch, paths: readonly FieldPath[], ids: ArrivalIds, index: number): Key {
  const own = paths.length > 0 ? undefined : batch.get(index, ID);
  if (paths.length === 0 && own === undefined) return [ids.of(batch.deliveryId(index))];
  if (isObject(own) && ![...own.keys()].every(isPlainName)) throw unusableKey(ID, own);
  // A record's own `_id` may also be null or an object, as those of grouped documents are.
  const key = own === null || isObject(own) ? [own] : keyAt(batch, paths.length > 0 ? paths : [ID], index);
  // It throws for a value that MongoDB cannot hold.
  for (const part of key) toBson(part);
  return key;
}

/** With no paths the key is `_id`, and a copy of a collection must keep apart the documents with 1 and "1". */
export function keying(
  paths: readonly FieldPath[],
  idsFor = (_: StepBatch) => new ArrivalIds(),
): Required<Pick<Destination, 'keyOf' | 'idOf'>> {
  return {
    keyOf: (batch) => keyOf.bind(undefined, batch, paths, idsFor(batch)),
    idOf: paths.length > 0 ? matchId : keyId,
  };
}

/** A batch's records on their way to the collection. Most are never decoded. */
export class Incoming {
  private readonly bson: BsonRecords;
  private texts: string[] | undefined;
  /** The records that are stored with another spelling of their key. */
  private readonly edited = new Map<number, ValueObject>();

  constructor(
    private readonly batch: StepBatch,
    private readonly paths: readonly FieldPath[],
  ) {
    this.bson = new BsonRecords(batch, encodeValue);
  }

  /** Gives an entry's records its key's spelling. Two texts differ only under a collation, where the record's is kept. */
  respell({ key, indexes }: Entry): void {
    for (const index of indexes) {
      for (const [at, path] of this.paths.entries()) {
        const [own, wanted] = [
          this.edited.has(index) ? getIn(this.edited.get(index), path) : this.batch.get(index, path),
          key[at] as Value,
        ];
        if ((typeof own === 'string' && typeof wanted === 'string') || keyId([own as Value]) === keyId([wanted]))
          continue;
        this.edited.set(index, setIn(this.document(index), path, wanted) as ValueObject);
      }
    }
  }

  documents(entry: Entry): ValueObject[] {
    return entry.indexes.map((index) => {
      const document = this.document(index);
      return this.hasDerivedId(index) ? document.set('_id', entry.key[0] as Value) : document;
    });
  }

  /** For an entry of one record. This and `encode` throw a RecordError if MongoDB cannot hold it. */
  insertion({ key, indexes: [index = 0] }: Entry): Statement {
    const edited = this.edited.get(index);
    if (edited) return insertion(toDocument(edited));
    const text = this.text(index);
    const id = this.hasDerivedId(index) ? toBson(key[0] as Value) : undefined;
    return insertion(parseDocument(text, id), mostBytesFor(text));
  }

  /** For an entry of one record: its bytes, to compare with those of its document. */
  encode({ indexes: [index = 0] }: Entry): Buffer {
    return (!this.edited.has(index) && this.bson.at(index)) || encodeDocument(toDocument(this.document(index)));
  }

  private hasDerivedId(index: number): boolean {
    return this.paths.length === 0 && this.batch.get(index, ID) === undefined;
  }

  private document(index: number): ValueObject {
    return this.edited.get(index) ?? (decodeValue(this.text(index)) as ValueObject);
  }

  private text(index: number): string {
    if (!this.texts) {
      this.texts = this.batch.texts();
      // Held while the server works, they would wait for a full collection.
      queueMicrotask(() => {
        this.texts = undefined;
      });
    }
    return this.texts[index] as string;
  }
}
