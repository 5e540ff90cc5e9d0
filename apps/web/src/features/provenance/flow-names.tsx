import { type Flow, type FlowProcessor, own, positionsOf, processorAt } from '@millrace/flow';
import type { RouteResponse } from '@millrace/flow/api';
import type { ReactElement, ReactNode } from 'react';
import { useApi } from '../../api/queries.ts';
import { TypeIcon } from '../../components/type-icon.tsx';
import { processorType } from '../../stores/catalogue.ts';
import { useLive } from '../../stores/live/live-store.ts';
import { Skeleton } from '../../ui/index.ts';

function useVersion(flow: string, version: number | undefined): RouteResponse<'getVersion'> | undefined {
  const options = { enabled: Boolean(version), staleTime: Number.POSITIVE_INFINITY };
  return useApi('getVersion', { flow, version: String(version) }, options).data;
}

function useAppliedVersion(flow: string): RouteResponse<'getVersion'> | undefined {
  return useVersion(
    flow,
    useLive(({ flows }) => own(flows, flow)?.version),
  );
}

/** The flow as it is applied now. */
export function useAppliedFlow(flow: string | undefined = ''): Flow | undefined {
  return useAppliedVersion(flow)?.flow;
}

/** As they stand on the canvas, from left to right. */
export function inFlowOrder(flow: Flow | undefined): string[] {
  return flow ? [...positionsOf(flow)].sort(([, a], [, b]) => a.x - b.x || a.y - b.y).map(([id]) => id) : [];
}

interface ProcessorProps {
  flow: string;
  id: string;
  /** Where to look for one that has since been deleted. */
  version?: number;
}

/** Undefined while it loads, and null if no version in reach has it. */
export function useProcessor({ flow, id, version }: ProcessorProps): FlowProcessor | null | undefined {
  const applied = useAppliedVersion(flow);
  const current = applied && processorAt(applied.flow, applied.subFlows, id);
  const then = useVersion(flow, applied && !current ? version : undefined);
  return applied && (current ?? (then && processorAt(then.flow, then.subFlows, id)) ?? null);
}

export function ProcessorName(props: ProcessorProps): ReactNode {
  const processor = useProcessor(props);
  return processor === undefined ? <Skeleton width={72} /> : (processor?.name ?? props.id);
}

export function ProcessorIcon({ size, ...props }: ProcessorProps & { size: number }): ReactElement {
  const processor = useProcessor(props);
  if (processor === undefined) return <Skeleton width={size} height={size} />;
  return <TypeIcon type={processorType(processor?.type)} size={size} />;
}

export function FlowName({ flow }: { flow: string }): string | undefined {
  return useAppliedFlow(flow)?.name;
}
