import type { Value, ValueObject } from '@millrace/records';
import { areSame, sharedLength } from './compare.ts';
import { Field } from './field.ts';
import { fieldValue, fromBson, nameOf } from './from-bson.ts';
import { FIRST, isNamed, nextField, valueStart } from './layout.ts';

/** Searching for each of many names would take longer than decoding them all. */
const MOST_SEARCHED = 32;
/** In one comparison, fields are searched for by their bytes until this many have been passed over. */
const MOST_PASSED = 256;
const ASCII = /^[ -~]*$/;

/** A field of a record, and the stored one of its name. Lists and objects may differ only in the order of names. */
export interface Difference {
  over: Field;
  under: Field | undefined;
}

function placesIn(bytes: Buffer): Map<string, number> {
  const places = new Map<string, number>();
  for (let field = FIRST; bytes[field]; field = nextField(bytes, field)) places.set(nameOf(bytes, field), field);
  return places;
}

/** A document as the server sent it, decoded only as far as it is asked for. */
export class StoredDocument {
  private whole: ValueObject | undefined;
  private passed = 0;

  constructor(private readonly bytes: Buffer) {}

  get document(): ValueObject {
    this.whole ??= fromBson(this.bytes);
    return this.whole;
  }

  get size(): number {
    return this.bytes.length;
  }

  get id(): Field | undefined {
    const { bytes } = this;
    const at = isNamed(bytes, FIRST, '_id') ? FIRST : placesIn(bytes).get('_id');
    return at === undefined ? undefined : new Field(bytes, at);
  }

  /** Mostly the bytes show at once that it has no such name anywhere, and a wide document need not be decoded. */
  has(name: string): boolean {
    return this.bytes.includes(name) && this.get(name) !== undefined;
  }

  get(name: string): Value | undefined {
    const { bytes } = this;
    for (let field = FIRST, searched = 0; !this.whole && searched < MOST_SEARCHED; searched++) {
      if (!bytes[field]) {
        if (ASCII.test(name)) return undefined;
        break;
      }
      if (isNamed(bytes, field, name)) return fieldValue(bytes, field);
      field = nextField(bytes, field);
    }
    return this.document.get(name);
  }

  /** The fields of a record's document whose bytes are not the stored ones, but for `_id`, which never changes. */
  differences(record: Buffer): Difference[] {
    const { bytes } = this;
    const differing: Difference[] = [];
    let places: Map<string, number> | undefined;
    let next = FIRST;
    this.passed = 0;
    // The record and the document go on alike for this many bytes.
    let shared = 0;
    for (let field = FIRST, end: number; record[field]; field = end) {
      end = nextField(record, field);
      if (shared === 0) shared = sharedLength(record, field, bytes, next);
      if (shared >= end - field) {
        shared -= end - field;
        next += end - field;
        continue;
      }
      const hasNextName = shared >= valueStart(record, field) - field;
      shared = 0;
      if (isNamed(record, field, '_id')) continue;
      let at = hasNextName ? next : this.search(next, record, field);
      if (at === undefined && this.passed >= MOST_PASSED) {
        places ??= placesIn(bytes);
        at = places.get(nameOf(record, field));
      }
      if (at !== undefined) next = nextField(bytes, at);
      const over = new Field(record, field);
      const under = at === undefined ? undefined : new Field(bytes, at);
      if (hasNextName || !under || !over.equals(under)) differing.push({ over, under });
    }
    return differing;
  }

  /** Where the name of a record's field is stored. It is most likely soon after `from`. */
  private search(from: number, record: Buffer, field: number): number | undefined {
    const { bytes } = this;
    const length = valueStart(record, field) - field - 1;
    let at = from;
    do {
      if (bytes[at] && areSame(record, field + 1, bytes, at + 1, length)) return at;
      at = bytes[at] ? nextField(bytes, at) : FIRST;
    } while (at !== from && ++this.passed < MOST_PASSED);
    return undefined;
  }
}
