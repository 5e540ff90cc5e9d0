import { connectionQueue, type Flow, heldQueue, isHeldQueue, queueOwner } from '@millrace/flow';
import { useLive } from '../live/live-store.ts';
import { confirm, plural } from '../ui/index.ts';
import { useWorkspace } from './store.ts';

/** The queues whose loss the user has accepted, until the next Apply. */
const accepted = new Set<string>();

/** The queues that hold records now, and that `flow` has no place for. */
function orphanedQueues(flow: Flow): [queue: string, count: number][] {
  const { flowId } = useWorkspace.getState();
  const { queues = {}, processors = {} } = useLive.getState().flows[flowId] ?? {};
  const connections = new Set(flow.connections.map(connectionQueue));
  const counts: [string, number][] = [
    ...Object.entries(queues).map(([queue, { count }]): [string, number] => [queue, count]),
    ...Object.entries(processors).map(([id, { held }]): [string, number] => [heldQueue(id), held]),
  ];
  const hasPlace = (queue: string): boolean =>
    isHeldQueue(queue) || queue.startsWith('>')
      ? Object.hasOwn(flow.processors, queueOwner(queue))
      : connections.has(queue);
  return counts.filter(([queue, count]) => count > 0 && !hasPlace(queue));
}

/** Asks first if changing to `flow` would lose records that the user has not been asked about. */
export async function mayLoseQueues(flow: Flow, action: string): Promise<boolean> {
  const queues = orphanedQueues(flow).filter(([queue]) => !accepted.has(queue));
  if (queues.length === 0) return true;
  const records = plural(
    queues.reduce((sum, [, count]) => sum + count, 0),
    'queued record',
  );
  const agreed = await confirm({
    title: `Drop ${records}?`,
    message: `This removes ${plural(queues.length, 'queue')} with ${records}. The records are dropped when the change is applied, and provenance says so.`,
    action,
    danger: true,
  });
  if (agreed) for (const [queue] of queues) accepted.add(queue);
  return agreed;
}

export function forgetAcceptedLosses(): void {
  accepted.clear();
}
