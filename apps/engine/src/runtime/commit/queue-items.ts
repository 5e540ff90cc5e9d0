import { isDeepStrictEqual } from 'node:util';
import { heldQueue, queueOwner } from '@millrace/flow';
import { Batch, packRows, unpackRows } from '@millrace/records/layout';
import { Fault } from '@millrace/sdk';
import { decodeBase, decodeEntry, restoreSnapshot, type Snapshot } from '../../provenance/trace.ts';
import type { FlowStorage } from '../../storage/flow-storage.ts';
import { DamagedEntry, type LogRef, scan } from '../../storage/ports.ts';
import type { InFlight } from '../stage/recorder.ts';
import type { LoadedItem, QueueItem } from '../stage/task.ts';
import type { Commit, QueueEntry } from './committer.ts';

export function openItem({ item, snapshot, base }: LoadedItem): InFlight {
  const stored = decodeEntry<Snapshot>(snapshot);
  const batch = restoreSnapshot(stored, decodeBase(base, stored.validLines)).select(unpackRows(item.rows));
  const { attempts, unreadable, source, late } = item;
  return { batch, base: item.base, attempts, unreadable, source, late };
}

/** A queue's items from its front, or with no queue all items of the flow. */
export async function* queueEntries({ store, keys }: FlowStorage, queue?: string): AsyncIterable<QueueEntry> {
  for await (const { key, value } of scan<QueueItem>(store, queue === undefined ? keys.queue() : keys.queue(queue))) {
    yield { queue: key.at(-2) as string, place: key.at(-1) as number, item: value };
  }
}

/** The oldest item in these queues, past the place that `after` gives for each. */
export async function oldestEntry(
  { store, keys }: FlowStorage,
  queues: string[],
  after?: ReadonlyMap<string, number>,
): Promise<QueueEntry | undefined> {
  const frontOf = async (queue: string): Promise<QueueEntry[]> => {
    const range = { after: keys.queue(queue, after?.get(queue) ?? 0), limit: 1 };
    const found = await store.range<QueueItem>(keys.queue(queue), range);
    return found.map(({ key, value }) => ({ queue, place: key.at(-1) as number, item: value }));
  };
  return (await Promise.all(queues.map(frontOf))).flat().sort((a, b) => a.place - b.place)[0];
}

/** An entry's item, which may be a part of the stored one, with its bytes; or the damage that they have. */
export async function loadItem(storage: FlowStorage, entry: QueueEntry): Promise<LoadedItem | DamagedEntry> {
  const { store, log, keys } = storage;
  const { queue, place, item } = entry;
  const baseRef = await store.get<LogRef>(keys.base(item.base));
  const read = (ref: LogRef): Promise<Buffer | DamagedEntry | undefined> =>
    log.read(ref).catch((error) => (error instanceof DamagedEntry ? error : Promise.reject(error)));
  const [snapshot, base] = await Promise.all([read(item.snapshot), baseRef && read(baseRef)]);
  if (snapshot instanceof DamagedEntry) return snapshot;
  if (base instanceof DamagedEntry) return base;
  if (snapshot && base) return { item, snapshot, base };

  const stored = await store.get<QueueItem>(keys.queue(queue, place));
  if (stored?.id !== item.id) throw new Fault('queue_changed', 'The records have left their queue.', { passing: true });
  const wasMoved = !isDeepStrictEqual(
    [item.snapshot, baseRef],
    [stored.snapshot, await store.get(keys.base(item.base))],
  );
  if (wasMoved) return loadItem(storage, { ...entry, item: { ...item, snapshot: stored.snapshot } });
  const [segment] = (snapshot && baseRef) || item.snapshot;
  return new DamagedEntry(`Segment ${segment} of the log`, 'it is missing');
}

/** Holds an item whose bytes are damaged as it is, so that the rest moves on and a restored segment brings it back. */
export function holdingDamaged(entry: QueueEntry): Pick<Commit, 'taken' | 'movedTo'> {
  return { taken: entry, movedTo: heldQueue(queueOwner(entry.queue)) };
}

/** Empty records that say why the real ones cannot be shown. */
export function standInsFor({ rows }: QueueItem, { code, message }: DamagedEntry): Batch {
  const advice = 'Restore it from a backup and retry the record, or drop it and run its input again.';
  const attributes = new Map([
    ['error.code', JSON.stringify(code)],
    ['error.message', JSON.stringify(`${message} ${advice}`)],
  ]);
  const wanted = unpackRows(rows);
  return Batch.of(new Array((wanted.at(-1) as number) + 1).fill({}), attributes).select(wanted);
}

/** The part of an item that has these rows, if there are any. */
export function partOf(item: QueueItem, rows: readonly number[]): QueueItem | undefined {
  if (rows.length === 0) return undefined;
  const bytes = Math.round((item.bytes * rows.length) / item.count);
  return { ...item, rows: packRows(rows), count: rows.length, bytes };
}
