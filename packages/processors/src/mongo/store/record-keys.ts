import type { FieldPath } from '@millrace/records';
import { type Batch, StepBatch } from '@millrace/records/batch';
import { overwrites } from '@millrace/sdk/kit/store/store-settings';
import { rulesOf } from '@millrace/sdk/kit/units/rules';
import { applyTypes } from '@millrace/sdk/kit/values/field-types';
import { matchKey, valueKey } from '@millrace/sdk/kit/values/value-key';
import type { StoreConfig } from '../mongo-store.ts';

/** The records with their keys as they will be stored. */
function withTypedKeys(batch: Batch, key: FieldPath[], config: StoreConfig): Batch {
  const { types = [] } = config;
  const typed =
    types === 'infer'
      ? types
      : types.filter(({ path, selection }) => selection || key.some(([name]) => name === path[0]));
  if (typed.length === 0) return batch;
  const copy = StepBatch.draftOf(batch);
  applyTypes(copy, typed, config);
  return copy;
}

/** For each record, text that names the document that it overwrites or deletes. */
export function recordKeys(given: Batch, config: StoreConfig): (string | undefined)[] | undefined {
  if (!overwrites(config)) return undefined;
  const isKeyed = config.preset !== undefined || config.key.length > 0;
  if (!isKeyed && !given.fieldNames().includes('_id')) return undefined;
  const rules = rulesOf(isKeyed ? config : { key: [['_id']] });
  const batch = withTypedKeys(given, rules.key, config);
  const place = `${config.database ?? ''}.${config.collection}:`;
  return batch.map((index) => {
    const key = rules.keyOf(batch, index);
    return key && place + key.map(isKeyed ? matchKey : valueKey).join();
  });
}
