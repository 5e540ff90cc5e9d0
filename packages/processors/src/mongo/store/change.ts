import { isDeepStrictEqual } from 'node:util';
import { isObject, type Value, type ValueObject } from '@millrace/records';
import type { Folding } from '@millrace/sdk/kit/store/fold';
import type { Mode } from '@millrace/sdk/kit/store/store-settings';
import type { Rules } from '@millrace/sdk/kit/units/rules';
import { toBson } from '../bson/index.ts';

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

/** The document after the record is written to it. Its `_id`, or lack of one, stays. */
export function applied(document: ValueObject, record: ValueObject, mode: Mode): ValueObject {
  const next = new Map(mode === 'replace' ? record : [...document, ...record]);
  const id = document.get('_id');
  if (id === undefined) next.delete('_id');
  else next.set('_id', id);
  return next;
}

/** `rules` are given for a deep merge. */
export function foldingBy(mode: Mode, rules?: Rules): Folding {
  const apply: Folding['apply'] = (document, record) => {
    if (!document) return record;
    return rules ? applied(document, rules.merge(document, record), 'replace') : applied(document, record, mode);
  };
  return { mode, apply, isSame: storesAlike };
}
