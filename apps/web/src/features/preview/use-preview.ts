import { stringify } from '@millrace/records';
import { hashKey, type UseQueryResult, useQuery } from '@tanstack/react-query';
import { useEffect, useMemo, useRef } from 'react';
import { useShallow } from 'zustand/shallow';
import { isViewer } from '../../api/caller.ts';
import { queryClient } from '../../api/queries.ts';
import { useOnProgress } from '../../stores/live/use-on-progress.ts';
import { type PreviewRun, runPreview } from '../../stores/preview/run-preview.ts';
import { useChosenSamples } from '../../stores/preview/samples.ts';
import { selectedProcessor, setSamples, useWorkspace } from '../../stores/workspace.ts';
import { toastError, useAction, useDebounced } from '../../ui/index.ts';

const TYPING_PAUSE_MS = 300;

export interface LivePreview {
  processor: string | undefined;
  query: UseQueryResult<PreviewRun>;
  /** What is shown is about to be replaced. */
  isBusy: boolean;
  fetchSample: () => void;
}

/** Keeps the selected processor's preview in step with the draft, and passes its input to field completion. */
export function usePreview(): LivePreview {
  const flowId = useWorkspace((state) => state.flowId);
  const processor = useWorkspace(selectedProcessor);
  // Moving a node changes nothing that runs.
  const draft = useWorkspace(
    useShallow(({ draft: { millrace, name, parameters, services, processors, connections } }) => ({
      millrace,
      name,
      parameters,
      services,
      processors,
      connections,
    })),
  );
  const flow = useDebounced(draft, TYPING_PAUSE_MS);
  const flowText = useMemo(() => stringify(flow), [flow]);
  const request = { flow, processor: processor ?? '', samples: useChosenSamples(processor ?? '')?.samples };
  const queryKey = ['preview', flowId, processor, flowText, request.samples];
  const query = useQuery<PreviewRun>({
    queryKey,
    queryFn: ({ signal }) => runPreview(flowId, request, signal),
    enabled: !isViewer() && processor !== undefined && Object.hasOwn(flow.processors, processor),
    placeholderData: (earlier, itsQuery) => (itsQuery?.queryKey[2] === processor ? earlier : undefined),
    gcTime: 0,
  });
  const latest = useRef({ request, queryKey });
  latest.current = { request, queryKey };
  const fetching = useAction(async () => {
    // The click may have ended an edit, which the sample must be fetched with.
    if (flow !== draft) await new Promise((resolve) => setTimeout(resolve, 1.5 * TYPING_PAUSE_MS));
    const { request, queryKey } = latest.current;
    const fetched = await runPreview(flowId, { ...request, fetch: true });
    await queryClient.cancelQueries({ queryKey, exact: true });
    queryClient.setQueryData(queryKey, fetched);
    // The draft or the selection may have moved on meanwhile.
    await queryClient.invalidateQueries({
      queryKey: ['preview'],
      predicate: (it) => it.queryHash !== hashKey(queryKey),
    });
  }, toastError);

  const { data } = query;
  // A source's first run gives it records to use as samples.
  useOnProgress(flowId, (data?.unfetched.length ?? 0) > 0, query.refetch);
  useEffect(() => {
    if (processor === undefined || !data) return;
    // A source has no input, so its fields are those that it reads.
    setSamples({ processor, input: data.input.length > 0 ? data.input : (data.output.success ?? []) });
    return () => setSamples(undefined);
  }, [processor, data]);

  const isBusy = query.isFetching || fetching.isBusy || flow !== draft;
  return { processor, query, isBusy, fetchSample: fetching.run };
}
