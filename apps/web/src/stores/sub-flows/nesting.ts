import { type Flow, type FlowProcessor, innerId, isPartOf, outerId, processorAt } from '@millrace/flow';
import type { SubFlows } from '@millrace/flow/api';
import { create } from 'zustand';

/** The flow through whose step the open one was reached. It is that flow which runs. */
export interface ParentFlow {
  root: string;
  /** With its unapplied changes. */
  rootFlow: Flow;
  rootSubFlows: SubFlows;
  /** Such as `clean/dates`. */
  step: string;
}

/** The open flow's parent, if it was opened as a sub-flow, and its own sub-flows. */
export interface Nesting {
  flowId: string;
  within?: ParentFlow;
  /** Those that its draft includes. */
  subFlows: SubFlows;
}

export const NOT_NESTED: Nesting = { flowId: '', within: undefined, subFlows: {} };

export const useNesting = create<Nesting>(() => NOT_NESTED);

/** The step that the open flow was reached through. */
export function parentStep({ rootFlow, rootSubFlows, step }: ParentFlow): FlowProcessor | undefined {
  return processorAt(rootFlow, rootSubFlows, step);
}

/** The flow that runs when this one's processors do. */
export function runningFlow(flow: string): string {
  const { flowId, within } = useNesting.getState();
  return flow === flowId && within ? within.root : flow;
}

/** The id that one of the open flow's processors has while it runs. */
export function runningId(id: string): string {
  return innerId(useNesting.getState().within?.step ?? '', id);
}

/** The reverse. Undefined for a processor outside the open flow. */
export function localId(id: string): string | undefined {
  const step = useNesting.getState().within?.step;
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
