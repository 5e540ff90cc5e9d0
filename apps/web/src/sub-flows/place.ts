import { type Flow, type FlowProcessor, innerId, isPartOf, outerId, processorAt } from '@millrace/flow';
import type { SubFlows } from '@millrace/flow/api';
import { create } from 'zustand';

/** The flow through whose step the open one was reached. It is that flow which runs. */
export interface Within {
  root: string;
  /** With its unapplied changes. */
  rootFlow: Flow;
  rootSubFlows: SubFlows;
  /** Such as `clean/dates`. */
  step: string;
}

/** Where the open flow stands among those around it and inside it. */
export interface Place {
  flowId: string;
  within?: Within;
  /** Those that its draft includes. */
  subFlows: SubFlows;
}

export const NOWHERE: Place = { flowId: '', within: undefined, subFlows: {} };

export const usePlace = create<Place>(() => NOWHERE);

/** The step that the open flow was reached through. */
export function processorAround({ rootFlow, rootSubFlows, step }: Within): FlowProcessor | undefined {
  return processorAt(rootFlow, rootSubFlows, step);
}

/** The flow that runs when this one's processors do. */
export function runningFlow(flow: string): string {
  const { flowId, within } = usePlace.getState();
  return flow === flowId && within ? within.root : flow;
}

/** The id that one of the open flow's processors has while it runs. */
export function runningId(id: string): string {
  return innerId(usePlace.getState().within?.step ?? '', id);
}

/** The reverse. Undefined for a processor outside the open flow. */
export function localId(id: string): string | undefined {
  const step = usePlace.getState().within?.step;
  if (step === undefined) return id;
  return id !== step && isPartOf(id, step) ? id.slice(step.length + 1) : undefined;
}

/** The node on the canvas that a running processor is, or is inside. */
export function nodeOf(id: string): string {
  return outerId(localId(id) ?? '');
}

/** Changes the ids in a queue's id. */
export function mapQueue(queue: string, change: (id: string) => string): string {
  return queue.replace(/[^>!]+/g, change);
}
