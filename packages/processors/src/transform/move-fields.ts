import { type FieldPath, formatPath, RecordError, type Value } from '@millrace/records';
import type { Batch, StepBatch } from '@millrace/records/batch';
import { placeOf, type RecordPath } from '@millrace/records/languages';
import { Draft } from '@millrace/sdk/kit/values/draft';
import { fieldTree, omitFrom } from './field-tree.ts';

export interface Move {
  from: RecordPath;
  /** It may be relative to the field that moves. */
  to: RecordPath;
}

/** All fields leave before any lands, so two can swap. A value that would be lost fails the record. */
export function moveInRecord(batch: StepBatch, arrived: Batch, index: number, moves: readonly Move[]): void {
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

/** The moves' paths, if each names one field that lies in no list and in none of the others. */
function separatePaths(batch: Batch, moves: readonly Move[]): [from: FieldPath, to: FieldPath][] | undefined {
  const pairs = moves.map(({ from, to }) => [from.simpleIn(batch), to.simpleIn(batch)]);
  const paths = pairs.flat();
  const isSeparate = (path: FieldPath | undefined, at: number): boolean =>
    path !== undefined &&
    !path.some((step, depth) => step[0] === '$' || (depth > 0 && /^\d/.test(step))) &&
    !paths.some((other, otherAt) => otherAt !== at && path.every((step, depth) => other?.[depth] === step));
  return paths.every(isSeparate) ? (pairs as [FieldPath, FieldPath][]) : undefined;
}

/** Most moves are from one plain place to another that is free, which takes no look at the rest of the record. */
export function moveFields(batch: StepBatch, arrived: Batch, moves: readonly Move[]): void {
  const plain = separatePaths(arrived, moves)?.map(([from, to]) => ({
    from,
    to,
    values: arrived.column(from),
    taken: arrived.column(to),
  }));
  batch.each((index) => {
    if (!plain || plain.some(({ taken }) => taken[index] !== undefined))
      return moveInRecord(batch, arrived, index, moves);
    for (const { from, values } of plain) if (values[index] !== undefined) batch.remove(index, from);
    for (const { to, values } of plain) if (values[index] !== undefined) batch.set(index, to, values[index]);
  });
}
