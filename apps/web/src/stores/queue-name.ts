import { type Flow, isHeldQueue, queueOwner, retryQueue } from '@millrace/flow';
import { processorName } from './catalogue.ts';

export function queueName(flow: Flow, queue: string): string {
  const owner = queueOwner(queue);
  const name = processorName(flow, owner);
  if (isHeldQueue(queue)) return `Failures of ${name}`;
  if (queue === retryQueue(owner)) return `Retries for ${name}`;
  return `${processorName(flow, queue.slice(0, queue.indexOf('>')))} → ${name}`;
}
