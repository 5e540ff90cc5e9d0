import { Base, Batch, type Column, cellAt, packColumns, type StepBatch, unpackColumns } from '@millrace/records/batch';
import { ORIGIN_ATTRIBUTE, type OwnerContext, originOf, type State } from '@millrace/sdk';
import { Shelf } from '@millrace/sdk/kit/state/shelf';
import { fromBase64, toBase64 } from '@millrace/sdk/kit/values/base64';

/** In characters. Keys that memory has no room for get entries of their own; each takes `perKey` more than its length. */
export const WAITING_LIMIT = { page: 2 ** 18, keys: 48e6, perKey: 64 };
/** A record's place is its page's number times this, plus its row. */
const ROWS = 2 ** 18;

/** Records of one batch. `lines` is JSON Lines in base64. The origins are the ids unless they are listed. */
type Sheet = { lines: string; ids: string; origins?: string };
/** Records whose keys were new, with their packed attributes as JSON. */
type Page = Sheet & { attributes: string };
/** Later records with the keys of a page, and the rows there that they belong to. */
type Supplement = Sheet & { rows: string };
/** Empty for a record with no key. They are apart from their page, since those in memory are read at every start. */
type Keys = { keys: string[]; hasEntries: boolean };
/** `first` is the place of the first record that still waits. For `matchesText`, see `keyRule`. */
type Book = { first: number; nextPage: number; hasEntries: boolean; matchesText?: boolean };

/** A record and its id in provenance. */
export type Waiting = { text: string; id: string; origin: string };

/** The oldest records that wait. */
export interface Front {
  records: Waiting[];
  /** Has their attributes, at the same indexes. */
  attributes: Batch;
  /** The records that came later with the same keys, in order, each with the index of the first. */
  later(): AsyncIterable<[index: number, record: Waiting][]>;
  /** Forgets this many, with their keys and later records. */
  remove(count: number): Promise<void>;
}

function sheetOf(batch: StepBatch, texts: string[], indexes: number[]): Sheet {
  return {
    lines: toBase64(indexes.map((index) => texts[index]).join('\n')),
    ids: indexes.map((index) => batch.id(index)).join(),
    ...(batch.attributes.has(ORIGIN_ATTRIBUTE) && { origins: indexes.map((index) => originOf(batch, index)).join() }),
  };
}

function recordsOf(sheet: Sheet): Waiting[] {
  const ids = sheet.ids.split(',');
  const texts = fromBase64(sheet.lines).split('\n');
  const origins = sheet.origins?.split(',') ?? ids;
  return texts.map((text, row) => ({ text, id: ids[row] as string, origin: origins[row] as string }));
}

const pageOf = (place: number): number => Math.floor(place / ROWS);

/**
 * Records that wait by key in a step's state, in the order in which their keys first came. They are written a page at
 * a time and never changed, since a write for each would cost more than all else.
 */
export class WaitingRecords {
  private readonly places = new Map<string, number>();
  private keyCharacters = 0;

  private constructor(
    private readonly state: State,
    private readonly prefix: string,
    private readonly book: Book,
  ) {}

  static async open(context: OwnerContext): Promise<WaitingRecords> {
    const prefix = (await Shelf.open(context)).noteKey('');
    const book = (await context.state.get(`${prefix}book`)) as Book | undefined;
    const waiting = new WaitingRecords(context.state, prefix, book ?? { first: 0, nextPage: 0, hasEntries: false });
    const { first, nextPage } = waiting.book;
    if (pageOf(first) === nextPage) waiting.book.matchesText = true;
    for (let page = pageOf(first); page < nextPage; page++) {
      const { keys, hasEntries } = await waiting.get<Keys>(`keys:${page}`);
      for (const [row, key] of hasEntries ? [] : keys.entries())
        if (key && page * ROWS + row >= first) waiting.remember(key, page * ROWS + row);
    }
    return waiting;
  }

  get matchesText(): boolean | undefined {
    return this.book.matchesText;
  }

