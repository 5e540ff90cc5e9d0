import type { Json } from '@millrace/records';
import type { State } from '../../contract/context.ts';

/** A queue of numbered pages in a processor's state, under keys that start with `prefix`. */
export class Pages<Page extends Json> {
  private constructor(
    private readonly state: State,
    private readonly prefix: string,
    /** The number of the oldest page. */
    public first: number,
    /** The number that the next page gets. */
    public next: number,
  ) {}

  static async open<Page extends Json>(state: State, prefix: string): Promise<Pages<Page>> {
    const [first, next] = ((await state.get(`${prefix}range`)) ?? [0, 0]) as [number, number];
    return new Pages(state, prefix, first, next);
  }

  get length(): number {
    return this.next - this.first;
  }

  get(number: number): Promise<Page> {
    return this.state.get(this.prefix + number) as Promise<Page>;
  }

  replace(number: number, page: Page): void {
    this.state.set(this.prefix + number, page);
  }

  push(page: Page): void {
    this.replace(this.next++, page);
    this.saveRange();
  }

  /** Deletes the oldest pages. */
  shift(count = 1): void {
    for (let left = count; left > 0; left--) this.state.delete(this.prefix + this.first++);
    this.saveRange();
  }

  private saveRange(): void {
    if (this.length > 0) this.state.set(`${this.prefix}range`, [this.first, this.next]);
    else this.state.delete(`${this.prefix}range`);
  }
}
