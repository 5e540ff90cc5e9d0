import type { Value } from '@millrace/records';
import type { State } from '@millrace/sdk';
import { COUNTERS, KeyedState } from '@millrace/sdk/kit/state/keyed-state';
import { matchKey, shortKey } from '@millrace/sdk/kit/values/value-key';
import type { Collection } from './collection.ts';
import { isBlank, type Total, valuesIn } from './totals.ts';

type Named = [at: number, name: string];

const SWEPT_AT_ONCE = 20_000;

/** Counts different values. It has each value of each key, with the number of the collection that last met it. */
export class DistinctValues {
  private added = 0;

  private constructor(private readonly seen: KeyedState<number>) {}

  static async open(state: State): Promise<DistinctValues> {
    return new DistinctValues(await KeyedState.open(state, 'distinct:', COUNTERS));
  }

  /** What `count` needs for each record: the place of a total, and the name of a value. */
  async namesOf(keys: string[], totals: Total[], columns: (Value | undefined)[][]): Promise<Named[][]> {
    const names = keys.map((): Named[] => []);
    for (const [at, total] of totals.entries()) {
      if (total.kind !== 'distinct') continue;
      for (const [index, key] of keys.entries())
        for (const value of valuesIn(columns[at]?.[index], total))
          if (!isBlank(value)) names[index]?.push([at, shortKey(`${at},${key},${matchKey(value)}`)]);
    }
    await this.seen.fetch(names.flat().map(([, name]) => name));
    return names;
  }

  count({ number, totals }: Collection, names: Named[]): void {
    for (const [at, name] of names) {
      const last = this.seen.get(name);
      if (last === number) continue;
      if (last !== undefined) this.seen.delete(name);
      this.seen.add(name, number);
      totals[at] = ((totals[at] as number | undefined) ?? 0) + 1;
      this.added++;
    }
  }

  /** Forgets values of collections before the oldest open one, and faster than they come. */
  async save(oldestOpen: number): Promise<void> {
    await this.seen.sweep(SWEPT_AT_ONCE + 2 * this.added, (number) => number < oldestOpen);
    this.added = 0;
    await this.seen.save();
  }
}
