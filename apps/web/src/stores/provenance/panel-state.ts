import { navigate } from 'wouter/use-browser-location';
import { create } from 'zustand';
import { paths } from '../paths.ts';
import { openDataTab, useWorkspace } from '../workspace.ts';
import type { ProvenanceQuery } from './query.ts';

/** The data panel's search. It outlives the tab, and is `awaited` while its flow is still opening. */
export const usePanelQuery = create<{ query: ProvenanceQuery; awaited: boolean }>(() => ({
  query: {},
  awaited: false,
}));

function isOnCanvas(flow: string): boolean {
  return location.pathname === paths.flow(flow);
}

/** Shows a search or a story under a flow's canvas, and opens that flow if need be. */
export function showInPanel(flow: string, query: ProvenanceQuery): void {
  const awaited = !isOnCanvas(flow);
  usePanelQuery.setState({ query: { ...query, flow }, awaited });
  // Before the canvas opens, so that it fits the flow to the room that is left.
  openDataTab('provenance');
  if (awaited) navigate(paths.flow(flow));
}

export function openAwaitedStory(flow: string): void {
  const { query, awaited } = usePanelQuery.getState();
  if (!awaited || query.flow !== flow) return;
  usePanelQuery.setState({ awaited: false });
  openDataTab('provenance');
}

/** Searches for a value without leaving the open flow, if there is one. */
export function trace(where: string): void {
  const { flowId } = useWorkspace.getState();
  if (isOnCanvas(flowId)) showInPanel(flowId, { where });
  else navigate(paths.provenance({ where }));
}
