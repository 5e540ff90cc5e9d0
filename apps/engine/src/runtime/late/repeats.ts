import { StepBatch } from '@millrace/records/layout';
import { originOf } from '@millrace/sdk';
import type { Reason } from '../commit/actions.ts';
import type { InFlight } from '../stage/recorder.ts';

export const MADE_OTHERWISE: Reason = {
  code: 'partly_written',
  message:
    'Its parent was replayed and now gives another number of records, some of which were written before. Drop it, and run the flow again.',
};

/** An origin's ancestors, each with the number of records that were made from it. */
function* familiesOf(origin: string): Iterable<[parent: string, size: string]> {
  for (const { index, 1: size } of origin.matchAll(/\.\d+\/(\d+)/g)) yield [origin.slice(0, index), size as string];
}

/** Sorts replayed records by whether a processor took them before. It cannot be told of those in `doubtful`. */
export function sortRepeats(
  { batch, base }: InFlight,
  taken: string[],
): Record<'fresh' | 'repeated' | 'doubtful', number[]> {
  const known = new Set(taken);
  const sizes = new Map(taken.flatMap((origin) => [...familiesOf(origin)]));
  const records = new StepBatch(batch, { base, delivery: '' });
  const sorted = { fresh: [] as number[], repeated: [] as number[], doubtful: [] as number[] };
  for (const [index, row] of batch.rows.entries()) {
    const origin = originOf(records, index);
    const isDoubtful = [...familiesOf(origin)].some(
      ([parent, size]) => known.has(parent) || (sizes.get(parent) ?? size) !== size,
    );
    if (known.has(origin)) sorted.repeated.push(row);
    else (isDoubtful || sizes.has(origin) ? sorted.doubtful : sorted.fresh).push(row);
  }
  return sorted;
}
