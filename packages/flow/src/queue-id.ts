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

export function isHeldQueue(queue: string): boolean {
  return queue.endsWith('!');
}

/** The processor that a queue's records wait for, or that holds them. */
export function queueOwner(queue: string): string {
  return isHeldQueue(queue) ? queue.slice(0, -1) : queue.slice(queue.indexOf('>') + 1);
}
