import { isDeepStrictEqual } from 'node:util';
import { isObject, type Value, type ValueObject } from '@millrace/records';
import { toBson } from '../bson/index.ts';
import type { StoreConfig } from '../mongo-store.ts';
import type { Entry } from './entries.ts';

export type Mode = StoreConfig['mode'];

/** `conflict`: in insert mode, the key is taken by a different document. */
export type Outcome = 'inserted' | 'updated' | 'unchanged' | 'conflict';

export interface Change {
  /** For each record of the entry. */
  outcomes: Outcome[];
  /** The records folded into one, unless there is nothing to write. */
  document?: ValueObject;
}

/** Whether storing both gives the same types and values: `19.90` and `19.9` do, `1` and `1.0` do not. */
export function storesAlike(a: Value | undefined, b: Value | undefined): boolean {
  if (a === b) return true;
  if (a === undefined || b === undefined || (typeof a !== 'object' && typeof b !== 'object')) return false;
  if (Array.isArray(a) || Array.isArray(b)) {
    return Array.isArray(a) && Array.isArray(b) && a.length === b.length && a.every((it, at) => storesAlike(it, b[at]));
  }
  if (!isObject(a) && !isObject(b)) return isDeepStrictEqual(toBson(a), toBson(b));
  if (!isObject(a) || !isObject(b) || a.size !== b.size) return false;
  for (const [name, item] of a) if (!storesAlike(item, b.get(name))) return false;
  return true;
}

/** Whether writing the record would leave the document as it is. */
function holds(document: ValueObject, record: ValueObject, mode: Mode): boolean {
  const size = (object: ValueObject): number => object.size - Number(object.has('_id'));
  if (mode === 'replace' && size(document) !== size(record)) return false;
  for (const [name, value] of record) if (name !== '_id' && !storesAlike(document.get(name), value)) return false;
  return true;
}

/** The document after the record is written to it. Its `_id`, or lack of one, stays. */
export function applied(document: ValueObject, record: ValueObject, mode: Mode): ValueObject {
  const next = new Map(mode === 'merge' ? [...document, ...record] : record);
  const id = document.get('_id');
  if (id === undefined) next.delete('_id');
  else next.set('_id', id);
  return next;
}

/** What writing an entry's records one after the other would do. */
export function changeOf({ records }: Entry, stored: ValueObject | undefined, mode: Mode): Change {
  let current = stored;
  let folded: ValueObject | undefined;
  const outcomes = records.map(({ document: record }): Outcome => {
    if (current === undefined) {
      current = folded = record;
      return 'inserted';
    }
    if (holds(current, record, mode)) return 'unchanged';
    if (mode === 'insert') return 'conflict';
    current = applied(current, record, mode);
    folded = applied(folded ?? new Map(), record, mode);
    return 'updated';
  });
  const endsAsItWas = stored && folded && records.length > 1 && holds(stored, folded, mode);
  return endsAsItWas ? { outcomes: outcomes.fill('unchanged') } : { outcomes, document: folded };
}
