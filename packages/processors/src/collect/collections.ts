import type { State } from '../context.ts';
import { type Operand, restoreTotal, storeTotal, type Total } from './totals.ts';

/** What never changes about a collection. `keyFields` is a JSON object's text. */
export type Opening = { key: string; id: string; since: number; keyFields: string };

/** What one batch added: its records' JSON, joined by commas, and the ids of those that are listed as parents. */
export type Part = { records: string; parents: string[] };

/** A collection that records are still joining. */
export interface Collection {
  key: string;
  id: string;
  /** Collections are numbered as they open. */
  number: number;
  count: number;
  bytes: number;
  parts: number;
  totals: (Operand | undefined)[];
}

type Stored = [id: string, number: number, count: number, bytes: number, parts: number, totals: Record<string, string>];
type Book = { run: number; next: number };

const MOST_CACHED = 50_000;
const padded = (number: number): string => number.toString(36).padStart(9, '0');

/** The open collections in a processor's state. What a batch adds is written apart from what is there already. */
export class Collections {
  private readonly cache = new Map<string, Collection>();

  private constructor(
    private readonly state: State,
    private readonly totals: Total[],
    private readonly book: Book,
  ) {}

  /** A run that was given up is read anew, so what it left open would count twice. Says how many records that was. */
  static async load(state: State, totals: Total[], run: number): Promise<[Collections, abandoned: number]> {
    const book = (await state.get('book')) as Book | undefined;
    if (book?.run === run) return [new Collections(state, totals, book), 0];
    let abandoned = 0;
    for await (const [key, value] of state.entries()) {
      if (key.startsWith('c:')) abandoned += (value as Stored)[2];
      state.delete(key);
    }
    return [new Collections(state, totals, { run, next: 0 }), abandoned];
  }

  cached(key: string): Collection | undefined {
    return this.cache.get(key);
  }

  async find(key: string): Promise<Collection | undefined> {
    const stored = (await this.state.get(`c:${key}`)) as Stored | undefined;
    if (!stored) return undefined;
    const [id, number, count, bytes, parts, texts] = stored;
    const totals = this.totals.map((total) => restoreTotal(texts[total.name], total));
    return { key, id, number, count, bytes, parts, totals };
  }

  open(opening: Opening): Collection {
    const number = this.book.next++;
    this.state.set(`o:${padded(number)}`, opening);
    return { key: opening.key, id: opening.id, number, count: 0, bytes: 0, parts: 0, totals: [] };
  }

  /** Saves what a batch has added to the collections that stay open. */
  save(changed: Iterable<[Collection, Part]>): void {
    if (this.cache.size > MOST_CACHED) this.cache.clear();
    for (const [collection, part] of changed) {
      const { key, id, number, count, bytes } = collection;
      if (part.records || part.parents.length > 0) this.state.set(`p:${padded(number)}:${collection.parts++}`, part);
      const totals = this.totals.map((total, at) => [total.name, storeTotal(collection.totals[at], total)]);
      this.state.set(`c:${key}`, [id, number, count, bytes, collection.parts, Object.fromEntries(totals)]);
      this.cache.set(key, collection);
    }
    this.state.set('book', this.book);
  }

  /** Removes a collection, and gives what was kept of it. */
  async close({ key, number, parts: count }: Collection): Promise<{ opening: Opening; parts: Part[] }> {
    const take = async (name: string): Promise<unknown> => {
      const value = await this.state.get(name);
      this.state.delete(name);
      return value;
    };
    const parts: Part[] = [];
    for (let at = 0; at < count; at++) parts.push((await take(`p:${padded(number)}:${at}`)) as Part);
    if (this.cache.delete(key) || count > 0) this.state.delete(`c:${key}`);
    return { opening: (await take(`o:${padded(number)}`)) as Opening, parts };
  }

  /** The collections that opened at this time or before, oldest first. */
  async *openedBy(time: number): AsyncIterable<Collection> {
    for await (const [, value] of this.state.entries('o:')) {
      const { key, since } = value as Opening;
      if (since > time) return;
      yield this.cached(key) ?? ((await this.find(key)) as Collection);
    }
  }
}
