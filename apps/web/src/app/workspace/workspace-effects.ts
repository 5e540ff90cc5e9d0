import { keepPreviousData } from '@tanstack/react-query';
import { useEffect, useRef } from 'react';
import { useSearch } from 'wouter';
import { useApi } from '../../api/queries.ts';
import { autosaveDraft } from '../../stores/draft/local-draft.ts';
import { sendSecretsSoon } from '../../stores/draft/secrets.ts';
import { fetchLatest, useApplying } from '../../stores/draft/sync.ts';
import { useLive, useOnline } from '../../stores/live/live-store.ts';
import { setPanel } from '../../stores/panels.ts';
import { paths } from '../../stores/paths.ts';
import { useNesting } from '../../stores/sub-flows/nesting.ts';
import { hasSubFlows, showSubFlows } from '../../stores/sub-flows/opening.ts';
import { openService, reveal, select, selectedProcessor, selectionSize, useWorkspace } from '../../stores/workspace.ts';
import { toastError, useDebounced } from '../../ui/index.ts';

const VALIDATE_AFTER_MS = 250;

function useValidation(flow: string): void {
  const draft = useDebounced(
    useWorkspace((state) => state.draft),
    VALIDATE_AFTER_MS,
  );
  // Layout has no bearing on problems, so moving things asks nothing.
  const request = { flow, body: { flow: { ...draft, layout: undefined } } };
  const { data } = useApi('validateFlow', request, { placeholderData: keepPreviousData, gcTime: 0 });
  useEffect(() => {
    if (data) useWorkspace.setState({ problems: data });
  }, [data]);
  const { data: subFlows } = useApi('subFlows', request, { enabled: hasSubFlows(draft), gcTime: 0 });
  useEffect(() => {
    if (subFlows || !hasSubFlows(draft)) showSubFlows(draft, subFlows ?? {});
  }, [draft, subFlows]);
}

function useRemoteEdits(flow: string): void {
  const latest = useLive(({ flows }) => flows[flow]?.version ?? 0);
  const known = useWorkspace(({ saved, newer }) => (newer ?? saved).version);
  const applying = useApplying();
  useEffect(() => {
    if (latest > 0 && latest !== known && !applying) fetchLatest().catch(toastError);
  }, [latest, known, applying]);
  const wasMissing = useRef(false);
  useEffect(() => {
    // What is back may be another flow, at the same version.
    if (wasMissing.current && latest > 0) fetchLatest().catch(toastError);
    wasMissing.current = latest === 0;
  }, [latest]);
}

/** The address names the selection, so that it can be shared and survives a reload. */
function useSelectionAddress(flow: string): void {
  const search = useSearch();
  useEffect(() => {
    const { processor, connection, service } = Object.fromEntries(new URLSearchParams(search));
    const state = useWorkspace.getState();
    if (processor && Object.hasOwn(state.draft.processors, processor) && processor !== selectedProcessor(state))
      reveal(processor);
    if (connection && !state.selection.connections.includes(connection)) {
      select({ connections: [connection] });
      setPanel('inspector', { open: true });
    }
    if (service) openService(service);
  }, [search]);
  useEffect(
    () =>
      useWorkspace.subscribe(({ selection, flowId }, before) => {
        if (selection === before.selection || flowId !== flow || location.pathname !== paths.flow(flow)) return;
        const single = selectionSize(selection) === 1;
        const { root: within, step } = useNesting.getState().within ?? {};
        history.replaceState(
          null,
          '',
          paths.flow(flow, {
            within,
            step,
            ...(single && { processor: selection.processors[0], connection: selection.connections[0] }),
          }),
        );
      }),
    [flow],
  );
}

/** All that goes on in the background of an open flow. A component of its own, so that it redraws nothing else. */
export function WorkspaceEffects({ flow }: { flow: string }): null {
  const online = useOnline();
  useEffect(autosaveDraft, []);
  useEffect(() => {
    if (online) sendSecretsSoon();
  }, [online]);
  useValidation(flow);
  useRemoteEdits(flow);
  useSelectionAddress(flow);
  return null;
}
