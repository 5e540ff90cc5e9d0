import type { QueuedRecord } from '@millrace/flow/api';
import { recordId } from '@millrace/records/layout';
import { Where } from '../../provenance/where.ts';
import type { FlowStorage } from '../../storage/flow-storage.ts';
import { DamagedEntry } from '../../storage/ports.ts';
import type { Choice } from './queue-actions.ts';
import { loadItem, openItem, queueEntries, standInsFor } from './queue-items.ts';

export interface QueueFilter {
  where?: string | string[] | undefined;
  run?: number;
  /** How many of the matching records to skip. */
  offset?: number;
}

const keyOf = (place: number, row: number): string => `${place}:${row}`;

/** Some of a queue's records. With neither, all. */
export interface Selection {
  keys?: readonly string[] | undefined;
  /** Only those that were queued when a page had this as its `end`. */
  before?: number | undefined;
}

export function choiceOf({ keys, before = Number.POSITIVE_INFINITY }: Selection): Choice {
  const chosen = keys && new Set(keys);
  return ({ place }, rows) => (place < before ? rows.filter((row) => chosen?.has(keyOf(place, row)) ?? true) : []);
}

/** A queue's records from its front. It loads only the batches that it needs. */
export async function* readQueue(
  storage: FlowStorage,
  queue: string,
  { where, run, offset = 0 }: QueueFilter = {},
): AsyncIterable<QueuedRecord> {
  const filter = Where.of(where);
  let skip = offset;
  let position = 0;
  for await (const { place, item } of queueEntries(storage, queue)) {
    const first = position + 1;
    position += item.count;
    if (run !== undefined && item.run !== run) continue;
    if (!filter && skip >= item.count) {
      skip -= item.count;
      continue;
    }
    const loaded = await loadItem(storage, { queue, place, item });
    const batch = loaded instanceof DamagedEntry ? standInsFor(item, loaded) : openItem(loaded).batch;
    const matching = filter && new Set(filter.mayBeIn(batch) ? filter.rowsOf(batch) : []);
    for (const [index, row] of batch.rows.entries()) {
      if ((matching && !matching.has(row)) || skip-- > 0) continue;
      const record = batch.text(index);
      yield {
        key: keyOf(place, row),
        id: recordId(item.base, row),
        position: first + index,
        queuedAt: new Date(item.time).toISOString(),
        bytes: Buffer.byteLength(record),
        attempts: item.attempts,
        run: item.run,
        record,
        attributes: batch.attributesOf(index),
      };
    }
  }
}
