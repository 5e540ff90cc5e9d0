import { heldQueue, isHeldQueue } from '@millrace/flow';
import type { FlowStatus } from '@millrace/flow/api';
import { CircleAlert, Layers } from 'lucide-react';
import type { ReactElement } from 'react';
import { useFlowStatus } from '../../stores/live/live-store.ts';
import { queueName } from '../../stores/queue-name.ts';
import { openQueue, useWorkspace } from '../../stores/workspace.ts';
import { Badge, formatCount, Select } from '../../ui/index.ts';

/** The queues that have records, with their counts: failures first, then the longest. */
export function occupiedQueues(status: FlowStatus | undefined): [queue: string, count: number][] {
  const counted = (entries: [string, number][]): [string, number][] =>
    entries.filter(([, count]) => count > 0).sort((a, b) => b[1] - a[1]);
  return [
    ...counted(Object.entries(status?.processors ?? {}).map(([id, { held }]) => [heldQueue(id), held])),
    ...counted(Object.entries(status?.queues ?? {}).map(([queue, { count }]) => [queue, count])),
  ];
}

export function QueuePicker({ flow, queue }: { flow: string; queue: string }): ReactElement {
  const draft = useWorkspace((state) => state.draft);
  const counts = new Map(occupiedQueues(useFlowStatus(flow)));
  const options = [...new Set([...counts.keys(), queue])].sort().map((value) => ({
    value,
    icon: isHeldQueue(value) ? CircleAlert : Layers,
    label: (
      <>
        {queueName(draft, value)} <Badge className="live queue-count">{formatCount(counts.get(value) ?? 0)}</Badge>
      </>
    ),
  }));
  return (
    <Select
      aria-label="Queue"
      style={{ flex: '0 1 auto', width: 'auto', minWidth: 140, maxWidth: 360 }}
      value={queue}
      options={options}
      onChange={openQueue}
    />
  );
}
