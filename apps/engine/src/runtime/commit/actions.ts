import { heldQueue, queueOwner } from '@millrace/flow';
import { type Edit, outputOf, StepBatch } from '@millrace/records/layout';
import type { Destination, StepKind } from '../../provenance/trace.ts';
import { type InFlight, Recorder } from '../stage/recorder.ts';
import { addCount, type LoadedItem, newTaskId, type TaskResult } from '../stage/task.ts';
import { openItem } from './queue-items.ts';

/** Something that the engine does to records, and not their processor. It is a step in provenance. */
export interface Action {
  kind: StepKind;
  isSuperseded?: boolean;
  edit?(batch: StepBatch): void;
  /** Where the records go. Without it they end. */
  to?: { queue: string; relationship: string; destination: Destination };
}

export interface Reason {
  code: string;
  message: string;
}

export const DROP: Action = { kind: 'dropped' };
export const SUPERSEDE: Action = { kind: 'dropped', isSuperseded: true };

export function sendAgain(kind: 'retried' | 'replayed', queue: string): Action {
  return {
    kind,
    edit: (batch) => {
      for (const name of batch.attributes.keys()) if (name.startsWith('error.')) batch.setAttributeAll(name, undefined);
    },
    to: { queue, relationship: 'success', destination: [queueOwner(queue)] },
  };
}

/** Holds records also where `failure` is connected, since only a person can decide about them. */
export function hold(processor: string, { code, message }: Reason): Action {
  return {
    kind: 'step',
    edit: (batch) => batch.each((index) => batch.fail(index, code, message)),
    to: { queue: heldQueue(processor), relationship: 'failure', destination: 'held' },
  };
}

export function recordAction(
  recorder: Recorder,
  inFlight: InFlight,
  processor: string,
  action: Action,
  run: number,
): void {
  const { kind, to, isSuperseded } = action;
  const batch = new StepBatch(inFlight.batch, { base: inFlight.base, delivery: '' });
  action.edit?.(batch);
  const edit: Edit = to ? batch.toEdit() : { ...batch.toEdit(), routes: new Map() };
  const destinations: [string, Destination][] = to ? [[to.relationship, to.destination]] : [];
  const from = recorder.step(inFlight, edit, { processor, kind, ms: 0, destinations, isSuperseded });
  if (!to) return;
  const late = kind === 'step' ? inFlight.late : (inFlight.late ?? {});
  recorder.enqueue(to.queue, { ...inFlight, from, late, batch: outputOf(inFlight.batch, edit, to.relationship) }, run);
}

/** Holds records as a processor's failures, without giving them to it. */
export function recordHolding(
  recorder: Recorder,
  inFlight: InFlight,
  processor: string,
  reason: Reason,
  run: number,
): void {
  recordAction(recorder, inFlight, processor, hold(processor, reason), run);
  const tally = recorder.tally(processor);
  tally.in += inFlight.batch.size;
  addCount(tally.out, 'failure', inFlight.batch.size);
}

/** As `recordHolding`, for a queued item. */
export function holding(loaded: LoadedItem, processor: string, version: number, reason: Reason): TaskResult {
  const { snapshot, run } = loaded.item;
  const recorder = new Recorder(newTaskId(), version, run, snapshot);
  recordHolding(recorder, openItem(loaded), processor, reason, run);
  return recorder.finish();
}
