import type { State } from '@millrace/sdk';

/** The run and the time at which a key came first. */
type Sighting = [run: number, time: number];

/** The keys that one batch added. Pages are numbered in order, so that old keys are found without a search. */
type Page = { run: number; time: number; keys: string[] };

type Book = {
  firstPage: number;
  /** The keys of earlier pages have entries of their own. Those from here on are in memory. */
  firstRecentPage: number;
  nextPage: number;
  unfinishedRun: number | null;
  /** What these runs let through may never have been delivered. */
  abandonedRuns: number[];
  /** Absent while it may have keys from before text matched numbers. Long ones are hashed, so none is respelled. */
  matchesText?: boolean;
};

/** Roughly the bytes that keys may take in memory. Keys that outlast their run are loaded at every start, so fewer. */
export const MEMORY = { withinRun: 96e6, acrossRuns: 4e6, perKey: 64 };
/** A tree on disk takes keys far faster in large groups than a batch at a time. */
const SPILLED_AT_ONCE = 25_000;

const sizeOf = (key: string): number => MEMORY.perKey + key.length;

function isOfPage(seen: Sighting | undefined, { run, time }: Page): boolean {
  return seen?.[0] === run && seen[1] === time;
}

export interface Memory {
  run: number;
  acrossRuns: boolean;
  /** Such a run never finishes, and its records are not read again. */
  isEndless: boolean;
  expiry: number | undefined;
  /** The runs that this one does again, also if they had got as far as this step's end. */
  startedOver: number[];
}

/** The keys that have been seen, in a processor's state. */
export class SeenKeys {
  private readonly recent = new Map<string, Sighting>();
  private recentBytes = 0;

  private constructor(
    private readonly state: State,
    private readonly memory: Memory,
    private readonly book: Book,
  ) {}

  static async load(state: State, memory: Memory): Promise<SeenKeys> {
    const empty: Book = { firstPage: 0, firstRecentPage: 0, nextPage: 0, unfinishedRun: null, abandonedRuns: [] };
    const book = ((await state.get('book')) as Book | undefined) ?? empty;
    if (book.unfinishedRun !== null && book.unfinishedRun !== memory.run) {
      if (!memory.isEndless) book.abandonedRuns.push(book.unfinishedRun);
      book.unfinishedRun = null;
    }
    book.abandonedRuns = [...new Set([...book.abandonedRuns, ...memory.startedOver])];
    if (book.firstPage === book.nextPage) book.matchesText = true;
    const seen = new SeenKeys(state, memory, book);
    const now = Date.now();
    for (let at = book.nextPage - 1; at >= Math.max(book.firstPage, book.firstRecentPage); at--) {
      const { run, time, keys } = await seen.page(at);
      if (!memory.acrossRuns && !seen.isRemembered(run, time, now)) break;
      const sighting: Sighting = [run, time];
      for (const key of keys) if (!seen.recent.has(key)) seen.remember(key, sighting);
    }
    return seen;
  }

  get hasOlderKeys(): boolean {
    return !this.book.matchesText;
  }

  /** Remembers keys, and says of each whether it is new. */
  async add(keys: (string | undefined)[]): Promise<boolean[]> {
    const { state, book, recent } = this;
    const hasEntries = book.firstPage < book.firstRecentPage;
    const page: Page = { run: this.memory.run, time: Date.now(), keys: [] };
    const first: Sighting = [page.run, page.time];
    // Asked for together, since a cluster's store then answers in one round trip.
    const isUnseen = (key: string | undefined): key is string => key !== undefined && !recent.has(key);
    const entries = hasEntries
      ? await Promise.all(keys.map((key) => (isUnseen(key) ? this.entryOf(key) : undefined)))
      : [];
    const areNew: boolean[] = [];
    for (let index = 0; index < keys.length; index++) {
      const key = keys[index];
      const seen = key === undefined ? undefined : (recent.get(key) ?? entries[index]);
      const isKnown = seen !== undefined && this.isRemembered(seen[0], seen[1], page.time);
      areNew.push(!isKnown);
      if (key === undefined || isKnown) continue;
      this.remember(key, first);
      page.keys.push(key);
    }
    if (page.keys.length > 0) {
      state.set(`page:${book.nextPage++}`, page);
      book.unfinishedRun = page.run;
      if (this.recentBytes > (this.memory.acrossRuns ? MEMORY.acrossRuns : MEMORY.withinRun)) await this.spill();
      state.set('book', book);
    }
    return areNew;
  }

  /** Whether each key is remembered. It adds none. */
  async has(keys: (string | undefined)[]): Promise<boolean[]> {
    const now = Date.now();
    const hasEntries = this.book.firstPage < this.book.firstRecentPage;
    const sightings = await Promise.all(
      keys.map((key) => key && (this.recent.get(key) ?? (hasEntries ? this.entryOf(key) : undefined))),
    );
    return sightings.map((seen) => Array.isArray(seen) && this.isRemembered(seen[0], seen[1], now));
  }

  /** Deletes about this many of the keys that no longer count. */
  async sweep(most: number): Promise<void> {
    const { state, book } = this;
    const now = Date.now();
    for (let swept = 0; swept < most && book.firstPage < book.nextPage; ) {
      const page = await this.page(book.firstPage);
      if (this.isRemembered(page.run, page.time, now)) return;
      const hasEntries = book.firstPage < book.firstRecentPage;
      const entries = hasEntries ? await Promise.all(page.keys.map((key) => this.entryOf(key))) : [];
      for (const [at, key] of page.keys.entries()) {
        if (isOfPage(this.recent.get(key), page)) this.forget(key);
        if (isOfPage(entries[at], page)) state.delete(key);
      }
      swept += page.keys.length;
      state.delete(`page:${book.firstPage++}`);
      state.set('book', book);
    }
  }

  endRun(): void {
    if (this.book.unfinishedRun === null) return;
    this.book.unfinishedRun = null;
    this.state.set('book', this.book);
  }

  /** Gives the oldest keys in memory entries of their own. */
  private async spill(): Promise<void> {
    const { book, recent } = this;
    const keys: string[] = [];
    book.firstRecentPage = Math.max(book.firstPage, book.firstRecentPage);
    while (keys.length < SPILLED_AT_ONCE && book.firstRecentPage < book.nextPage) {
      const page = await this.page(book.firstRecentPage++);
      for (const key of page.keys) if (isOfPage(recent.get(key), page)) keys.push(key);
    }
    for (const key of keys.sort()) {
      this.state.set(key, recent.get(key) as Sighting);
      this.forget(key);
    }
  }

  private remember(key: string, sighting: Sighting): void {
    const { size } = this.recent;
    if (this.recent.set(key, sighting).size > size) this.recentBytes += sizeOf(key);
  }

  private forget(key: string): void {
    if (this.recent.delete(key)) this.recentBytes -= sizeOf(key);
  }

  /** The page of an ended run may have been erased. */
  private async page(number: number): Promise<Page> {
    return ((await this.state.get(`page:${number}`)) as Page | undefined) ?? { run: -1, time: 0, keys: [] };
  }

  private entryOf(key: string): Promise<Sighting | undefined> {
    return this.state.get(key) as Promise<Sighting | undefined>;
  }

  private isRemembered(run: number, time: number, now: number): boolean {
    const { acrossRuns, expiry = Number.POSITIVE_INFINITY } = this.memory;
    const counts = run === this.memory.run || (acrossRuns && !this.book.abandonedRuns.includes(run));
    return counts && now - time < expiry;
  }
}
