import { type FieldPath, isObject, quote, RecordError, type Value } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import type { RecordPath } from '@millrace/records/languages';

/** A path's value in each record. A record for which it cannot be computed fails. */
export function columnOf(batch: StepBatch, path: RecordPath): (Value | undefined)[] {
  if (path.simple) return batch.column(path.simple);
  const values = new Array<Value | undefined>(batch.size).fill(undefined);
  batch.each((index) => {
    values[index] = path.value(batch, index);
  });
  return values;
}

/** Sets one of a path's `places`. The place with no steps is the whole record, which only an object can replace. */
export function setPlace(batch: StepBatch, index: number, place: readonly string[], value: Value): void {
  if (place.length > 0) {
    batch.set(index, place as FieldPath, value);
    return;
  }
  if (!isObject(value)) {
    throw new RecordError('not_an_object', `Cannot replace the whole record with ${quote(value)}, which is no object.`);
  }
  for (const name of batch.record(index).keys()) batch.remove(index, [name]);
  for (const [name, item] of value) batch.set(index, [name], item);
}
