// Brings what earlier versions left in a step's state into the layout of Pages and KeyedState. The state's changes
// are committed together, so a crash leaves the one layout or the other.
import type { Json } from '@millrace/records';
import type { OwnerContext, State } from '../../contract/context.ts';
import { fromBase64 } from '../values/base64.ts';
import type { KeyedState } from './keyed-state.ts';
import type { Pages } from './pages.ts';

async function take<Stored>(state: State, key: string): Promise<Stored | undefined> {
  const stored = await state.get(key);
  if (stored !== undefined) state.delete(key);
  return stored as Stored | undefined;
}

export async function migrateShelf({ state, run }: OwnerContext, shelf: Pages<Json>): Promise<void> {
  for await (const [key, item] of state.entries(`${run}:item:`)) {
    shelf.push(item);
    state.delete(key);
  }
}

type Sightings = KeyedState<[run: number, time: number]>;

/** Deduplicate. Keys with entries of their own, which may be millions, and their pages stay as they are. */
export async function migrateSeenKeys(state: State, open: () => Promise<Sightings>): Promise<Sightings | undefined> {
  const old = await take<{ firstPage: number; firstRecentPage: number; nextPage: number }>(state, 'book');
  if (!old) return undefined;
  const { firstPage, firstRecentPage, nextPage, ...runs } = old;
  const recent = Math.max(firstPage, firstRecentPage);
  state.set('runs', runs);
  state.set('page:range', [firstPage, recent]);
  const seen = await open();
  for (let number = recent; number < nextPage; number++) {
    const page = await take<{ run: number; time: number; keys: string[] }>(state, `page:${number}`);
    const keys = page?.keys ?? [];
    await seen.fetch(keys);
    for (const key of keys) {
      if (seen.get(key)) seen.delete(key);
      if (page) seen.add(key, [page.run, page.time]);
    }
  }
  await seen.save();
  return seen;
}

/** Unite. Its pages of records stay as they are, and a place is a page's number times `rows`, plus a row. */
export async function migrateWaiting(
  state: State,
  prefix: string,
  places: KeyedState<number>,
  rows: number,
): Promise<void> {
  const old = await take<{ first: number; nextPage: number }>(state, `${prefix}book`);
  if (!old) return;
  const firstPage = Math.floor(old.first / rows);
  state.set(`${prefix}page:range`, [firstPage, old.nextPage]);
  state.set(`${prefix}progress`, { ...old, firstRow: old.first % rows });
  for (let page = firstPage; page < old.nextPage; page++) {
    const { keys, hasEntries } = (await take(state, `${prefix}keys:${page}`)) as {
      keys: string[];
      hasEntries: boolean;
    };
    for (const [row, key] of keys.entries()) {
      if (key && page * rows + row >= old.first) places.add(key, page * rows + row);
      if (key && hasEntries) state.delete(`${prefix}key:${key}`);
    }
    await places.save();
  }
}

type Opening = { key: string; id: string; since: number; keyFields: string };
type Counts = [number: number, count: number, bytes: number, parts: number];
type Change = [key: string, ...Counts, totals: Json[], parents: string[]];
type Entry = {
  totals: string[];
  collections?: Change[];
  /** The same without keys, in one flat list. */
  changed?: Json[];
  opened?: [number, Opening][];
  closed?: string[];
};

export type OldCollection = Opening & {
  number: number;
  count: number;
  bytes: number;
  parts: number;
  totals: Record<string, Json | undefined>;
  parents: string[];
  /** Its records after those in parts, joined by commas. */
  records: string;
};

function changesIn({ totals, collections, changed = [] }: Entry): Change[] {
  const changes = collections ?? [];
  let at = 0;
  const next = (count: number): Json[] => {
    at += count;
    return changed.slice(at - count, at);
  };
  while (at < changed.length)
    changes.push(['', ...next(4), next(totals.length), next(Number(next(1)[0]))] as unknown as Change);
  return changes;
}

/** Collect. Takes its open collections out of the state, oldest first. Their parts stay as they are. */
export async function migrateCollections(state: State): Promise<OldCollection[]> {
  const old = await take<{ journalLength: number }>(state, 'book');
  if (!old) return [];
  const byNumber = new Map<number, OldCollection>();
  const numbers = new Map<string, number>();
  const open = (number: number, opening: Opening): void => {
    byNumber.set(number, { ...opening, number, count: 0, bytes: 0, parts: 0, totals: {}, parents: [], records: '' });
    numbers.set(opening.key, number);
  };
  const apply = (text: string | undefined, held = ''): void => {
    const entry: Entry = JSON.parse(text ?? '{"totals":[]}');
    for (const key of entry.closed ?? []) byNumber.delete(numbers.get(key) as number);
    for (const [number, opening] of entry.opened ?? []) open(number, opening);
    const lines = fromBase64(held).split('\n');
    for (const [line, [, number, count, bytes, parts, values, parents]] of changesIn(entry).entries()) {
      // Version 0.1.0 left closed collections in the journal.
      const collection = byNumber.get(number);
      if (!collection) continue;
      const records = [parts === collection.parts && collection.records, lines[line]].filter(Boolean).join();
      const totals = Object.fromEntries(entry.totals.map((name, at) => [name, values[at]]));
      Object.assign(collection, { count, bytes, parts, totals, records }).parents.push(...parents);
    }
  };
  for await (const [key, opening] of state.entries('opening:') as AsyncIterable<[string, Opening]>) {
    open(Number.parseInt(key.slice('opening:'.length), 36), opening);
    apply(await take(state, `collection:${opening.key}`));
    state.delete(key);
  }
  for (let at = 0; at < old.journalLength; at++)
    apply(await take(state, `journal:${at}`), await take(state, `held:${at}`));
  state.set('progress', { ...old, open: byNumber.size });
  return [...byNumber.values()].sort((a, b) => a.number - b.number);
}
