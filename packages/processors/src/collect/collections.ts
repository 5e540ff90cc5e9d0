import type { OwnerContext, State } from '@millrace/sdk';
import { fromBase64, toBase64 } from '@millrace/sdk/kit/values/base64';
import { Collection, joinRecords, type Opening } from './collection.ts';
import { changesIn, type Entry, journalEntry, ownEntry, type Stored, update } from './entries.ts';
import type { Total } from './totals.ts';

type Book = {
  run: number;
  nextNumber: number;
  journalLength: number;
  /** The characters that the journal has gained since it was last written anew, apart from records and in records. */
  grown?: number;
  held?: number;
  /** No collection has had keys of its own. */
  isAllResident?: boolean;
  /** See `keyRule`. */
  matchesText?: boolean;
};

/** Roughly in bytes. */
export const LIMIT = {
  /** What resident collections may take in memory, and what each takes besides its key's fields. */
  residents: 96e6,
  perResident: 800,
  /** The journal is written anew when it has grown by the residents' size and this, an entry counting for `perEntry` more. */
  growth: 1e6,
  perEntry: 5000,
  /** A collection's records get a key of their own once they are this long, and all do once the journal holds `held`. */
  part: 8192,
  held: 12e6,
};
const REWRITTEN_AT_ONCE = 5000;

const openingKey = (number: number): string => `opening:${number.toString(36).padStart(9, '0')}`;
const sizeOf = ({ keyFields }: Opening): number => LIMIT.perResident + keyFields.length;

/**
 * The open collections in a processor's state. A write for each that a batch touches would cost more than all else, so
 * as many as memory has room for are resident: a batch writes what it did to those as one entry of a journal.
 */
export class Collections {
  /** By key, oldest first. */
  private readonly residents = new Map<string, Collection>();
  private residentBytes = 0;
  /** What has happened since the last save. */
  private changed: Collection[] = [];
  private closed: string[] = [];

  private constructor(
    private readonly state: State,
    private readonly totals: Total[],
    private readonly book: Book,
  ) {}

  /**
   * A run that was given up is read anew, unless its source is endless, so what it left open would count twice.
   * Says how many collections that was.
   */
  static async load(
    { state, run, isEndless }: OwnerContext,
    totals: Total[],
  ): Promise<[Collections, abandoned: number]> {
    const book = (await state.get('book')) as Book | undefined;
    const found = book && (await new Collections(state, totals, { ...book, run }).readJournal());
    if (found?.book.isAllResident && found.residents.size === 0) found.book.matchesText = true;
    if (found && (book.run === run || isEndless)) return [found, 0];
    let abandoned = found?.residents.size ?? 0;
    for await (const [key] of state.entries()) {
      if (key.startsWith('opening:')) abandoned++;
      state.delete(key);
    }
    const empty: Book = { run, nextNumber: 0, journalLength: 0, isAllResident: true, matchesText: true };
    return [new Collections(state, totals, empty), abandoned];
  }

  get matchesText(): boolean | undefined {
    return this.book.matchesText;
  }

  find(key: string): Collection | undefined | Promise<Collection | undefined> {
    return this.residents.get(key) ?? (this.book.isAllResident ? undefined : this.read(key));
  }

  open(opening: Opening): Collection {
    const collection = new Collection(this.book.nextNumber++, opening);
    if (this.residentBytes < LIMIT.residents) this.admit(collection);
    return collection;
  }

  noteChange(collection: Collection): void {
    if (!collection.isChanged) this.changed.push(collection);
    collection.isChanged = true;
  }

  /** Saves what has been opened, changed and closed since the last time. */
  save(): void {
    const { book, residents, changed, closed } = this;
    if (changed.length + closed.length === 0) return;
    [this.changed, this.closed] = [[], []];
    const journalled: Collection[] = [];
    for (const collection of changed) {
      collection.isChanged = false;
      if (collection.isClosed) continue;
      if (!collection.isResident) this.saveOwn(collection);
      else {
        if (!collection.isSaved) residents.set(collection.opening.key, collection);
        if (collection.heldRecords.length + collection.records.length >= LIMIT.part) this.savePart(collection);
        journalled.push(collection);
      }
    }
    const hasRoom = (book.grown ?? 0) < this.residentBytes + LIMIT.growth && (book.held ?? 0) < LIMIT.held;
    if (!hasRoom || residents.size === 0) this.rewriteJournal();
    else if (journalled.length + closed.length > 0) this.addToJournal(journalled, closed);
    this.state.set('book', book);
  }

  /** Removes a collection, and gives its records' JSON. */
  async close(collection: Collection): Promise<string> {
    const { state } = this;
    const { opening, number, parts } = collection;
    let records = '';
    for (let at = 0; at < parts; at++) {
      records = joinRecords(records, (await state.get(`records:${number}:${at}`)) as string);
      state.delete(`records:${number}:${at}`);
    }
    collection.isClosed = true;
    if (collection.isResident) this.dismiss(collection);
    if (collection.isSaved && collection.isResident) this.closed.push(opening.key);
    else if (collection.isSaved)
      for (const name of [`collection:${opening.key}`, openingKey(number)]) state.delete(name);
    return joinRecords(joinRecords(records, collection.heldRecords), collection.records);
  }

