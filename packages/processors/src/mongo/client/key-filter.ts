import { type FieldPath, RecordError, type Value } from '@millrace/records';
import { type Key, type KeyId, keyId, valueId } from '@millrace/sdk/kit/keys/keys';
import type { Document } from 'mongodb';
import { LONE_SURROGATE, toBson } from '../bson/index.ts';

/** A key's request must fit in one command, and no key in use comes near this. */
const LONGEST_TEXT = 4_000_000;

export function isStorable(value: Value): boolean {
  if (typeof value === 'string') return value.length <= LONGEST_TEXT && !LONE_SURROGATE.test(value);
  try {
    toBson(value);
    return true;
  } catch (error) {
    if (error instanceof RecordError) return false;
    throw error;
  }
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

/** Matches exactly these keys, but for those that MongoDB cannot hold. The field that varies most goes in `$in`, so that there are few clauses to plan. */
export function keysFilter(fields: readonly string[], keys: readonly Key[], variantsOf = itself): Document {
  const addTo = (list: unknown[], key: Key, at: number): unknown[] => {
    for (const variant of variantsOf(key[at] as Value)) if (isStorable(variant)) list.push(toBson(variant));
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
