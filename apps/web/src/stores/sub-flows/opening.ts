import { type Flow, type FlowProcessor, own, patched, SUB_FLOW, sameData } from '@millrace/flow';
import type { SubFlows } from '@millrace/flow/api';
import { navigate } from 'wouter/use-browser-location';
import { api } from '../../api/client.ts';
import { toastError } from '../../ui/index.ts';
import { registerSubFlows } from '../catalogue.ts';
import { localDraft } from '../draft/local-draft.ts';
import { paths } from '../paths.ts';
import { useWorkspace } from '../workspace.ts';
import { type Nesting, type ParentFlow, runningFlow, runningId, useNesting } from './nesting.ts';

/** What the address says the flow is open within, if that step still leads to it. */
async function parentFlowOf(flowId: string, signal: AbortSignal): Promise<ParentFlow | undefined> {
  const { within: root, step } = Object.fromEntries(new URLSearchParams(location.search));
  if (!root || !step) return undefined;
  const saved = await api('getFlow', { flow: root, signal }).catch(() => undefined);
  if (!saved) return undefined;
  const rootFlow = localDraft(saved)?.draft ?? saved.flow;
  const rootSubFlows = await api('subFlows', { flow: root, body: { flow: rootFlow }, signal });
  return own(rootSubFlows, step)?.id === flowId ? { root, rootFlow, rootSubFlows, step } : undefined;
}

export function hasSubFlows({ processors }: Flow): boolean {
  return Object.values(processors).some(({ type }) => type === SUB_FLOW);
}

export async function loadNesting(flowId: string, flow: Flow, signal: AbortSignal): Promise<Nesting> {
  const subFlows = hasSubFlows(flow) ? await api('subFlows', { flow: flowId, body: { flow }, signal }) : {};
  return { flowId, subFlows, within: await parentFlowOf(flowId, signal) };
}

/** Takes in what a draft's steps are, as the engine has found them for `asked`. */
export function showSubFlows(asked: Flow, subFlows: SubFlows): void {
  const hasChanged = registerSubFlows(asked, subFlows);
  if (!sameData(subFlows, useNesting.getState().subFlows)) useNesting.setState({ subFlows });
  if (!hasChanged) return;
  // What is drawn of a processor is remembered by its identity.
  const renewed = (processor: FlowProcessor): FlowProcessor =>
    processor.type === SUB_FLOW ? { ...processor } : processor;
  useWorkspace.setState(({ draft }) => ({
    draft: patched(draft, {
      processors: Object.fromEntries(Object.entries(draft.processors).map(([id, it]) => [id, renewed(it)])),
    }),
  }));
}

/** Shows a step's flow on the canvas, with the numbers of this use of it. */
export function openSubFlow(id: string): void {
  const { flowId, subFlows } = useNesting.getState();
  const inner = own(subFlows, id);
  if (inner?.id !== undefined) navigate(paths.flow(inner.id, { within: runningFlow(flowId), step: runningId(id) }));
  else
    toastError(inner ? 'Only a flow in the served folder can be opened here.' : 'Choose a flow for this step first.');
}