  /** Uses up the records. A key is empty if there is none. Answers how many had a key that was known. */
  async add(batch: StepBatch, keys: string[]): Promise<number> {
    const { places, book } = this;
    const texts = batch.texts();
    const isFull = this.keyCharacters >= WAITING_LIMIT.keys;
    // Asked for together, since a cluster's store then answers in one round trip.
    const entries = book.hasEntries
      ? await Promise.all(keys.map((key) => (key && !places.has(key) ? this.get<number>(`key:${key}`) : undefined)))
      : [];
    const added = isFull ? new Map<string, number>() : places;
    const supplements = new Map<number, { indexes: number[]; rows: number[] }>();
    let page: number[] = [];
    let length = 0;
    let known = 0;
    for (let index = 0; index < keys.length; index++) {
      batch.useUp(index);
      const key = keys[index] as string;
      const place = places.get(key) ?? entries[index] ?? (isFull ? added.get(key) : undefined);
      if (place !== undefined) {
        const supplement = supplements.get(pageOf(place)) ?? { indexes: [], rows: [] };
        if (supplement.indexes.push(index) === 1) supplements.set(pageOf(place), supplement);
        supplement.rows.push(place % ROWS);
        known++;
        continue;
      }
      const own = book.nextPage * ROWS + page.push(index) - 1;
      if (key && isFull) added.set(key, own);
      else if (key) this.remember(key, own);
      length += (texts[index] as string).length;
      if (length < WAITING_LIMIT.page) continue;
      this.writePage(batch, texts, keys, page, isFull);
      [page, length] = [[], 0];
    }
    if (page.length > 0) this.writePage(batch, texts, keys, page, isFull);
    for (const [key, place] of isFull ? added : []) this.set(`key:${key}`, place);
    for (const [number, { indexes, rows }] of supplements) {
      const count = (await this.get<number | undefined>(`supplements:${number}`)) ?? 0;
      this.set(`supplement:${number}:${count}`, { ...sheetOf(batch, texts, indexes), rows: rows.join() });
      this.set(`supplements:${number}`, count + 1);
    }
    this.set('book', book);
    return known;
  }

  async front(): Promise<Front | undefined> {
    const number = pageOf(this.book.first);
    if (number === this.book.nextPage) return undefined;
    const from = this.book.first % ROWS;
    const page = await this.get<Page>(`page:${number}`);
    const supplements = (await this.get<number | undefined>(`supplements:${number}`)) ?? 0;
    const records = recordsOf(page);
    const rows = records.map((_, row) => row);
    const attributes = unpackColumns(JSON.parse(page.attributes), rows);
    return {
      records: records.slice(from),
      attributes: new Batch(new Base(Buffer.alloc(0)), rows.slice(from), undefined, attributes),
      later: () => this.later(number, supplements, from),
      remove: (count) => this.remove(count, supplements),
    };
  }

  private async *later(page: number, supplements: number, from: number): ReturnType<Front['later']> {
    for (let at = 0; at < supplements; at++) {
      const supplement = await this.get<Supplement>(`supplement:${page}:${at}`);
      const rows = supplement.rows.split(',');
      yield recordsOf(supplement)
        .map((record, at): [number, Waiting] => [Number(rows[at]) - from, record])
        .filter(([index]) => index >= 0);
    }
  }

  private async remove(count: number, supplements: number): Promise<void> {
    const { book } = this;
    const [page, from] = [pageOf(book.first), book.first % ROWS];
    const { keys, hasEntries } = await this.get<Keys>(`keys:${page}`);
    for (const key of keys.slice(from, from + count)) {
      if (key && hasEntries) this.delete(`key:${key}`);
      else if (this.places.delete(key)) this.keyCharacters -= WAITING_LIMIT.perKey + key.length;
    }
    book.first += count;
    if (from + count === keys.length) {
      for (const kind of ['page', 'keys', 'supplements']) this.delete(`${kind}:${page}`);
      for (let at = 0; at < supplements; at++) this.delete(`supplement:${page}:${at}`);
      book.first = (page + 1) * ROWS;
      book.hasEntries &&= page + 1 < book.nextPage;
    }
    this.set('book', book);
  }

  private writePage(batch: StepBatch, texts: string[], keys: string[], indexes: number[], hasEntries: boolean): void {
    const number = this.book.nextPage++;
    const rows = indexes.map((index) => batch.rows[index] as number);
    // A column that is a number counts from the batch's rows, and the page has its own.
    const columns = Array.from(batch.attributes, ([name, column]): [string, Column] => [
      name,
      typeof column === 'string' ? column : rows.map((row) => cellAt(column, row)),
    ]);
    const attributes = JSON.stringify(packColumns(new Map(columns), [...rows.keys()]));
    this.set(`page:${number}`, { ...sheetOf(batch, texts, indexes), attributes });
    this.set(`keys:${number}`, { keys: indexes.map((index) => keys[index] as string), hasEntries });
    this.book.hasEntries ||= hasEntries;
  }

  private remember(key: string, place: number): void {
    this.places.set(key, place);
    this.keyCharacters += WAITING_LIMIT.perKey + key.length;
  }

  private get<Stored>(name: string): Promise<Stored> {
    return this.state.get(this.prefix + name) as Promise<Stored>;
  }

  private set(name: string, value: Page | Supplement | Keys | Book | number): void {
    this.state.set(this.prefix + name, value);
  }

  private delete(name: string): void {
    this.state.delete(this.prefix + name);
  }
}
