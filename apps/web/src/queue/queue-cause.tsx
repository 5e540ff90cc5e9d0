import { queueOwner } from '@millrace/flow';
import { Play } from 'lucide-react';
import type { ReactElement } from 'react';
import { api } from '../api/client.ts';
import { processorName } from '../catalogue/catalogue.ts';
import { showStatus, useProcessorStatus, useQueueStatus } from '../live/live-store.ts';
import { Banner, Button, toastError } from '../ui/index.ts';
import { reveal, useWorkspace } from '../workspace/store.ts';
import { applyFirst } from './queue-actions.ts';

async function start(flow: string, processor: string): Promise<void> {
  if (!(await applyFirst())) return;
  showStatus(flow, await api('start', { flow, body: { processors: [processor] } }));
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
      <Button small icon={Play} onClick={() => start(flow, consumer).catch(toastError)}>
        Start {name}
      </Button>
    ) : (
      <Button small onClick={() => reveal(consumer)}>
        Show {name}
      </Button>
    );
  return (
    <Banner tone={isFull ? 'danger' : 'warn'} actions={action}>
      <strong>{isFull ? 'Full. ' : 'Waiting. '}</strong>
      {status.stuck ?? `Records arrive faster than ${name} takes them.`}
      {isFull && ' What feeds this queue is paused until it has room.'}
    </Banner>
  );
}
