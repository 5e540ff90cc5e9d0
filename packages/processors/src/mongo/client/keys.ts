import { type FieldPath, isObject, typeOf, type Value } from '@millrace/records';
import { canonicalDecimal } from '@millrace/sdk/kit/values/decimal-text';
import { BSON, Decimal128, type Document, Double } from 'mongodb';
import { toBson } from '../bson/index.ts';

/** Equal for two values exactly when MongoDB takes them for equal: `1`, `1.0` and an Int64 1, but not `"1"`. */
export type KeyId = number | string;

/** A value for each field of a key. */
export type Key = readonly Value[];

/** Starts the id of everything but ordinary numbers and text, which stand for themselves. */
const TAG = '\0';
const NOT_KEYS = new Set(['null', 'array', 'object', 'regex', 'minKey', 'maxKey']);

export function isKeyValue(value: Value | undefined): value is Value {
  return typeof value === 'object' ? !NOT_KEYS.has(typeOf(value)) : value !== undefined;
}

function doubleId(number: number): KeyId {
  const isHuge = Number.isInteger(number) && !Number.isSafeInteger(number);
  return isHuge ? `${TAG}n${canonicalDecimal(`${BigInt(number)}`)}` : number;
}

function decimalId(text: string): KeyId {
  const number = Number(text);
  const canonical = canonicalDecimal(text);
  return canonical === canonicalDecimal(number.toPrecision(100)) ? doubleId(number) : `${TAG}n${canonical}`;
}

/** Throws a RecordError for a typed value or number that MongoDB cannot hold. */
export function valueId(value: Value): KeyId {
  if (typeof value === 'number' && Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
  if (typeof value === 'string') return value.charCodeAt(0) === 0 ? `${TAG}s${value}` : value;
  if (Array.isArray(value)) return `${TAG}[${keyId([0, ...value])}`;
  if (isObject(value)) return `${TAG}{${keyId([0, ...value].flat())}`;
  const bson = toBson(value);
  if (typeof bson === 'number' || bson instanceof Double) return doubleId(bson.valueOf());
  if (typeof bson === 'bigint' || bson instanceof Decimal128) return decimalId(bson.toString());
  return `${TAG}v${BSON.EJSON.stringify(bson)}`;
}

export function keyId(key: Key): KeyId {
  if (key.length === 1) return valueId(key[0] as Value);
  return key
    .map(valueId)
    .map((id) => (typeof id === 'number' ? id : `${id.length}:${id}`))
    .join();
}

/** Every way to take one value from each list, with the first values first. */
export function combinations(lists: readonly Value[][]): Key[] {
  const first = lists[0] ?? [];
  if (lists.length === 1) return first.map((value) => [value]);
  const tails = combinations(lists.slice(1));
  return first.flatMap((value) => tails.map((tail) => [value, ...tail]));
}

/** What a search by this path compares. As MongoDB does, it looks into the lists on the way. */
export function valuesAt(value: Value | undefined, path: FieldPath, depth = 0): Value[] {
  const step = path[depth];
  if (step === undefined) return value === undefined ? [] : Array.isArray(value) ? value : [value];
  if (value instanceof Map) return valuesAt(value.get(step), path, depth + 1);
  if (!Array.isArray(value)) return [];
  const inItems = value.flatMap((item) => (item instanceof Map ? valuesAt(item, path, depth) : []));
  return [...inItems, ...valuesAt(value[Number(step)], path, depth + 1)];
}

/** The stored values that one value of a key stands for. */
type Variants = (value: Value) => Value[];

const itself: Variants = (value) => [value];

/** Matches exactly these keys. The field that varies most goes in `$in`, so that there are few clauses to plan. */
export function keysFilter(fields: readonly string[], keys: readonly Key[], variantsOf = itself): Document {
  const addTo = (list: unknown[], key: Key, at: number): unknown[] => {
    for (const variant of variantsOf(key[at] as Value)) list.push(toBson(variant));
    return list;
  };
  if (fields.length === 1) {
    return new Map([[fields[0], { $in: keys.reduce<unknown[]>((list, key) => addTo(list, key, 0), []) }]]);
  }
  const variety = fields.map((_, at) => new Set(keys.map((key) => valueId(key[at] as Value))).size);
  const listed = variety.indexOf(Math.max(...variety));
  const groups = new Map<KeyId, { key: Key; $in: unknown[] }>();
  for (const key of keys) {
    const id = keyId(key.with(listed, 0));
    const group = groups.get(id) ?? { key, $in: [] };
    groups.set(id, group);
    addTo(group.$in, key, listed);
  }
  const clause = ({ key, $in }: { key: Key; $in: unknown[] }): Document =>
    new Map(fields.map((field, at) => [field, { $in: at === listed ? $in : addTo([], key, at) }]));
  return { $or: Array.from(groups.values(), clause) };
}
