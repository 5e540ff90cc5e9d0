import type { StepBatch } from '@millrace/records/batch';
import type { OwnerContext } from '../../contract/context.ts';
import { migrateShelf } from './migration.ts';
import { Pages } from './pages.ts';

/** A record that waits in a step's state. */
export type Shelved = {
  text: string;
  attributes: Record<string, string>;
  /** The ids of the records that it stands for. */
  parents: string[];
};

/** Records that a stateful step holds back for later in the same run, in their order. */
export type Shelf<Item extends Shelved = Shelved> = Pages<Item>;

/** The start of the state's keys for this run. What an earlier run left is cleared, since each brings its own records. */
export async function runPrefix({ state, run, isReopened }: OwnerContext): Promise<string> {
  const mark = `${run}:last`;
  if ((await state.get(mark)) === undefined) {
    if (!isReopened) for await (const [key] of state.entries()) state.delete(key);
    state.set(mark, 0);
  }
  return `${run}:note:`;
}

export async function openShelf<Item extends Shelved = Shelved>(context: OwnerContext): Promise<Shelf<Item>> {
  const shelf = await Pages.open<Item>(context.state, `${await runPrefix(context)}shelf:`);
  await migrateShelf(context, shelf);
  return shelf;
}

/** Uses up a record, and answers with what to shelve for it. */
export function shelved(batch: StepBatch, index: number, text = batch.text(index)): Shelved {
  batch.useUp(index);
  return { text, attributes: batch.attributesOf(index), parents: [batch.id(index)] };
}

/** The first items, which stay where they are. */
export async function frontOf(shelf: Shelf, most: number, characters = Number.POSITIVE_INFINITY): Promise<Shelved[]> {
  const items: Shelved[] = [];
  for (let length = 0; items.length < Math.min(most, shelf.length) && length < characters; ) {
    const item = await shelf.get(shelf.first + items.length);
    length += item.text.length;
    items.push(item);
  }
  return items;
}
