import { Fault } from '@millrace/processors';
import { packRows } from '@millrace/records/batch';
import type { FlowStorage } from '../storage/flow-storage.ts';
import { type LogRef, scan } from '../storage/ports.ts';
import type { QueueEntry } from './committer.ts';
import type { LoadedItem, QueueItem } from './task.ts';

/** A queue's items from its front, or with no queue all items of the flow. */
export async function* queueEntries({ store, keys }: FlowStorage, queue?: string): AsyncIterable<QueueEntry> {
  for await (const { key, value } of scan<QueueItem>(store, queue === undefined ? keys.queue() : keys.queue(queue))) {
    yield { queue: key.at(-2) as string, place: key.at(-1) as number, item: value };
  }
}

export async function entryAfter(storage: FlowStorage, queue: string, place: number): Promise<QueueEntry | undefined> {
  const { store, keys } = storage;
  const [found] = await store.range<QueueItem>(keys.queue(queue), { after: keys.queue(queue, place), limit: 1 });
  return found && { queue, place: found.key.at(-1) as number, item: found.value };
}

export async function loadItem({ store, log, keys }: FlowStorage, item: QueueItem): Promise<LoadedItem> {
  const baseRef = await store.get<LogRef>(keys.base(item.base));
  const [snapshot, base] = await Promise.all([log.read(item.snapshot), baseRef && log.read(baseRef)]);
  if (snapshot && base) return { item, snapshot, base };
  // Expiry may have moved them since the item was read; then the next try finds them.
  throw new Fault('log_entry_missing', 'Queued records are missing from the log in the data folder.', {
    passing: true,
  });
}

/** The part of an item that has these rows, if there are any. */
export function partOf(item: QueueItem, rows: readonly number[]): QueueItem | undefined {
  if (rows.length === 0) return undefined;
  const bytes = Math.round((item.bytes * rows.length) / item.count);
  return { ...item, rows: packRows(rows), count: rows.length, bytes };
}
