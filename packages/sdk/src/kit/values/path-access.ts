import type { Value } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import type { RecordPath } from '@millrace/records/languages';

/** A path's value in each record. A record for which it cannot be computed fails. */
export function columnOf(batch: StepBatch, path: RecordPath): (Value | undefined)[] {
  const simple = path.simpleIn(batch);
  if (simple) return batch.column(simple);
  const values = new Array<Value | undefined>(batch.size).fill(undefined);
  batch.each((index) => {
    values[index] = path.value(batch, index);
  });
  return values;
}
