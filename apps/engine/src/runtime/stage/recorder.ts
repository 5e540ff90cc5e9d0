import { type Batch, type Edit, packColumns, packRows } from '@millrace/records/layout';
import type { Payload } from '@millrace/sdk';
import {
  asParent,
  encodeEntry,
  type Lineage,
  packEdit,
  type Trace,
  type TraceStep,
  takeSnapshot,
} from '../../provenance/trace.ts';
import type { KeyPage } from '../late/key-journal.ts';
import { emptyTally, type Marks, type QueueItem, type Tally, type TaskResult } from './task.ts';

const MOST_FILINGS = 16;

/** Records on their way through a task. */
export interface InFlight extends Marks {
  batch: Batch;
  base: string;
  /** The step that they left last. */
  from?: number;
  /** Set until their first step is recorded, if they came into being in this task. */
  arrival?: Lineage;
  attempts: number;
  unreadable?: boolean;
}

/** Notes what a task does, and turns that into log entries. */
export class Recorder {
  private readonly trace: Trace;
  private readonly concerned = new Set<string>();
  private readonly parents = new Set<string>();
  private readonly result: TaskResult = { bases: [], outputs: [], payloads: [], tallies: new Map(), passed: new Map() };

  constructor(id: string, version: number, run: number, input?: Trace['input']) {
    this.trace = { id, time: Date.now(), version, run, input, steps: [] };
  }

  /** Takes in records that have a new base. */
  arrive(batch: Batch, lineage: Lineage = {}): InFlight {
    const { bases } = this.result;
    const base = bases.length === 0 ? this.trace.id : `${this.trace.id}-${bases.length}`;
    bases.push({ id: base, entry: encodeEntry(batch.base) });
    const { parents = [], pool } = lineage;
    const sources = 'bases' in parents ? parents.bases : [];
    // After a sort every trace has parents in every base, and filing it under each would take quadratic time.
    if (pool && sources.length > MOST_FILINGS) this.concerned.add(pool);
    else for (const source of sources) this.parents.add(source);
    for (const [, group] of lineage.groups ?? []) this.concerned.add(group.id);
    return { batch, base, arrival: lineage, attempts: 0 };
  }

  /** Returns the step's index. */
  step(
    inFlight: InFlight,
    edit: Edit,
    about: Pick<TraceStep, 'processor' | 'kind' | 'ms' | 'destinations' | 'isSuperseded'>,
  ): number {
    const { batch, base, from, arrival } = inFlight;
    this.concerned.add(base);
    const step: TraceStep = { ...about, base, rows: packRows(batch.rows), from, edit: packEdit(edit, batch.rows) };
    if (arrival) step.arrival = { attributes: packColumns(batch.attributes, batch.rows), ...arrival };
    return this.trace.steps.push(step) - 1;
  }

  enqueue(queue: string, { batch, base, from, attempts, unreadable, source, late }: InFlight, run: number): void {
    const { id, time } = this.trace;
    const snapshot = takeSnapshot(batch, base, from === undefined ? undefined : [id, from]);
    const item: Omit<QueueItem, 'snapshot'> = {
      id: `${id}q${this.result.outputs.length}`,
      base,
      rows: snapshot.rows,
      count: batch.size,
      bytes: batch.byteSize(),
      time,
      run,
      attempts,
      unreadable,
      source,
      late,
    };
    this.result.outputs.push({ queue, snapshot: encodeEntry(snapshot), item });
  }

  noteKeys(page: KeyPage | undefined): void {
    this.result.keys = page && { task: this.trace.id, page };
  }

  send(processor: string, payload: Payload): void {
    this.result.payloads.push({ processor, payload });
  }

  pass(connection: string, count: number): void {
    const { passed } = this.result;
    passed.set(connection, (passed.get(connection) ?? 0) + count);
  }

  tally(processor: string): Tally {
    const { tallies } = this.result;
    const tally = tallies.get(processor) ?? emptyTally();
    tallies.set(processor, tally);
    return tally;
  }

  finish(): TaskResult {
    for (const base of this.parents) if (!this.concerned.has(base)) this.concerned.add(asParent(base));
    if (this.trace.steps.length > 0) this.result.trace = { entry: encodeEntry(this.trace), bases: [...this.concerned] };
    return this.result;
  }
}
