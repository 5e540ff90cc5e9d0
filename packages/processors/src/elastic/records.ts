// How a store's records become documents with ids.
import { isObject, type ValueObject } from '@millrace/records';
import type { Batch, StepBatch } from '@millrace/records/batch';
import type { Key } from '@millrace/sdk/kit/keys/keys';
import { keyAt } from '@millrace/sdk/kit/store/entries';
import { overwrites } from '@millrace/sdk/kit/store/store-settings';
import { rulesOf } from '@millrace/sdk/kit/units/rules';
import { digest } from '@millrace/sdk/kit/values/value-key';
import { documentId } from './documents.ts';
import type { StoreConfig } from './elastic-store.ts';

export function without(object: ValueObject, [name = '', ...rest]: readonly string[]): ValueObject {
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

/** For each record, text that names the document that it overwrites or deletes. */
export function recordKeys(batch: Batch, config: StoreConfig): (string | undefined)[] | undefined {
  const rules = rulesOf(config);
  if (!overwrites(config) || (rules.key.length === 0 && !batch.fieldNames().includes('_id'))) return undefined;
  return batch.map((index) => {
    const key = rules.key.length > 0 ? rules.keyOf(batch, index) : [batch.get(index, ['_id']) ?? null];
    const id = key && documentId(key);
    return id && `${config.index}/${id}`;
  });
}

/** Keys that were made up for a delivery. No document has one unless the batch is repeated. */
export const madeUp = new WeakSet<Key>();

/** The record's key, or else its `_id`, or else an id that is the same when its batch is repeated. */
export function keyOf(config: StoreConfig, batch: StepBatch, index: number): Key {
  const { key: paths } = rulesOf(config);
  if (paths.length > 0) return keyAt(batch, paths, index);
  if (batch.get(index, ['_id']) !== undefined) return keyAt(batch, [['_id']], index);
  const key = [digest(batch.deliveryId(index))];
  madeUp.add(key);
  return key;
}

/** A key of one part may also be an id as it is stored, which stays as it is. */
export const idOf = (key: Key): string => documentId(key) as string;
