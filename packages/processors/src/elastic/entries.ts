import { formatPath, isObject, listOf, RecordError, type ValueObject } from '@millrace/records';
import type { Batch, StepBatch } from '@millrace/records/batch';
import { removalsIn } from '@millrace/sdk/kit/store/removals';
import { overwrites } from '@millrace/sdk/kit/store/store-settings';
import { type Rules, readyToStore, rulesOf } from '@millrace/sdk/kit/units/rules';
import { digest } from '@millrace/sdk/kit/values/value-key';
import { documentId } from './documents.ts';
import type { StoreConfig } from './elastic-store.ts';

export interface Item {
  index: number;
  /** Undefined if it deletes the document. */
  record: ValueObject | undefined;
}

/** A document's id, and the records that are for it, in their order. */
export interface Entry {
  id: string;
  /** The id is made for this delivery, so no document has it unless the batch is repeated. */
  isMadeUp: boolean;
  items: Item[];
}

function without(object: ValueObject, [name = '', ...rest]: readonly string[]): ValueObject {
  const [copy, inner] = [new Map(object), object.get(name)];
  if (rest.length === 0) copy.delete(name);
  else if (isObject(inner)) copy.set(name, without(inner, rest));
  else if (Array.isArray(inner))
    copy.set(
      name,
      inner.map((item) => (isObject(item) ? without(item, rest) : item)),
    );
  return copy;
}

function idOf(batch: Batch, index: number, rules: Rules): string | undefined {
  const key = rules.key.length > 0 ? rules.keyOf(batch, index) : [batch.get(index, ['_id']) ?? null];
  return key && documentId(key);
}

/** For each record, text that names the document that it overwrites or deletes. */
export function recordKeys(batch: Batch, config: StoreConfig): (string | undefined)[] | undefined {
  const rules = rulesOf(config);
  if (!overwrites(config) || (rules.key.length === 0 && !batch.fieldNames().includes('_id'))) return undefined;
  return batch.rows.map((_, index) => {
    const id = idOf(batch, index, rules);
    return id && `${config.index}/${id}`;
  });
}

/** Fails the records that have no usable key. */
export function entriesOf(batch: StepBatch, config: StoreConfig): Entry[] {
  const rules = rulesOf(config);
  const isKeyed = rules.key.length > 0;
  if (config.preset) readyToStore(batch, rules);
  const removals = removalsIn(batch, { ...config, key: rules.key });
  const entries = new Map<string, Entry>();
  batch.each((index) => {
    const isMadeUp = !isKeyed && batch.get(index, ['_id']) === undefined;
    const id = isMadeUp ? digest(batch.deliveryId(index)) : idOf(batch, index, rules);
    if (!id) {
      const names = isKeyed ? listOf(rules.key.map(formatPath), 'and') : '_id';
      throw new RecordError(
        'key_missing',
        `The key ${names} must be text, a number or a date, and not absent or empty.`,
      );
    }
    const record = removals.has(index) ? undefined : config.omit.reduce(without, batch.record(index));
    const entry = entries.get(id) ?? { id, isMadeUp, items: [] };
    entries.set(id, entry);
    entry.items.push({ index, record });
  });
  return [...entries.values()];
}
