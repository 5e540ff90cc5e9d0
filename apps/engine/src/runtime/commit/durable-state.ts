import { createHash } from 'node:crypto';
import { type Json, parseJson, stringify } from '@millrace/records';
import type { State } from '@millrace/sdk';
import type { FlowStorage } from '../../storage/flow-storage.ts';
import { type Key, scan, type Write } from '../../storage/ports.ts';

/** The store's keys hold under 2,000 bytes, and no control characters. */
const PLAIN_KEY = /^\P{Cc}{1,300}$/u;

type Stored = [key: string, value: string];

/** What a processor has set, and a function to call once that is committed. */
export interface StateChanges {
  writes: Write[];
  committed(): void;
}

/** A processor's state: what is committed, under what it has set since. */
export class DurableState implements State {
  /** JSON text, or undefined for a deletion. An entry stays until it is committed. */
  private readonly uncommitted = new Map<string, { text: string | undefined }>();
  private untaken = new Set<string>();

  constructor(
    private readonly storage: Pick<FlowStorage, 'store' | 'keys'>,
    private readonly processor: string,
  ) {}

  async get(key: string): Promise<Json | undefined> {
    const recent = this.uncommitted.get(key);
    const text = recent ? recent.text : (await this.storage.store.get<Stored>(this.keyOf(key)))?.[1];
    return text === undefined ? undefined : parseJson(text);
  }

  async *entries(prefix = '', after = ''): AsyncIterable<[string, Json]> {
    const recent = new Map([...this.uncommitted].filter(([key]) => key.startsWith(prefix) && key > after));
    const waiting = [...recent].sort(([a], [b]) => (a < b ? 1 : -1));
    function* recentUpTo(limit?: string): Iterable<[string, Json]> {
      for (let next = waiting.at(-1); next && (limit === undefined || next[0] <= limit); next = waiting.at(-1)) {
        waiting.pop();
        if (next[1].text !== undefined) yield [next[0], parseJson(next[1].text)];
      }
    }
    for await (const [key, text] of this.committedEntries(prefix, after)) {
      yield* recentUpTo(key);
      if (!recent.has(key)) yield [key, parseJson(text)];
    }
    yield* recentUpTo();
  }

  set(key: string, value: Json): void {
    this.change(key, stringify(value));
  }

  delete(key: string): void {
    this.change(key, undefined);
  }

  /** The changes since the last call. */
  take(): StateChanges {
    const taken = Array.from(this.untaken, (key) => ({ key, change: this.uncommitted.get(key) }));
    this.untaken = new Set();
    return {
      writes: taken.map(({ key, change }) => [this.keyOf(key), change?.text && ([key, change.text] satisfies Stored)]),
      committed: () => {
        for (const { key, change } of taken) if (this.uncommitted.get(key) === change) this.uncommitted.delete(key);
      },
    };
  }

  private async *committedEntries(prefix: string, after: string): AsyncIterable<Stored> {
    const { store, keys } = this.storage;
    const start = after >= prefix ? after : prefix;
    const exact = start === after ? undefined : await store.get<Stored>(this.keyOf(prefix));
    if (exact) yield exact;
    const range = start === '' ? {} : { after: this.keyOf(start) };
    for await (const { value } of scan<Stored>(store, keys.state(this.processor), range)) {
      if (!value[0].startsWith(prefix)) return;
      yield value;
    }
  }

  private change(key: string, text: string | undefined): void {
    this.uncommitted.set(key, { text });
    this.untaken.add(key);
  }

  private keyOf(key: string): Key {
    if (PLAIN_KEY.test(key)) return this.storage.keys.state(this.processor, key);
    const stored = `${/^\P{Cc}{0,300}/u.exec(key)?.[0]}#${createHash('sha256').update(key).digest('base64url')}`;
    return this.storage.keys.state(this.processor, stored);
  }
}
