import type { Json } from '@millrace/records';
import type { State } from './context.ts';

/** State that is kept nowhere, for previews and tests. */
export class MemoryState implements State {
  constructor(readonly values = new Map<string, Json>()) {}

  async get(key: string): Promise<Json | undefined> {
    return this.values.get(key);
  }

  async *entries(prefix = '', after = ''): AsyncIterable<[string, Json]> {
    yield* [...this.values]
      .filter(([key]) => key.startsWith(prefix) && key > after)
      .sort(([a], [b]) => (a < b ? -1 : 1));
  }

  set(key: string, value: Json): void {
    this.values.set(key, value);
  }

  delete(key: string): void {
    this.values.delete(key);
  }
}
