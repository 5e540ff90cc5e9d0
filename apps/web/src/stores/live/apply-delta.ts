import type { FlowStatus, LiveMessage } from '@millrace/flow/api';

/** What did not change keeps its identity, so that only what changed is drawn again. */
function patch<Item>(
  items: Record<string, Item> | undefined,
  changes: Record<string, Item | null>,
): Record<string, Item> {
  const patched: Record<string, Item> = Object.assign(Object.create(null), items);
  for (const [id, item] of Object.entries(changes)) {
    if (item) patched[id] = item;
    else delete patched[id];
  }
  return patched;
}

export function applyDelta(flows: Record<string, FlowStatus>, message: LiveMessage): Record<string, FlowStatus> {
  const changes = Object.entries(message.flows).map(([id, delta]) => [
    id,
    delta && {
      ...delta,
      processors: patch(flows[id]?.processors, delta.processors),
      queues: patch(flows[id]?.queues, delta.queues),
    },
  ]);
  return patch(flows, Object.fromEntries(changes));
}
