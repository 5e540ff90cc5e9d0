import { getIn, isObject, setIn, type Value } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import { setPlace } from '../path-access.ts';

/** Many edits to one record. Setting each in the batch would decode and encode a long list once for every item. */
export class Draft {
  /** Decoded for this draft alone, so they may be changed in place. */
  private readonly fields = new Map<string, Value | undefined>();

  constructor(
    private readonly batch: StepBatch,
    private readonly index: number,
  ) {}

  get([top = '', ...rest]: readonly string[]): Value | undefined {
    if (!this.fields.has(top)) this.fields.set(top, this.batch.get(this.index, [top]));
    return getIn(this.fields.get(top), rest);
  }

  set(place: readonly string[], value: Value): void {
    const [top, last] = [place[0], place.at(-1) as string];
    if (top === undefined) {
      setPlace(this.batch, this.index, place, value);
      this.fields.clear();
      return;
    }
    // What is absent on the way is created in the deepest object that exists.
    let depth = place.length - 1;
    while (depth > 0 && this.get(place.slice(0, depth)) === undefined) depth--;
    const parent = depth > 0 ? this.get(place.slice(0, depth)) : undefined;
    const step = place[depth] as string;
    if (isObject(parent)) parent.set(step, setIn(parent.get(step), place, value, depth + 1));
    else if (Array.isArray(parent) && this.get(place) !== undefined) parent[Number(last)] = value;
    else this.fields.set(top, setIn(this.get([top]), place, value, 1));
  }

  save(): void {
    for (const [name, value] of this.fields) if (value !== undefined) this.batch.set(this.index, [name], value);
  }
}
