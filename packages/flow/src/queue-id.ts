/** All connections between two processors share one queue. */
export function connectionQueue({ from, to }: { from: string; to: string }): string {
  return `${from}>${to}`;
}

/** Failures that a processor holds because its `failure` is not connected. */
export function heldQueue(processor: string): string {
  return `${processor}!`;
}

/** Records that were retried or replayed, and wait for this processor. */
export function retryQueue(processor: string): string {
  return `>${processor}`;
}

/** As `retryQueue`, for records of an earlier run. They wait until the flow has returned to that run. */
export function deferredQueue(processor: string, run: number): string {
  return `@${run}>${processor}`;
}

/** The run that a deferred queue waits for. */
export function deferredRun(queue: string): number | undefined {
  return queue.startsWith('@') ? Number.parseInt(queue.slice(1), 10) : undefined;
}

/** The records that a step has taken and keeps until its run ends, by the name of its state. They wait for nobody. */
export const keptQueue = (stateName: string): string => `=${stateName}`;
export const isKeptQueue = (queue: string): boolean => queue.startsWith('=');

export function isHeldQueue(queue: string): boolean {
  return queue.endsWith('!');
}

/** The processor that a queue's records wait for, or that holds them. */
export function queueOwner(queue: string): string {
  return isHeldQueue(queue) ? queue.slice(0, -1) : queue.slice(queue.indexOf('>') + 1);
}
