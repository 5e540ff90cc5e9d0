import type { FieldPath } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';

const UNDECIDED =
  'Its source reports this record as removed. Set onRemoved to "delete" to delete its document, or to "store" to store it like any other.';
const NO_KEY = 'The record is marked removed, but has no _id to delete by. Set the key.';

/** The indexes of the records that delete their document. It fails those for which that is undecided or impossible. */
export function removalsIn(batch: StepBatch, { onRemoved, key }: { onRemoved: string; key: FieldPath[] }): Set<number> {
  const removals = new Set<number>();
  if (onRemoved === 'store' || !batch.attributes.has('change')) return removals;
  batch.each((index) => {
    if (batch.attribute(index, 'change') !== 'removed') return;
    if (onRemoved !== 'delete') batch.fail(index, 'record_removed', UNDECIDED);
    else if (key.length === 0 && batch.get(index, ['_id']) === undefined) batch.fail(index, 'key_missing', NO_KEY);
    else removals.add(index);
  });
  return removals;
}
