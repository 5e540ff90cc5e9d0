// The Sugarcube preset: how its units are identified and merged.
import { UNIT } from '@millrace/flow';
import {
  dateMilliseconds,
  decodeValue,
  type FieldPath,
  isObject,
  type Value,
  type ValueObject,
} from '@millrace/records';
import type { Batch } from '@millrace/records/batch';
import { copyOf, deepMerge } from '../values/deep-merge.ts';
import { valueKey } from '../values/value-key.ts';
import { EMPTY_HASH, type Hasher, hasherOf, hashOf } from './hash.ts';
import type { Rules } from './rules.ts';

/** Lists of `{type, term}` entries, each with a hash of its own. */
export const TYPED_LISTS: readonly string[] = [
  UNIT.media,
  UNIT.relations,
  UNIT.downloads,
  UNIT.queries,
  UNIT.locations,
  UNIT.annotations,
];

export const isHash = (value: Value | undefined): value is string => typeof value === 'string' && value !== '';
export const itemsOf = (value: Value): Value[] => (Array.isArray(value) ? value : [value]);

export function entryHash(entry: ValueObject): string {
  const present = entry.get(UNIT.idHash);
  return isHash(present) ? present : hashOf([entry.get('type'), entry.get('term')]);
}

function hasherOfNames(names: string[]): Hasher {
  if (!names.some((name) => name.includes('.'))) return hasherOf(names.map((name) => [name]));
  return (batch, index) => {
    // A table's column may have a dot in its name.
    const paths = names.map((name) => (batch.fieldText(index, name) === undefined ? name.split('.') : [name]));
    return hasherOf(paths as unknown as FieldPath[])(batch, index);
  };
}

/** Hashes the fields that a unit names in this field. Its neighbours mostly name the same. */
function listedIn(field: string): Hasher {
  let latest = { text: 'null', hasher: hasherOf([]) };
  return (batch, index) => {
    const text = batch.fieldText(index, field) ?? 'null';
    if (text !== latest.text)
      latest = { text, hasher: hasherOfNames(itemsOf(decodeValue(text)).filter((name) => typeof name === 'string')) };
    return latest.hasher(batch, index);
  };
}

export const contentHashOf = listedIn(UNIT.contentFields);
const idHashOf = listedIn(UNIT.idFields);

/** A unit's id hash, stored or computed. A unit that has none of its id fields has no identity. */
export function idOf(batch: Batch, index: number): string | undefined {
  const present = batch.get(index, [UNIT.idHash]);
  const id = isHash(present) ? present : idHashOf(batch, index);
  return id === EMPTY_HASH ? undefined : id;
}

/** Files that Sugarcube wrote have their dates as text. */
export function timeOf(date: Value | undefined): number {
  return dateMilliseconds(date instanceof Map ? date.get('$date') : date) ?? Number.POSITIVE_INFINITY;
}

export function dateAt(time: number): ValueObject {
  return new Map([['$date', new Date(time).toISOString()]]);
}

function withoutRepeats(items: Value[]): Value[] {
  return [...new Map(items.map((item) => [valueKey(item), item])).values()];
}

function uniteEntries(under: Value[], over: Value[]): Value[] {
  if (over.length === 0) return under;
  const entries = new Map<string, Value>();
  for (const entry of under.concat(over)) {
    const id = isObject(entry) ? entryHash(entry) : valueKey(entry);
    entries.set(id, deepMerge(entries.get(id), entry));
  }
  return [...entries.values()];
}

function mergeDates(under: ValueObject, over: ValueObject): Value {
  const dates = deepMerge(under, over) as ValueObject;
  const [first, second] = [under.get('fetch'), over.get('fetch')];
  const lead = timeOf(second) - timeOf(first);
  const isFirst = lead > 0 || (lead === 0 && first instanceof Map);
  return isFirst ? copyOf(dates).set('fetch', first as Value) : dates;
}

function mergeField(name: string, under: Value | undefined, over: Value): Value {
  if (Array.isArray(under) && Array.isArray(over)) {
    if (name === UNIT.markers) return withoutRepeats([...under, ...over]);
    return TYPED_LISTS.includes(name) ? uniteEntries(under, over) : over;
  }
  if (typeof under === 'string' && Array.isArray(over)) return withoutRepeats([under, ...over]);
  if (Array.isArray(under) && typeof over === 'string' && over !== '') return withoutRepeats([...under, over]);
  return name === UNIT.dates && isObject(under) && isObject(over) ? mergeDates(under, over) : deepMerge(under, over);
}

export const SUGARCUBE: Rules = {
  key: [[UNIT.idHash] as FieldPath],
  internal: ['_id', UNIT.stray],
  keyOf(batch, index) {
    const id = idOf(batch, index);
    return id === undefined ? undefined : [id];
  },
  merge(under, over) {
    const unit = copyOf(under);
    over.forEach((value, name) => void unit.set(name, mergeField(name, under.get(name), value)));
    return unit;
  },
  mergeField,
  itemKey: (name) => (TYPED_LISTS.includes(name) ? UNIT.idHash : undefined),
};
