import { randomBytes } from 'node:crypto';
import type { PackedRows } from '@millrace/records/layout';
import { addSightings, type Chunk, type Payload, type RunEnd, type Sightings } from '@millrace/sdk';
import type { LogRef } from '../../storage/ports.ts';
import type { KeyPage } from '../late/key-journal.ts';

/** Marks records that were retried or replayed, or made from such, and so may come after ones that were read later. */
export interface Late {
  /** By processor, the origins of the records that it took before the replay, and must not take again. */
  taken?: Record<string, string[]> | undefined;
}

/** What goes with records from step to step, and to those that are made from them. */
export interface Marks {
  /** The source that read them. Unknown once a stateful step has kept them. */
  source?: string | undefined;
  late?: Late | undefined;
}

/** Some rows of a snapshot, waiting in a queue. */
export interface QueueItem extends Marks {
  id: string;
  snapshot: LogRef;
  base: string;
  rows: PackedRows;
  count: number;
  bytes: number;
  time: number;
  run: number;
  /** Of a kept item, the input that it came by. */
  input?: string | undefined;
  /** How often these records have failed. */
  attempts: number;
  /** They are text that a source could not read, so no retry can help. */
  unreadable?: boolean;
}

/** A queue item with its log entries, still compressed. */
export interface LoadedItem {
  item: QueueItem;
  snapshot: Uint8Array;
  base: Uint8Array;
}

export type TaskInput =
  /** With `isOnlyQueued` its records go no further than to the source's own retry queue. */
  | { chunk: Omit<Chunk, 'position' | 'onCommitted'>; isOnlyQueued?: boolean }
  | { queued: LoadedItem }
  | { hook: 'timer' }
  | { hook: 'runEnd'; end: RunEnd };

/** One batch's way through one stage. Tasks and their results move between threads. */
export interface Task {
  id: string;
  version: number;
  input: TaskInput;
}

export interface Tally {
  in: number;
  out: Record<string, number>;
  counters: Record<string, number>;
  fields: Sightings;
  ms: number;
}

export interface TaskOutput {
  queue: string;
  snapshot: Uint8Array;
  item: Omit<QueueItem, 'snapshot'>;
}

/** All that a task wants committed. */
export interface TaskResult {
  bases: { id: string; entry: Uint8Array }[];
  /** With the bases whose records it concerns. Absent if nothing happened. */
  trace?: { entry: Uint8Array; bases: string[] };
  outputs: TaskOutput[];
  /** For the stage's stream sinks to write before the commit. */
  payloads: { processor: string; payload: Payload }[];
  tallies: Map<string, Tally>;
  /** The keys that the stage's head has taken, if it is keyed. */
  keys?: { task: string; page: KeyPage };
  /** The rows of the queued item that it handled, if the step works in parts. */
  part?: readonly number[];
  /** Records per connection, queued or not. */
  passed: Map<string, number>;
}

const ENGINE = randomBytes(5).toString('hex');
let lastTick = 0;

/** Sorts by time, and is unique across engines, since stores derive `_id`s from it. */
export function newTaskId(): string {
  lastTick = Math.max(lastTick + 1, Date.now() * 100);
  return `${lastTick.toString(36).padStart(10, '0')}${ENGINE}`;
}

/** The names are users' own, so `constructor` must not find anything. */
export function emptyTally(): Tally {
  return { in: 0, out: Object.create(null), counters: Object.create(null), fields: Object.create(null), ms: 0 };
}

export function addCount(counts: Record<string, number>, name: string, amount: number): void {
  counts[name] = (counts[name] ?? 0) + amount;
}

export function countsOf(tallies: ReadonlyMap<string, Tally>): RunEnd['counts'] {
  return Object.fromEntries(
    Array.from(tallies, ([id, { in: taken, out, counters }]) => [id, { in: taken, out, counters }]),
  );
}

export function sumTallies(...tallies: (Tally | undefined)[]): Tally {
  const sum = emptyTally();
  for (const tally of tallies) {
    if (!tally) continue;
    sum.in += tally.in;
    sum.ms += tally.ms;
    addSightings(sum.fields, tally.fields);
    for (const [name, amount] of Object.entries(tally.out)) addCount(sum.out, name, amount);
    for (const [name, amount] of Object.entries(tally.counters)) addCount(sum.counters, name, amount);
  }
  return sum;
}
