import { Base, NEWLINE, unpackRows } from '@millrace/records/layout';
import { decodeBase, decodeEntry, encodeEntry, narrowSnapshot, type Snapshot } from '../../provenance/trace.ts';
import type { FlowStorage } from '../../storage/flow-storage.ts';
import { DamagedEntry, type Key, type LogRef, type Segment, scan, type Write } from '../../storage/ports.ts';
import { trimKeyJournal } from '../late/key-journal.ts';
import type { QueueEntry } from './committer.ts';
import { queueEntries } from './queue-items.ts';

/** A base with only these rows. The others become blank lines, so every record keeps its id. */
function thinned(base: Base, rows: ReadonlySet<number>): Base {
  const newline = Buffer.of(NEWLINE);
  const lines = base.index.lineStart
    .slice(1)
    .flatMap((_, row) => (rows.has(row) ? [base.line(row), newline] : [newline]));
  return new Base(Buffer.concat(lines));
}

/**
 * Deletes a segment, after copying forward what queues still need of it. Nothing else may commit meanwhile.
 * Answers false, and leaves it, if most of it is still queued: copying would free little. `always` deletes it even so.
 */
export async function expireSegment(storage: FlowStorage, segment: Segment, always = false): Promise<boolean> {
  const { store, log, keys } = storage;
  const indexKeys: Key[] = [];
  const bases = new Map<string, LogRef>();
  for await (const { key, value } of scan<Key[]>(store, keys.inSegment(segment.id))) {
    indexKeys.push(key, ...value);
    for (const indexed of value) {
      const id = indexed.at(-1) as string;
      const ref = indexed[1] === keys.base()[1] ? await store.get<LogRef>(indexed) : undefined;
      if (ref) bases.set(id, ref);
    }
  }

  const items: QueueEntry[] = [];
  const queuedRows = new Map<string, Set<number>>();
  for await (const entry of queueEntries(storage)) {
    const { snapshot, base, rows } = entry.item;
    if (snapshot[0] === segment.id) items.push(entry);
    if (bases.has(base)) queuedRows.set(base, new Set([...(queuedRows.get(base) ?? []), ...unpackRows(rows)]));
  }

  const read = async (ref: LogRef): Promise<Buffer> => (await log.read(ref)) as Buffer;
  const copies: Uint8Array[] = [];
  let copiedBytes = 0;
  const copy = (entry: Uint8Array): boolean => {
    copies.push(entry);
    copiedBytes += entry.length;
    return always || copiedBytes * 2 <= segment.bytes;
  };
  try {
    for (const [id, rows] of queuedRows) {
      if (!copy(encodeEntry(thinned(decodeBase(await read(bases.get(id) as LogRef)), rows)))) return false;
    }
    for (const { item } of items) {
      if (!copy(encodeEntry(narrowSnapshot(decodeEntry<Snapshot>(await read(item.snapshot)), item.rows)))) return false;
    }
  } catch (error) {
    // Damaged records are held until their segment is restored or they are dropped.
    if (error instanceof DamagedEntry && !always) return false;
    throw error;
  }

  if (segment.id === (await log.segments()).at(-1)?.id) await log.seal();
  const refs = await log.append(copies);
  const writes: Write[] = [[keys.expired, segment.writtenAt], ...indexKeys.map((key): Write => [key])];
  for (const id of queuedRows.keys()) {
    const ref = refs.shift() as LogRef;
    writes.push([keys.base(id), ref], [keys.inSegment(ref[0], ref[1]), [keys.base(id)]]);
  }
  for (const { queue, place, item } of items)
    writes.push([keys.queue(queue, place), { ...item, snapshot: refs.shift() }]);
  await store.commit(writes);
  await log.delete(segment.id);
  await trimKeyJournal(storage);
  return true;
}
