import type { Json } from '@millrace/records';
import type { State } from '../../contract/context.ts';
import { fromBase64, toBase64 } from '../values/base64.ts';
import { Pages } from './pages.ts';

/** How a KeyedState treats its values. */
export interface Codec<Value> {
  /** When its key was added, by any clock or counter. */
  addedAt(value: Value): number;
  /** Roughly the bytes that it takes in memory. */
  sizeOf?(value: Value): number;
  /** Plain JSON. Unless `isWhole`, it need only have what is new since the last call. Default: the value itself. */
  encode?(value: Value, isWhole: boolean): Json;
  /** `earlier` is what the encodings before this one gave. */
  decode?(stored: Json, earlier: Value | undefined): Value;
}

/** For values that are counters. */
export const COUNTERS: Codec<number> = { addedAt: (value) => value };

/** In bytes: what one KeyedState may keep in memory, and how much of it is written at a time. */
export const KEYED_LIMITS = { memory: 72e6, spilled: 4e6, page: 2 ** 19, journalSlack: 1e6 };
const BYTES_PER_KEY = 48;
/** What a journal page counts for besides its length, so that tiny ones do not pile up. */
const BYTES_PER_PAGE = 5000;

/** `time` is the latest `addedAt` of its keys. */
type KeyPage = { time: number; keys: string[] };
type JournalPage = KeyPage & { values: Json[]; deleted: string[] };

/**
 * A map in a processor's state that keeps its keys in the order in which they were added, and takes bounded memory.
 * A write for each key would cost more than all else, so the newest keys are held in memory, and what a batch does to
 * them is one page of a journal. The oldest spill to entries of their own.
 *
 * For each batch: `fetch` its keys, work on them, and `save`.
 */
export class KeyedState<Value> {
  private readonly memory = new Map<string, Value>();
  private memoryBytes = 0;
  /** Of each page of the journal, oldest first. */
  private readonly journalled: { time: number; bytes: number }[] = [];
  private journalBytes = 0;
  /** Since the last save: the spilled keys that were read, and what changed. */
  private readonly fetched = new Map<string, Value | undefined>();
  private readonly changed = new Map<string, Value>();
  private deleted: string[] = [];
  /** So many keys at the start of the first spilled page are known to be gone. */
  private goneKeys = 0;

  private constructor(
    private readonly state: State,
    private readonly prefix: string,
    private readonly codec: Codec<Value>,
    private readonly mostBytes: number,
    private readonly journal: Pages<string>,
    private readonly spilled: Pages<KeyPage>,
  ) {}

  /** It uses the state's keys that start with `prefix`. No key may start with `journal:` or `page:`. */
  static async open<Value>(
    state: State,
    prefix: string,
    codec: Codec<Value>,
    mostBytes = KEYED_LIMITS.memory,
  ): Promise<KeyedState<Value>> {
    const journal = await Pages.open<string>(state, `${prefix}journal:`);
    const keyed = new KeyedState(state, prefix, codec, mostBytes, journal, await Pages.open(state, `${prefix}page:`));
    const { memory } = keyed;
    for (let number = journal.first; number < journal.next; number++) {
      const text = await journal.get(number);
      const { time, keys, values, deleted }: JournalPage = JSON.parse(fromBase64(text));
      for (const key of deleted) memory.delete(key);
      for (const [at, key] of keys.entries()) memory.set(key, keyed.decode(values[at] as Json, memory.get(key)));
      keyed.noteJournalled(time, text);
    }
    for (const [key, value] of memory) keyed.memoryBytes += keyed.sizeOf(key, value);
    return keyed;
  }

  get isEmpty(): boolean {
    return this.memory.size + this.spilled.length === 0;
  }

  /** Readies keys for the other methods, until the next save. */
  async fetch(keys: readonly (string | undefined)[]): Promise<void> {
    if (this.spilled.length === 0) return;
    const { memory, fetched } = this;
    const unread = [...new Set(keys)].filter((key) => key !== undefined && !memory.has(key) && !fetched.has(key));
    // Asked for together, since a cluster's store then answers in one round trip.
    const entries = await Promise.all(unread.map((key) => this.state.get(this.prefix + key)));
    for (const [at, entry] of entries.entries())
      if (entry !== undefined) fetched.set(unread[at] as string, this.decode(entry, undefined));
  }

  get(key: string): Value | undefined {
    return this.memory.get(key) ?? (this.fetched.size > 0 ? this.fetched.get(key) : undefined);
  }

  /** Adds a key that is not there. */
  add(key: string, value: Value): void {
    this.memory.set(key, value);
    this.memoryBytes += this.sizeOf(key, value);
    this.changed.set(key, value);
  }

  /** Notes that a key's value has been changed in place, and by how much its `sizeOf` has grown. */
  touch(key: string, value: Value, grownBy: number): void {
    if (this.fetched.size === 0 || this.memory.has(key)) this.memoryBytes += grownBy;
    this.changed.set(key, value);
  }

  /** Deletes a key that is there. */
  delete(key: string): void {
    this.changed.delete(key);
    if (this.unload(key)) return;
    this.fetched.set(key, undefined);
    this.state.delete(this.prefix + key);
  }

