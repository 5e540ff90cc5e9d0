import { heldQueue, own, queueOwner } from '@millrace/flow';
import type { Sample } from '@millrace/flow/api';
import { ArrowLeftToLine, ChevronDown, History, Layers } from 'lucide-react';
import type { ReactElement } from 'react';
import { useLive } from '../../stores/live/live-store.ts';
import { type ChosenSamples, previewOn, samplesFromHistory, samplesFromQueue } from '../../stores/preview/samples.ts';
import { queueName } from '../../stores/queue-name.ts';
import { useWorkspace } from '../../stores/workspace.ts';
import { Button, Menu, type MenuItem, toastError } from '../../ui/index.ts';

function itemsFor(processor: string): MenuItem[] {
  const { flowId, draft, saved } = useWorkspace.getState();
  const status = useLive.getState().flows[flowId];
  const take = (origin: ChosenSamples['origin'], coming: Promise<Sample[]>): Promise<void> =>
    coming.then(
      (samples) =>
        samples.length > 0 ? previewOn(processor, { origin, samples }) : toastError('There is no record there yet.'),
      toastError,
    );
  const queues = Object.entries(status?.queues ?? {})
    .filter(([queue, { count }]) => queueOwner(queue) === processor && count > 0)
    .map(([queue]) => queue);
  if (status?.processors[processor]?.held) queues.push(heldQueue(processor));
  return [
    { label: 'From upstream', icon: ArrowLeftToLine, onSelect: () => previewOn(processor, undefined) },
    {
      label: 'From history',
      icon: History,
      disabled: !own(saved.flow.processors, processor),
      onSelect: () => take('From history', samplesFromHistory(flowId, processor)),
    },
    ...queues.map((queue) => ({
      label: `From ${queueName(draft, queue)}`,
      icon: Layers,
      onSelect: () => take('From a queue', samplesFromQueue(flowId, queue)),
    })),
    ...(queues.length > 0 ? [] : [{ label: 'From its queue (empty)', icon: Layers, disabled: true, onSelect() {} }]),
  ];
}

/** Says where the samples come from, and offers the other places. */
export function SampleMenu({ processor, origin }: { processor: string; origin: string }): ReactElement {
  return (
    <Menu align="start" items={() => itemsFor(processor)}>
      <Button variant="ghost" small aria-label={`Samples: ${origin}`}>
        {origin}
        <ChevronDown size={14} />
      </Button>
    </Menu>
  );
}
