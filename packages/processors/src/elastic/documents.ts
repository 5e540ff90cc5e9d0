// How records are spelled as documents, and back.
import { hash } from 'node:crypto';
import { UNIT } from '@millrace/flow';
import {
  dateMilliseconds,
  ExactNumber,
  extendedType,
  getIn,
  isObject,
  JSON_NUMBER,
  numberText,
  plainText,
  stringify,
  type Value,
  type ValueObject,
} from '@millrace/records';
import type { Keyed } from '@millrace/sdk/kit/units/rules';
import { dateAt } from '@millrace/sdk/kit/units/sugarcube';
import { valueKey } from '@millrace/sdk/kit/values/value-key';

const MAX_ID_BYTES = 512;
/** What Sugarcube's plugins note of a search. */
const SEARCH_NOTES = '_sc_elastic';

type Rename = (name: string) => string;

/** Sugarcube's indexes have `$` for the underscores that start a name, which Elasticsearch keeps for itself. */
export const storedName: Rename = (name) => (name.includes('_doc') ? name : name.replace(/^_+/, '$'));
const unitName: Rename = (name) => (name.includes('_doc') ? name : name.replace(/^\$/, '_'));

function withoutType(typed: ValueObject): Value {
  const digits = numberText(typed);
  if (digits !== undefined) return JSON_NUMBER.test(digits) ? new ExactNumber(digits) : digits;
  return getIn(typed, ['$binary', 'base64']) ?? plainText(typed);
}

function respelled(value: Value, rename: Rename, typed: (value: ValueObject) => Value): Value {
  if (Array.isArray(value)) return value.map((item) => respelled(item, rename, typed));
  if (!(value instanceof Map)) return value;
  if (extendedType(value)) return typed(value);
  return new Map(Array.from(value, ([name, item]) => [rename(name), respelled(item, rename, typed)]));
}

/** Dates and ObjectIds become text, and typed numbers plain ones. `_id` is no part of a document. */
export function toDocument(record: ValueObject, { preset }: Keyed): ValueObject {
  const fields = [...record].filter(([name]) => name !== '_id' && !(preset && name.startsWith(SEARCH_NOTES)));
  const rename: Rename = preset ? storedName : (name) => name;
  return new Map(fields.map(([name, value]) => [rename(name), respelled(value, rename, withoutType)]));
}

export function toRecord(source: ValueObject, { preset }: Keyed): ValueObject {
  if (!preset) return source;
  const unit = respelled(source, unitName, (typed) => typed) as ValueObject;
  const dates = unit.get(UNIT.dates);
  for (const [name, date] of isObject(dates) ? dates : []) {
    const time = typeof date === 'string' ? dateMilliseconds(date) : undefined;
    if (time !== undefined) (dates as ValueObject).set(name, dateAt(time));
  }
  return unit;
}

/** One value is its text, and several are a JSON list. Undefined if one is a list, an object, null or empty. */
export function documentId(key: readonly Value[]): string | undefined {
  if (key.some((part) => part === null || Array.isArray(part) || isObject(part))) return undefined;
  const parts = key.map((part) => (numberText(part) === undefined ? plainText(part) : numberId(part)));
  const id = parts.length === 1 ? parts[0] : stringify(parts);
  return id && Buffer.byteLength(id) > MAX_ID_BYTES ? hash('sha256', id) : id || undefined;
}

/** `1.0` is `1`, and a whole number of any size keeps its digits. */
function numberId(number: Value): string {
  const digits = numberText(number) as string;
  return /^-?\d+(\.\d+)?$/.test(digits) ? digits.replace(/\.0+$|(?<=\.\d*[1-9])0+$/, '') : valueKey(number);
}
