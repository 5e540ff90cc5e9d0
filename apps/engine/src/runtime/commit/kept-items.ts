import { keptQueue } from '@millrace/flow';
import { Base, Batch, StepBatch } from '@millrace/records/layout';
import { INPUT_ATTRIBUTE, type Kept, type KeptBatch } from '@millrace/sdk';
import type { FlowStorage } from '../../storage/flow-storage.ts';
import { DamagedEntry, type Write } from '../../storage/ports.ts';
import type { Commit } from './committer.ts';
import { loadItem, openItem, queueEntries } from './queue-items.ts';

const NO_BYTES = new Base(Buffer.alloc(0));

/** What a step keeps stays in the log, in a queue that no stage takes from. */
export class KeptItems implements Kept {
  private readonly queue: string;
  private added: Commit['kept'];
  private deleted: Write[] = [];

  constructor(
    private readonly storage: FlowStorage,
    stateName: string,
  ) {
    this.queue = keptQueue(stateName);
  }

  add(batch: StepBatch): void {
    const rows = batch.rows.filter((_, index) => !batch.hasFailed(index));
    if (rows.length > 0) this.added = { queue: this.queue, rows, input: batch.attribute(0, INPUT_ATTRIBUTE) };
  }

  async *batches(input?: string): AsyncIterable<KeptBatch> {
    // Most batches have the same rows as others, and outlines are many.
    const rowLists = new Map<string, readonly number[]>();
    for await (const entry of queueEntries(this.storage, this.queue)) {
      if (input !== undefined && entry.item.input !== input) continue;
      const loaded = await loadItem(this.storage, entry);
      if (loaded instanceof DamagedEntry) throw loaded;
      const { batch, base } = openItem(loaded);
      const identity = { base, delivery: entry.item.id };
      const key = entry.item.rows.join();
      const rows = rowLists.get(key) ?? batch.rows;
      rowLists.set(key, rows);
      const outline = new Batch(NO_BYTES, rows, undefined, batch.attributes);
      yield { records: new StepBatch(batch, identity), outline: new StepBatch(outline, identity) };
    }
  }

  async count(): Promise<number> {
    let count = 0;
    for await (const { item } of queueEntries(this.storage, this.queue)) count += item.count;
    return count;
  }

  async clear(): Promise<void> {
    const { storage, queue } = this;
    for await (const { place } of queueEntries(storage, queue)) this.deleted.push([storage.keys.queue(queue, place)]);
  }

  /** The changes since the last call, for a commit. */
  take(): { kept: Commit['kept']; writes: Write[] } {
    const taken = { kept: this.added, writes: this.deleted };
    [this.added, this.deleted] = [undefined, []];
    return taken;
  }
}
