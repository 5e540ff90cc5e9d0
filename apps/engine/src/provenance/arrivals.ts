import type { Batch } from '@millrace/records/batch';
import type { Archive } from './archive.ts';
import type { BaseHistory } from './base-history.ts';
import { type Criteria, search } from './search.ts';
import { parseRecordId, type StepRef } from './trace.ts';

/** Record ids, or all hits of a search. */
export type Wanted = string[] | Criteria;

/** Records as they once reached a processor. */
export interface Arrivals {
  base: string;
  batch: Batch;
  origin: StepRef | undefined;
}

async function* wantedRows(archive: Archive, wanted: Wanted): AsyncIterable<{ history?: BaseHistory; rows: number[] }> {
  if (!Array.isArray(wanted)) {
    yield* search(new Map([['', archive]]), wanted, false);
    return;
  }
  const byBase = new Map<string, number[]>();
  for (const { base, row } of Array.from(new Set(wanted), parseRecordId)) {
    if (byBase.get(base)?.push(row) === undefined) byBase.set(base, [row]);
  }
  for (const [base, rows] of byBase) yield { history: await archive.historyOf(base), rows };
}

/** Base by base, the wanted records as they last reached a processor, and how many never did. */
export async function* arrivalsAt(
  archive: Archive,
  processor: string,
  wanted: Wanted,
): AsyncIterable<{ base?: string; arrivals: Arrivals[]; skipped: number }> {
  for await (const { history, rows } of wantedRows(archive, wanted)) {
    const left = new Set(rows);
    const arrivals: Arrivals[] = [];
    for (const past of history?.steps.toReversed() ?? []) {
      const { step, input, previous } = past;
      const isRun = step.kind === 'step' || step.kind === 'sink' || step.kind === 'source';
      // What a step made did not reach it, and text that a source could not read is no record.
      const isMade = step.arrival && (step.kind !== 'source' || input.attributes.has('error.code'));
      if (step.processor !== processor || !isRun || isMade) continue;
      const found = input.rows.filter((row) => left.delete(row));
      if (found.length > 0)
        arrivals.unshift({ base: step.base, batch: input.select(found), origin: (previous ?? past).ref });
    }
    yield { base: history?.id, arrivals, skipped: left.size };
  }
}
