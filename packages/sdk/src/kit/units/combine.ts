// Complement and supplement, for any store.
import { sameValue, type Value, type ValueObject } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import type { Count } from '../../index.ts';
import { type Rules, withoutInternal } from './rules.ts';

/** In a complement the stored record wins, and in a supplement the one in the flow. */
export type Combination = 'complement' | 'supplement';

/** Answers, for each key in its place, with the stored record if there is one. Keys may repeat. */
export type FindStored = (keys: Value[][]) => Promise<(ValueObject | undefined)[]>;

export const COMBINE_COUNTERS = ['matched', 'unmatched'];

/** Merges each record with its stored version. One that has none, or has no key, passes unchanged. */
export async function combineWithStored(
  batch: StepBatch,
  count: Count,
  { combination, rules, find }: { combination: Combination; rules: Rules; find: FindStored },
): Promise<void> {
  const keyed = batch.map((index) => rules.keyOf(batch, index)).flatMap((key, index) => (key ? { index, key } : []));
  const found = keyed.length > 0 ? await find(keyed.map(({ key }) => key)) : [];
  let matched = 0;
  for (const [at, { index }] of keyed.entries()) {
    const document = found[at];
    if (!document) continue;
    matched++;
    const [record, stored] = [batch.record(index), withoutInternal(document, rules)];
    const merged = combination === 'complement' ? rules.merge(record, stored) : rules.merge(stored, record);
    for (const [name, value] of merged) if (!sameValue(record.get(name), value)) batch.set(index, [name], value);
  }
  count('matched', matched);
  count('unmatched', batch.size - matched);
}
