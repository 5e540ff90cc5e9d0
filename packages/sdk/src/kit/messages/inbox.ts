import { EventEmitter, once } from 'node:events';

const BATCH_BYTES = 2 ** 20;
const BATCH_MESSAGES = 8192;
/** Each name of a header becomes a column with a cell for every message of the batch. */
const BATCH_CELLS = 2 ** 19;
const HELD_BYTES = 2 * BATCH_BYTES;
/** About what a message takes in memory besides its value. */
const OVERHEAD_BYTES = 32;

export interface Message {
  /** Null is a tombstone. Absent, it gives no record, and is there to be acknowledged or to have state committed. */
  value?: Buffer | null | undefined;
  key?: Buffer | null | undefined;
  headers?: [name: string, value: Buffer | null][] | undefined;
}

function sizeOf({ value, key, headers }: Message): number {
  let size = OVERHEAD_BYTES + (value?.length ?? 0) + (key?.length ?? 0);
  if (headers) for (const [name, bytes] of headers) size += OVERHEAD_BYTES + name.length + (bytes?.length ?? 0);
  return size;
}

/** The messages that have been received, and that the flow has not yet taken. */
export class Inbox<Item extends Message> {
  /** Why the connector gave up. What it had added is still taken first. */
  failure: { error: unknown } | undefined;
  private items: Item[] = [];
  private bytes = 0;
  private isEnded = false;
  private readonly changes = new EventEmitter().setMaxListeners(0);

  /** The flow is not keeping up, so the connector should leave further messages with the broker. */
  get isFull(): boolean {
    return this.bytes >= HELD_BYTES && !this.isEnded;
  }

  async room(): Promise<void> {
    while (this.isFull) await once(this.changes, 'change');
  }

  add(items: Iterable<Item>): void {
    if (this.isEnded) return;
    for (const item of items) {
      this.items.push(item);
      this.bytes += sizeOf(item);
    }
    this.changes.emit('change');
  }

  /** For messages that the broker will send again, here or elsewhere. */
  discard(test: (item: Item) => boolean): void {
    this.items = this.items.filter((item) => !test(item));
    this.bytes = this.items.reduce((sum, item) => sum + sizeOf(item), 0);
    this.changes.emit('change');
  }

  end(): void {
    this.isEnded = true;
    this.changes.emit('change');
  }

  fail(error: unknown): void {
    if (!this.isEnded) this.failure = { error };
    this.end();
  }

  /** Waits for a message. False means that none will come. */
  async hasMore(): Promise<boolean> {
    while (this.items.length === 0 && !this.isEnded) await once(this.changes, 'change');
    return this.items.length > 0;
  }

  /** As many as make a batch. */
  take(): Item[] {
    const names = new Set<string>();
    let [count, bytes] = [0, 0];
    for (const item of this.items) {
      if (item.headers) for (const [name] of item.headers) names.add(name);
      if (count > 0 && (bytes >= BATCH_BYTES || count >= BATCH_MESSAGES || count * names.size > BATCH_CELLS)) break;
      bytes += sizeOf(item);
      count++;
    }
    this.bytes -= bytes;
    const taken = this.items.splice(0, count);
    this.changes.emit('change');
    return taken;
  }
}
