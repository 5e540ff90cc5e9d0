import { queueOwner } from '@millrace/flow';
import { Play } from 'lucide-react';
import type { ReactElement } from 'react';
import { processorName } from '../../stores/catalogue.ts';
import { useFlowStatus, useProcessorStatus, useQueueStatus } from '../../stores/live/live-store.ts';
import { startProcessors } from '../../stores/run.ts';
import { reveal, useWorkspace } from '../../stores/workspace.ts';
import { Banner, Button } from '../../ui/index.ts';

function ShowButton({ processor, name }: { processor: string; name: string }): ReactElement {
  return (
    <Button small onClick={() => reveal(processor)}>
      Show {name}
    </Button>
  );
}

/** Why a queue's records are not moving, with the way to get them going. */
export function QueueCause({ flow, queue }: { flow: string; queue: string }): ReactElement | null {
  const consumer = queueOwner(queue);
  const name = useWorkspace(({ draft }) => processorName(draft, consumer));
  const status = useQueueStatus(flow, queue);
  const state = useProcessorStatus(flow, consumer)?.state;
  const isFull = status !== undefined && status.fill >= 1;
  if (!status?.stuck && !isFull) return null;
  const action =
    state === 'stopped' ? (
      <Button acts small icon={Play} onClick={() => startProcessors([consumer])}>
        Start {name}
      </Button>
    ) : (
      <ShowButton processor={consumer} name={name} />
    );
  return (
    <Banner tone={isFull ? 'danger' : 'warn'} actions={action}>
      <strong>{isFull ? 'Full. ' : 'Waiting. '}</strong>
      {status.stuck ?? `Records arrive faster than ${name} takes them.`}
      {isFull && ' What feeds this queue is paused until it has room.'}
    </Banner>
  );
}

/** Processors that run as one have no queue between them, so a flow can be stuck with all its queues empty. */
export function StallCause({ flow }: { flow: string }): ReactElement | null {
  const processors = Object.entries(useFlowStatus(flow)?.processors ?? {});
  const [id, status] = processors.find(([, { state }]) => state === 'retrying') ?? [];
  const name = useWorkspace(({ draft }) => processorName(draft, id ?? ''));
  if (id === undefined) return null;
  return (
    <Banner tone="warn" actions={<ShowButton processor={id} name={name} />}>
      <strong>{name} is waiting to retry.</strong> {status?.reason}
    </Banner>
  );
}
