import { type FieldPath, formatPath, quote, RecordError, type Value } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import { isKeyValue, type Key, type KeyId } from '../keys/keys.ts';

/** The records of a batch that have one key. */
export interface Entry {
  /** A store that finds it spelled otherwise may put the stored spelling here. */
  key: Key;
  /** Ascending. */
  indexes: number[];
}

/** Throws a RecordError for a record that has no usable key. */
export type KeyOf = (index: number) => Key;

const LONGEST_KEY = 1_000_000;
const UNDECIDED =
  'Its source reports this record as removed. Set onRemoved to "delete" to delete its document, or to "store" to store it like any other.';
const NO_KEY = 'The record is marked removed, but has no _id to delete by. Set the key.';

/** The indexes of the records that delete their document. It fails those for which that is undecided or impossible. */
export function removalsIn(batch: StepBatch, { onRemoved, key }: { onRemoved: string; key: FieldPath[] }): Set<number> {
  const removals = new Set<number>();
  if (onRemoved === 'store' || !batch.attributeNames().includes('change')) return removals;
  batch.each((index) => {
    if (batch.attribute(index, 'change') !== 'removed') return;
    if (onRemoved !== 'delete') batch.fail(index, 'record_removed', UNDECIDED);
    else if (key.length === 0 && batch.get(index, ['_id']) === undefined) batch.fail(index, 'key_missing', NO_KEY);
    else removals.add(index);
  });
  return removals;
}

export function unusableKey(path: FieldPath, value: Value | undefined): RecordError {
  return new RecordError(
    value === undefined || value === null ? 'key_missing' : 'key_not_scalar',
    `The key "${formatPath(path)}" is ${quote(value)}. A key must be one value, such as a number, a date or text of up to a million characters.`,
  );
}

export function keyAt(batch: StepBatch, paths: readonly FieldPath[], index: number): Key {
  const key = paths.map((path) => {
    const value = batch.get(index, path);
    if (isKeyValue(value) && !(typeof value === 'string' && value.length > LONGEST_KEY)) return value;
    throw unusableKey(path, value);
  });
  // Rows with a blank key cell would otherwise overwrite one another.
  if (key.some((part) => part !== '')) return key;
  throw new RecordError('key_missing', `The key "${paths.map(formatPath).join(', ')}" is empty.`);
}

function addTo(entries: Map<KeyId, Entry>, keyOf: KeyOf, idOf: (key: Key) => KeyId, index: number): void {
  const key = keyOf(index);
  const id = idOf(key);
  if (!entries.get(id)?.indexes.push(index)) entries.set(id, { key, indexes: [index] });
}

/** Groups the records by key, and fails those that have none. */
export function entriesOf(batch: StepBatch, keyOf: KeyOf, idOf: (key: Key) => KeyId): Map<KeyId, Entry> {
  const entries = new Map<KeyId, Entry>();
  batch.each(addTo.bind(undefined, entries, keyOf, idOf));
  return entries;
}

/** Joins the entries whose keys have the same id. */
export function regroup(entries: Entry[], idOf: (key: Key) => KeyId): Entry[] {
  const groups = new Map<KeyId, Entry>();
  for (const entry of entries) {
    const id = idOf(entry.key);
    const group = groups.get(id);
    if (group) group.indexes = group.indexes.concat(entry.indexes).sort((a, b) => a - b);
    else groups.set(id, entry);
  }
  return [...groups.values()];
}

export function withoutFailed(batch: StepBatch, entries: Entry[]): Entry[] {
  const hasFailed = batch.hasFailed.bind(batch);
  for (const entry of entries)
    if (entry.indexes.some(hasFailed)) entry.indexes = entry.indexes.filter((index) => !hasFailed(index));
  return entries.filter(({ indexes }) => indexes.length > 0);
}