  /** Up to `most` of the oldest keys, as far as the first that is not due. Empty only if there is no such key. */
  async oldest(most: number, isDue: (value: Value) => boolean = () => true): Promise<[key: string, value: Value][]> {
    const { spilled } = this;
    const found: [string, Value][] = [];
    const take = (key: string, value: Value): boolean =>
      found.length < most && isDue(value) && !!found.push([key, value]);
    for (; spilled.length > 0; spilled.shift(), this.goneKeys = 0) {
      // Earlier versions erased the pages of an ended run.
      const { time, keys } = (await spilled.get(spilled.first)) ?? { time: 0, keys: [] };
      // Mostly the first key is not due, or all are.
      for (let row = this.goneKeys, count = 1; row < keys.length; row += count, count *= 8) {
        const some = keys.slice(row, row + count);
        await this.fetch(some);
        for (const key of some) {
          const value = this.fetched.get(key);
          // A key that was added again since has its place further on.
          if (value === undefined || this.codec.addedAt(value) > time) this.goneKeys += Number(found.length === 0);
          else if (!take(key, value)) return found;
        }
      }
      if (found.length > 0) return found;
    }
    for (const [key, value] of this.memory) if (!take(key, value)) break;
    return found;
  }

  /** Deletes up to `most` of the oldest keys, as far as the first that is not due. */
  async sweep(most: number, isDue: (value: Value) => boolean): Promise<void> {
    for (let left = most; left > 0; ) {
      const due = await this.oldest(left, isDue);
      for (const [key] of due) this.delete(key);
      left = due.length > 0 ? left - due.length : 0;
    }
  }

  /** Writes what has changed to the state. */
  async save(): Promise<void> {
    const { memory, changed, fetched, journalled } = this;
    if (fetched.size > 0) {
      for (const [key, value] of changed) if (!memory.has(key)) this.writeEntry(key, value);
      // Lets go of the pages whose keys have all been deleted.
      await this.oldest(0);
      fetched.clear();
    }
    while (this.memoryBytes > this.mostBytes) this.spill();
    const [oldest] = memory.values();
    const since = oldest === undefined ? Number.POSITIVE_INFINITY : this.codec.addedAt(oldest);
    const room = Math.min(3 * this.memoryBytes, this.mostBytes) + KEYED_LIMITS.journalSlack;
    const isRewritten = memory.size === 0 || this.journalBytes > this.memoryBytes + room;
    // The first pages are of no use once all of their keys are gone.
    while (journalled[0] && (isRewritten || journalled[0].time < since)) {
      this.journalBytes -= journalled.shift()?.bytes ?? 0;
      this.journal.shift();
    }
    if (isRewritten) for (const entries of this.inPages()) this.writeJournal(entries, [], true);
    else if (changed.size + this.deleted.length > 0) this.writeJournal(changed, this.deleted, false);
    changed.clear();
    this.deleted = [];
  }

  /** A tree on disk takes keys far faster in large sorted groups than a batch at a time. */
  private spill(): void {
    const spilled: [string, Value][] = [];
    const goal = Math.max(this.mostBytes / 2, this.mostBytes - KEYED_LIMITS.spilled);
    for (const entries of this.inPages()) {
      this.spilled.push(this.pageOf(entries));
      for (const entry of entries) if (this.unload(entry[0])) spilled.push(entry);
      if (this.memoryBytes <= goal) break;
    }
    for (const [key, value] of spilled.sort(([a], [b]) => (a < b ? -1 : 1))) this.writeEntry(key, value);
  }

  /** The keys in memory, oldest first. */
  private *inPages(): Iterable<Map<string, Value>> {
    let page = new Map<string, Value>();
    let bytes = 0;
    for (const [key, value] of this.memory) {
      page.set(key, value);
      bytes += this.sizeOf(key, value);
      if (bytes < KEYED_LIMITS.page) continue;
      yield page;
      [page, bytes] = [new Map(), 0];
    }
    if (page.size > 0) yield page;
  }

  private pageOf(entries: Map<string, Value>): KeyPage {
    let time = 0;
    for (const value of entries.values()) time = Math.max(time, this.codec.addedAt(value));
    return { time, keys: [...entries.keys()] };
  }

  private writeJournal(entries: Map<string, Value>, deleted: string[], isWhole: boolean): void {
    const values = [...entries.values()].map((value) => this.encode(value, isWhole));
    const page: JournalPage = { ...this.pageOf(entries), values, deleted };
    const text = toBase64(JSON.stringify(page));
    this.journal.push(text);
    this.noteJournalled(page.time, text);
  }

  private noteJournalled(time: number, { length }: string): void {
    this.journalled.push({ time, bytes: length + BYTES_PER_PAGE });
    this.journalBytes += length + BYTES_PER_PAGE;
  }

  private writeEntry(key: string, value: Value): void {
    this.state.set(this.prefix + key, this.encode(value, true));
    this.changed.delete(key);
  }

  /** Takes a key out of memory, and says whether it was there. */
  private unload(key: string): boolean {
    const value = this.memory.get(key);
    if (value === undefined) return false;
    this.memory.delete(key);
    this.memoryBytes -= this.sizeOf(key, value);
    this.deleted.push(key);
    return true;
  }

  private sizeOf(key: string, value: Value): number {
    return BYTES_PER_KEY + key.length + (this.codec.sizeOf?.(value) ?? 0);
  }

  private encode(value: Value, isWhole: boolean): Json {
    return this.codec.encode ? this.codec.encode(value, isWhole) : (value as Json);
  }

  private decode(stored: Json, earlier: Value | undefined): Value {
    return this.codec.decode ? this.codec.decode(stored, earlier) : (stored as Value);
  }
}
