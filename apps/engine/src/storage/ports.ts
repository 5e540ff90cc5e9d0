import { Fault } from '@millrace/sdk';
import type { ProcessIdentity } from './process-identity.ts';

/** Keys sort part by part. Numbers sort as numbers, and before text. */
export type Key = readonly (string | number)[];

/** A write of plain JSON, or with no value a deletion. */
export type Write = readonly [key: Key, value?: unknown];

export interface RangeOptions {
  /** Continue past this key, in the direction of travel. */
  after?: Key;
  reverse?: boolean;
  limit?: number;
}

export interface Entry<Value> {
  key: Key;
  value: Value;
}

/** The truth about all work: an ordered key-value store with transactions. */
export interface KeyValueStore {
  get<Value>(key: Key): Promise<Value | undefined>;
  /** The entries whose keys begin with the parts of `prefix`. */
  range<Value>(prefix: Key, options?: RangeOptions): Promise<Entry<Value>[]>;
  /**
   * Makes all writes durable, or none. Answers false, and writes nothing, unless each key in `expected` still has
   * that value (or with no value is absent). Any error but UnknownOutcome means that nothing was written.
   */
  commit(writes: readonly Write[], expected?: readonly Write[]): Promise<boolean>;
  /** Given if its files are the engine's own. Leaves in them no trace of what has been deleted or overwritten. */
  scrub?: (() => Promise<void>) | undefined;
  close(): Promise<void>;
}

/** The store was lost from sight in the middle of a commit, which may or may not have landed. */
export class UnknownOutcome extends Error {}

/** A process that holds a lease. In a cluster it also says where it is. */
export interface Holder extends ProcessIdentity {
  host?: string;
  /** Equal for processes that can see each other's ids. */
  machine?: string;
  member?: string;
}

/** Tells which processes live, and so whose leases count. */
export interface Presence {
  readonly self: Holder;
  /** How long a process that has died may still be `presumed` alive. */
  readonly lapseMs: number;
  standingOf(holder: Holder): Promise<'alive' | 'presumed' | 'gone'>;
  /** Ends whatever a process that is gone has left open in the store. */
  cutOff?(holder: Holder): Promise<void>;
}

/** Where an entry is in a log. */
export type LogRef = readonly [segment: number, offset: number, length: number];

export interface Segment {
  id: number;
  bytes: number;
  /** When it was last written, in milliseconds. */
  writtenAt: number;
}

/** Bytes in the log are not what was written. The message names their file. */
export class DamagedEntry extends Fault {
  constructor(
    readonly segment: string,
    what: string,
  ) {
    super('segment_damaged', `${segment} is damaged: ${what}.`);
  }
}

/** One flow's immutable bytes. An entry that the key-value store does not refer to is garbage. */
export interface Log {
  /** Only the holder of the flow's lease appends. The entries are durable on return, and share a segment. */
  append(entries: readonly Uint8Array[]): Promise<LogRef[]>;
  /** Undefined once the segment has been deleted. Throws DamagedEntry if the entry is damaged. */
  read(ref: LogRef): Promise<Buffer | undefined>;
  /** Oldest first. */
  segments(): Promise<Segment[]>;
  /** Sends later appends to a new segment. */
  seal(): Promise<void>;
  delete(segment: number): Promise<void>;
  /** Given while so little room is left that sources should pause. */
  shortage?(): Fault | undefined;
  close(): Promise<void>;
}

const PAGE = 256;

/** Walks a range of any length in constant memory. */
export async function* scan<Value>(
  store: KeyValueStore,
  prefix: Key,
  options: Omit<RangeOptions, 'limit'> = {},
): AsyncIterable<Entry<Value>> {
  for (let { after } = options; ; ) {
    const page = await store.range<Value>(prefix, { ...options, after, limit: PAGE });
    yield* page;
    if (page.length < PAGE) return;
    after = page.at(-1)?.key;
  }
}

export async function deleteRange(store: KeyValueStore, prefix: Key): Promise<void> {
  for (;;) {
    const page = await store.range(prefix, { limit: 16 * PAGE });
    if (page.length === 0) return;
    await store.commit(page.map(({ key }) => [key]));
  }
}
