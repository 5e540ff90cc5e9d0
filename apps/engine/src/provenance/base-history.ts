import type { Outcome } from '@millrace/flow/api';
import { type Base, Batch, type Edit, outputOf, unpackColumns, unpackRows } from '@millrace/records/layout';
import { restoreSnapshot, type Snapshot, type StepRef, type Trace, type TraceStep, unpackEdit } from './trace.ts';

export interface PastStep {
  ref: StepRef;
  /** The step that its records left last, if that has not expired. */
  previous: PastStep | undefined;
  trace: Pick<Trace, 'time' | 'version' | 'run'>;
  step: TraceStep;
  input: Batch;
  edit: Edit;
}

/** Rows whose way, or one branch of it, ends for now at a step. */
export interface Ending {
  past: PastStep;
  outcome: Outcome;
  rows: readonly number[];
}

/** Of a record's several endings, the one that needs attention most speaks for it. */
const PRECEDENCE: Outcome[] = ['failed', 'queued', 'delivered', 'transformed', 'discarded', 'dropped'];

export function hasRow(rows: readonly number[], row: number): boolean {
  let low = 0;
  for (let high = rows.length; low < high; ) {
    const middle = (low + high) >> 1;
    if ((rows[middle] as number) < row) low = middle + 1;
    else high = middle;
  }
  return rows[low] === row;
}

export function relationshipsOf({ edit }: PastStep, row: number): string[] {
  return [...edit.routes].filter(([, rows]) => hasRow(rows, row)).map(([relationship]) => relationship);
}

/** Rows that left a step by one way, as they were then. */
export function after(past: PastStep, rows: readonly number[]): Batch {
  return outputOf(past.input, past.edit, relationshipsOf(past, rows[0] as number)[0] ?? '').select(rows);
}

function without(rows: readonly number[], taken: (readonly number[])[]): readonly number[] {
  const isSame = (other: readonly number[]): boolean =>
    other.length === rows.length && other.every((row, at) => row === rows[at]);
  if (taken.length === 0) return rows;
  if (taken.some(isSame)) return [];
  const gone = new Set(taken.flat());
  return rows.filter((row) => !gone.has(row));
}

/** The rows that left a step by no relationship. */
export function usedUp({ input, edit }: PastStep): readonly number[] {
  return without(input.rows, [...edit.routes.values()]);
}

/** Every step that the records of one base have been through, rebuilt from its traces. */
export class BaseHistory {
  readonly steps: PastStep[] = [];
  /** The steps that made records of other bases, perhaps from these. */
  readonly offspring: TraceStep[] = [];
  private readonly byRef = new Map<string, PastStep>();
  private found: Ending[] | undefined;

  constructor(
    readonly id: string,
    private readonly base: Base,
  ) {}

  add(trace: Trace, snapshot: Snapshot | undefined): void {
    for (const [index, step] of trace.steps.entries()) {
      if (step.base !== this.id) {
        if (step.arrival?.parents) this.offspring.push(step);
        continue;
      }
      const rows = unpackRows(step.rows);
      const origin = step.from === undefined ? snapshot?.origin : [trace.id, step.from];
      const previous = step.arrival ? undefined : this.byRef.get(String(origin));
      let input: Batch | undefined;
      if (step.arrival) input = new Batch(this.base, rows, undefined, unpackColumns(step.arrival.attributes, rows));
      else if (step.from === undefined) input = snapshot && restoreSnapshot(snapshot, this.base).select(rows);
      else input = previous && after(previous, rows);
      if (!input) continue;
      const past: PastStep = {
        ref: [trace.id, index],
        previous,
        trace,
        step,
        input,
        edit: unpackEdit(step.edit, rows),
      };
      this.steps.push(past);
      this.byRef.set(String(past.ref), past);
    }
  }

  endings(): Ending[] {
    if (!this.found) {
      const following = new Map<PastStep | undefined, PastStep[]>();
      for (const past of this.steps) {
        if (following.get(past.previous)?.push(past) === undefined) following.set(past.previous, [past]);
      }
      this.found = this.steps
        .flatMap((past) => endingsOf(past, following.get(past) ?? []))
        .filter(({ rows }) => rows.length > 0);
    }
    return this.found;
  }

  endingOf(row: number): Ending | undefined {
    const rank = ({ outcome }: Ending): number => PRECEDENCE.indexOf(outcome);
    const endings = this.endings().filter(({ rows }) => hasRow(rows, row));
    return endings.reverse().sort((a, b) => rank(a) - rank(b))[0];
  }
}

function endingsOf(past: PastStep, next: PastStep[]): Ending[] {
  const { step, edit } = past;
  const takenBy = (isTaker: (step: TraceStep) => boolean) =>
    next.filter((it) => it.step.kind !== 'replayed' && isTaker(it.step)).map((it) => it.input.rows);
  const ended = usedUp(past);
  const endings: Ending[] = [{ past, outcome: step.kind === 'dropped' ? 'dropped' : 'transformed', rows: ended }];
  for (const [relationship, destination] of step.destinations) {
    const rows = edit.routes.get(relationship) ?? [];
    if (Array.isArray(destination)) {
      for (const target of destination) {
        const taken = takenBy(({ processor }) => processor === target);
        endings.push({ past, outcome: 'queued', rows: without(rows, taken) });
      }
    } else if (destination === 'held') {
      const taken = takenBy(({ kind }) => kind === 'retried' || kind === 'dropped');
      endings.push({ past, outcome: 'failed', rows: without(rows, taken) });
    } else endings.push({ past, outcome: destination, rows });
  }
  return endings;
}
