import type { Batch } from '@millrace/records/layout';
import { parseRecordId } from '@millrace/records/layout';
import { REPLAY_ATTRIBUTE } from '@millrace/sdk';
import type { Archive } from './archive.ts';
import type { BaseHistory, PastStep } from './base-history.ts';
import { type Criteria, search } from './search.ts';
import type { StepRef } from './trace.ts';

/** Record ids, or all hits of a search. */
export type Wanted = string[] | Criteria;

/** Records as they once reached a processor. */
export interface Arrivals {
  base: string;
  batch: Batch;
  origin: StepRef | undefined;
  run: number | undefined;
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

function isArrivalAt(processor: string, { step, input }: PastStep): boolean {
  const isRun = step.kind === 'step' || step.kind === 'sink' || step.kind === 'source';
  // What a step made did not reach it, and text that a source could not read is no record.
  const isMade = step.arrival && (step.kind !== 'source' || input.attributes.has('error.code'));
  return step.processor === processor && isRun && !isMade;
}

/** Whether its records had been at the processor before, as in a loop or before a retry, since they were last replayed. */
function isReturn(processor: string, past: PastStep): boolean {
  for (let before = past.previous; before && before.step.kind !== 'replayed'; before = before.previous) {
    if (isArrivalAt(processor, before)) return true;
  }
  return false;
}

/**
 * Base by base, the wanted records as they reached a processor, and how many never did. A record that came by several
 * ways is there once for each. Of one that has been replayed, only the latest replay counts.
 */
export async function* arrivalsAt(
  archive: Archive,
  processor: string,
  wanted: Wanted,
): AsyncIterable<{ history: BaseHistory | undefined; arrivals: Arrivals[]; skipped: number }> {
  for await (const { history, rows } of wantedRows(archive, wanted)) {
    const asked = new Set(rows);
    const latestReplay = new Map<number, string | undefined>();
    const arrivals: Arrivals[] = [];
    for (const past of history?.steps.toReversed() ?? []) {
      const { step, input, previous } = past;
      if (!isArrivalAt(processor, past) || isReturn(processor, past)) continue;
      const found = input.rows.filter((row, index) => {
        if (!asked.has(row)) return false;
        const replay = input.attribute(index, REPLAY_ATTRIBUTE);
        if (!latestReplay.has(row)) latestReplay.set(row, replay);
        return latestReplay.get(row) === replay;
      });
      const run = history?.steps[0]?.trace.run;
      if (found.length > 0)
        arrivals.unshift({ base: step.base, batch: input.select(found), origin: (previous ?? past).ref, run });
    }
    yield { history, arrivals, skipped: asked.size - latestReplay.size };
  }
}
