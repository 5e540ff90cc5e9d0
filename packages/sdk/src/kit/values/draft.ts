import { getIn, isObject, isScalar, quote, RecordError, setIn, type Value } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import type { Records } from '@millrace/records/languages';

/** Many edits to one record. Setting each in the batch would decode and encode a long list once for every item. */
export class Draft {
  private readonly fields = new Map<string, Value | undefined>();
  private readonly changed = new Set<string>();
  /**
   * The lists and objects that were copied for this draft, and so may be changed in place. Until one has been set,
   * which others may hold too, all were decoded for it and none needs copying.
   */
  private owned: Set<Value> | undefined;

  /** `source` may have the batch's values decoded already. The draft changes them in place. */
  constructor(
    private readonly batch: StepBatch,
    private readonly index: number,
    private readonly source: Pick<Records, 'get'> = batch,
  ) {}

  get(place: readonly string[]): Value | undefined {
    const [top = ''] = place;
    if (!this.fields.has(top)) this.fields.set(top, this.source.get(this.index, [top]));
    return getIn(this.fields.get(top), place, 1);
  }

  /** Sets one of a path's `places`. The place with no steps is the whole record, which only an object can replace. */
  set(place: readonly string[], value: Value): void {
    const [top] = place;
    if (top === undefined) this.replaceRecord(value);
    else {
      this.fields.set(top, place.length === 1 ? value : this.withItem(this.get([top]), place, value, 1));
      this.changed.add(top);
    }
    if (!isScalar(value)) this.owned ??= new Set();
  }

  save(): void {
    for (const name of this.changed) this.batch.set(this.index, [name], this.fields.get(name) as Value);
  }

  private withItem(parent: Value | undefined, place: readonly string[], item: Value, depth: number): Value {
    const step = place[depth];
    if (step === undefined) return item;
    const current = getIn(parent, [step]);
    let own: Value;
    if (isObject(parent)) {
      own = (this.owned?.has(parent) ?? true) ? parent : new Map(parent);
      own.set(step, this.withItem(current, place, item, depth + 1));
    } else if (Array.isArray(parent) && current !== undefined) {
      own = (this.owned?.has(parent) ?? true) ? parent : [...parent];
      own[Number(step)] = this.withItem(current, place, item, depth + 1);
    } else return setIn(parent, place, item, depth);
    this.owned?.add(own);
    return own;
  }

  private replaceRecord(value: Value): void {
    const { batch, index } = this;
    if (!isObject(value)) {
      throw new RecordError(
        'not_an_object',
        `Cannot replace the whole record with ${quote(value)}, which is no object.`,
      );
    }
    this.fields.clear();
    this.changed.clear();
    for (const name of batch.record(index).keys()) batch.remove(index, [name]);
    for (const [name, item] of value) batch.set(index, [name], item);
  }
}
