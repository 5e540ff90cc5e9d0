import { formatPath, RecordError, type Value } from '@millrace/records';
import type { Batch, StepBatch } from '@millrace/records/batch';
import { placeOf, type RecordPath } from '@millrace/records/languages';
import { Draft } from '../draft.ts';
import { fieldTree, omitFrom } from './field-tree.ts';

export interface Move {
  from: RecordPath;
  /** It may be relative to the field that moves. */
  to: RecordPath;
}

/** All fields leave before any lands, so two can swap. A value that would be lost fails the record. */
export function moveFields(batch: StepBatch, arrived: Batch, index: number, moves: readonly Move[]): void {
  const left: string[][] = [];
  const landing: [place: readonly string[], value: Value][] = [];
  for (const { from, to } of moves) {
    for (const field of from.select(arrived, index)) {
      if (field.value === undefined) continue;
      const places = to.places(arrived, index, field);
      if (places.length > 0) left.push(placeOf(field));
      for (const place of places) landing.push([place, field.value]);
    }
  }
  omitFrom(batch, index, fieldTree(left));
  const draft = new Draft(batch, index);
  for (const [place, value] of landing) {
    if (place.length === 0) draft.save();
    const there = place.length === 0 ? batch.record(index) : draft.get(place);
    if (there != null && !(there instanceof Map && there.size === 0)) {
      const fix = 'Omit it first, or move to another field.';
      throw new RecordError('target_exists', `Cannot move to ${formatPath(place) || '/'}, which has a value. ${fix}`);
    }
    draft.set(place, value);
  }
  draft.save();
}
