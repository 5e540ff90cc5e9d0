import { entryOf, exitOf, flowPorts, own } from '@millrace/flow';
import type { RouteName } from '@millrace/flow/api';
import type { AnyRequest } from '../../api/client.ts';
import { mapQueue, runningFlow, runningId, useNesting } from './nesting.ts';

const RUN_ROUTES: RouteName[] = [
  'start',
  'stop',
  'runOnce',
  'processorStats',
  'listQueue',
  'retryRecords',
  'dropRecords',
  'downloadQueue',
  'searchProvenance',
  'replay',
  'listSubscriptions',
  'dropSubscription',
];

/** Where one processor is asked for, a step answers with the port at which its records come in, or else leave. */
function processorFor(id: string): string {
  const inner = own(useNesting.getState().subFlows, id)?.flow;
  const ports = inner && flowPorts(inner);
  if (!ports) return runningId(id);
  return runningId(ports.inputs.length > 0 ? entryOf(id, ports) : exitOf(id, ports.outputs[0] ?? ''));
}

/** Turns a request about what the canvas shows into one about what runs, where a sub-flow makes those differ. */
export function rewriteForRunningFlow(name: RouteName, request: AnyRequest): AnyRequest {
  const { flowId } = useNesting.getState();
  if (!RUN_ROUTES.includes(name) || (request.flow ?? request.query?.flow) !== flowId) return request;
  const turned = <Part extends AnyRequest | undefined>(part: Part): Part =>
    part && {
      ...part,
      ...(part.flow !== undefined && { flow: runningFlow(flowId) }),
      ...(part.processor && { processor: processorFor(part.processor) }),
      ...(part.processors && { processors: part.processors.map(runningId) }),
      ...(part.queue !== undefined && { queue: mapQueue(part.queue, runningId) }),
    };
  return { ...turned(request), query: turned(request.query), body: turned(request.body) };
}
