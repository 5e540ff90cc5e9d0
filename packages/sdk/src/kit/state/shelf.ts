import type { StepBatch } from '@millrace/records/batch';
import type { OwnerContext, State } from '../../contract/context.ts';

/** A record that waits in a step's state. */
export type Shelved = {
  text: string;
  attributes: Record<string, string>;
  /** The ids of the records that it stands for. */
  parents: string[];
};

/** How much a hook emits at a time. */
const AT_ONCE = { records: 5000, characters: 2 ** 21 };

/** The records that a stateful step holds back for later in the same run, in their order. */
export class Shelf<Item extends Shelved = Shelved> {
  private constructor(
    private readonly state: State,
    private readonly prefix: string,
    private last: number,
  ) {}

  /** What an earlier run left is cleared, since a new run brings its own records. */
  static async open<Item extends Shelved = Shelved>({ state, run, isReopened }: OwnerContext): Promise<Shelf<Item>> {
    const prefix = `${run}:`;
    const last = await state.get(`${prefix}last`);
    if (last === undefined && !isReopened) for await (const [key] of state.entries()) state.delete(key);
    if (last === undefined) state.set(`${prefix}last`, 0);
    return new Shelf(state, prefix, Number(last ?? 0));
  }

  /** A key of the state for what the step notes besides, which is cleared with the shelf. */
  noteKey(name: string): string {
    return `${this.prefix}note:${name}`;
  }

  /** Uses up a record, and answers with what to shelve for it. */
  static take(batch: StepBatch, index: number, text = batch.text(index)): Shelved {
    batch.useUp(index);
    return { text, attributes: batch.attributesOf(index), parents: [batch.id(index)] };
  }

  add(item: Item): void {
    const place = `${this.prefix}item:${String(++this.last).padStart(12, '0')}`;
    this.state.set(`${this.prefix}last`, this.last);
    this.replace(place, item);
  }

  replace(place: string, item: Item): void {
    this.state.set(place, item);
  }

  remove(place: string): void {
    this.state.delete(place);
  }

  /** The first items, which stay where they are. */
  async front(most: number, characters = Number.POSITIVE_INFINITY): Promise<[place: string, item: Item][]> {
    const items: [string, Item][] = [];
    let length = 0;
    for await (const entry of this.state.entries(`${this.prefix}item:`) as AsyncIterable<[string, Item]>) {
      length += entry[1].text.length;
      if (items.push(entry) >= most || length >= characters) break;
    }
    return items;
  }

  /** Emits as many of the first items as suit one batch. */
  async release(batch: StepBatch, relationship: string): Promise<void> {
    const items = await this.front(AT_ONCE.records, AT_ONCE.characters);
    for (const [place, { text, attributes, parents }] of items) {
      batch.emitted.addText(text, { relationship, attributes, parents });
      this.remove(place);
    }
  }
}
