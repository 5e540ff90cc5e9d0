import { connectionQueue, type Flow, heldQueue, isHeldQueue, outerId, queueOwner } from '@millrace/flow';
import { api } from '../../api/client.ts';
import { confirm, plural, sum } from '../../ui/index.ts';
import { wireOf } from '../live/canvas-status.ts';
import { useLive } from '../live/live-store.ts';
import { useNesting } from '../sub-flows/nesting.ts';
import { useWorkspace } from '../workspace.ts';

/** The queues whose loss the user has accepted, until the next Apply. */
const accepted = new Set<string>();

const lacksOwner = (flow: Flow, queue: string): boolean => !Object.hasOwn(flow.processors, outerId(queueOwner(queue)));

function lacksQueue(flow: Flow, queue: string): boolean {
  const wire = isHeldQueue(queue) ? undefined : wireOf(queue, useNesting.getState());
  if (wire === undefined) return lacksOwner(flow, queue);
  return !flow.connections.some((connection) => connectionQueue(connection) === wire);
}

async function confirmLoss(isLost: (queue: string) => boolean, action: string): Promise<boolean> {
  const { queues = {}, processors = {} } = useLive.getState().flows[useWorkspace.getState().flowId] ?? {};
  const lost = [
    ...Object.entries(queues).map(([queue, { count }]) => ({ queue, count })),
    ...Object.entries(processors).map(([id, { held }]) => ({ queue: heldQueue(id), count: held })),
  ].filter(({ queue, count }) => count > 0 && !accepted.has(queue) && isLost(queue));
  if (lost.length === 0) return true;
  const agreed = await confirm({
    title: `Drop ${plural(sum(lost.map(({ count }) => count)), 'queued record')}?`,
    message: `This removes ${plural(lost.length, 'queue')}. What is still in there when the change is applied is dropped, and provenance says so.`,
    action,
    danger: true,
  });
  if (agreed) for (const { queue } of lost) accepted.add(queue);
  return agreed;
}

/** Asks first if a deletion that leaves `rest` takes a queue with records. */
export function confirmDelete(rest: Flow): Promise<boolean> {
  const { draft } = useWorkspace.getState();
  return confirmLoss((queue) => !lacksQueue(draft, queue) && lacksQueue(rest, queue), 'Delete');
}

/**
 * Asks first if records wait for a processor that is gone. Those of a connection that was only rerouted still arrive,
 * and so do those of a processor that has `moved` to another id.
 */
export function confirmApply(flow: Flow, moved: string[]): Promise<boolean> {
  return confirmLoss((queue) => lacksOwner(flow, queue) && !moved.includes(queueOwner(queue)), 'Drop and apply');
}

/** The engine keeps the records of a queue that a new version lacks, unless it is told otherwise. */
export async function dropAcceptedLosses(flowId: string, applied: Flow): Promise<void> {
  const queues = [...accepted].filter((queue) => lacksQueue(applied, queue));
  accepted.clear();
  for (const queue of queues) await api('dropRecords', { flow: flowId, queue, body: {} });
}

export function forgetAcceptedLosses(): void {
  accepted.clear();
}