  /** The collections that opened at this time or before, oldest first. */
  async *openedBy(time: number): AsyncIterable<Collection> {
    const others = this.ownOpenedBy(time);
    let other = (await others.next()).value;
    for (const resident of this.residents.values()) {
      if (resident.opening.since > time) break;
      for (; other && other.number < resident.number; other = (await others.next()).value) yield other;
      yield resident;
    }
    if (other) yield other;
    yield* others;
  }

  private async *ownOpenedBy(time: number): AsyncGenerator<Collection, undefined> {
    for await (const [, value] of this.state.entries('opening:')) {
      const opening = value as Opening;
      if (opening.since > time) return;
      yield (await this.read(opening.key, opening)) as Collection;
    }
  }

  private admit(collection: Collection): Collection {
    collection.isResident = true;
    this.residentBytes += sizeOf(collection.opening);
    return collection;
  }

  private dismiss({ opening }: Collection): void {
    this.residents.delete(opening.key);
    this.residentBytes -= sizeOf(opening);
  }

  private savePart(collection: Collection): void {
    const records = joinRecords(collection.heldRecords, collection.records);
    if (records) this.state.set(`records:${collection.number}:${collection.parts++}`, records);
    collection.heldRecords = collection.records = '';
  }

  private saveOwn(collection: Collection): void {
    this.savePart(collection);
    if (!collection.isSaved) this.state.set(openingKey(collection.number), collection.opening);
    this.state.set(`collection:${collection.opening.key}`, ownEntry(collection, this.totals));
    collection.isSaved = true;
    this.book.isAllResident = false;
  }

  private addToJournal(collections: Collection[], closed: string[]): void {
    const { state, book } = this;
    const entry = journalEntry(collections, this.totals, closed);
    const number = book.journalLength++;
    state.set(`journal:${number}`, entry);
    book.grown = (book.grown ?? 0) + entry.length + LIMIT.perEntry;
    if (!collections.some(({ records }) => records)) return;
    const lines = collections.map(({ records }) => records).join('\n');
    state.set(`held:${number}`, toBase64(lines));
    book.held = (book.held ?? 0) + lines.length;
    // Cut from this text, they do not keep their whole batch in memory.
    for (const [at, records] of lines.split('\n').entries()) {
      const collection = collections[at] as Collection;
      collection.heldRecords = joinRecords(collection.heldRecords, records);
      collection.records = '';
    }
  }

  private rewriteJournal(): void {
    const { state, book } = this;
    while (book.journalLength > 0) {
      state.delete(`journal:${--book.journalLength}`);
      if (book.held) state.delete(`held:${book.journalLength}`);
    }
    const all = [...this.residents.values()];
    for (const collection of all) {
      this.savePart(collection);
      collection.isSaved = false;
      collection.savedParents = 0;
    }
    for (let at = 0; at < all.length; at += REWRITTEN_AT_ONCE)
      this.addToJournal(all.slice(at, at + REWRITTEN_AT_ONCE), []);
    book.grown = book.held = 0;
  }

  private async readJournal(): Promise<this> {
    const { state, residents, totals, book } = this;
    const byNumber = new Map<number, Collection>();
    let isOld = false;
    for (let at = 0; at < book.journalLength; at++) {
      const entry: Entry = JSON.parse((await state.get(`journal:${at}`)) as string);
      for (const key of entry.closed ?? []) {
        const collection = residents.get(key) as Collection;
        byNumber.delete(collection.number);
        this.dismiss(collection);
      }
      for (const [number, opening] of entry.opened ?? []) {
        const collection = this.admit(new Collection(number, opening));
        byNumber.set(number, collection);
        residents.set(opening.key, collection);
      }
      const held = fromBase64(((await state.get(`held:${at}`)) ?? '') as string).split('\n');
      for (const [line, stored] of [...changesIn(entry)].entries()) {
        const collection = byNumber.get(stored[1]) as Collection;
        const { parts, heldRecords } = collection;
        update(collection, stored, entry, totals);
        collection.heldRecords = joinRecords(collection.parts === parts ? heldRecords : '', held[line] ?? '');
      }
      isOld ||= entry.collections !== undefined;
      for (const stored of entry.collections ?? []) await this.takeOver(stored, entry);
    }
    if (isOld) {
      this.rewriteJournal();
      state.set('book', book);
    }
    return this;
  }

  /** Version 0.1.0 journalled collections that had keys of their own, and left those that closed in the journal. */
  private async takeOver(stored: Stored, entry: Entry): Promise<void> {
    const [key, number] = stored;
    const opening = (await this.state.get(openingKey(number))) as Opening | undefined;
    if (!opening) return;
    const collection = (await this.read(key, opening)) ?? new Collection(number, opening);
    this.saveOwn(update(collection, stored, entry, this.totals));
  }

  private async read(key: string, known?: Opening): Promise<Collection | undefined> {
    const text = await this.state.get(`collection:${key}`);
    if (text === undefined) return undefined;
    const entry: Entry = JSON.parse(text as string);
    const [stored] = entry.collections as [Stored];
    const opening = known ?? ((await this.state.get(openingKey(stored[1]))) as Opening);
    return update(new Collection(stored[1], opening), stored, entry, this.totals);
  }
}
