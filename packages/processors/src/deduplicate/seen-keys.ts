import type { State } from '../context.ts';

/** The run and the time at which a key came first, and the replay that it came with last. */
type Sighting = [run: number, time: number] | [run: number, time: number, replay: string];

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
};

/** A tree on disk takes keys far faster in large groups than a batch at a time. */
const MOST_RECENT_KEYS = 50_000;

export interface Memory {
  run: number;
  acrossRuns: boolean;
  /** Such a run never finishes, and its records are not read again. */
  isEndless: boolean;
  expiry: number | undefined;
}

/** The keys that have been seen, in a processor's state. */
export class SeenKeys {
  private readonly recent = new Map<string, Sighting>();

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
    const seen = new SeenKeys(state, memory, book);
    for (let at = Math.max(book.firstPage, book.firstRecentPage); at < book.nextPage; at++) {
      const { run, time, keys } = (await state.get(`page:${at}`)) as Page;
      for (const key of keys) seen.recent.set(key, [run, time]);
    }
    return seen;
  }

  /** Remembers keys, and says of each whether it is new. A replayed record is compared only with its own replay. */
  async add(keys: (string | undefined)[], replayOf: (index: number) => string | undefined): Promise<boolean[]> {
    const { state, book, recent } = this;
    const hasEntries = book.firstPage < book.firstRecentPage;
    const page: Page = { run: this.memory.run, time: Date.now(), keys: [] };
    const areNew: boolean[] = [];
    for (const [index, key] of keys.entries()) {
      const replay = replayOf(index);
      const seen =
        key === undefined ? undefined : (recent.get(key) ?? (hasEntries ? await this.entryOf(key) : undefined));
      const isKnown = seen !== undefined && this.isRemembered(seen[0], seen[1], page.time);
      const isNew = !isKnown || (replay !== undefined && seen[2] !== replay);
      areNew.push(isNew);
      if (key === undefined || !isNew) continue;
      const [run, time] = isKnown ? seen : [page.run, page.time];
      recent.set(key, replay === undefined ? [run, time] : [run, time, replay]);
      if (!isKnown) page.keys.push(key);
    }
    if (page.keys.length > 0) {
      state.set(`page:${book.nextPage++}`, page);
      book.unfinishedRun = page.run;
      if (recent.size >= MOST_RECENT_KEYS) {
        for (const key of [...recent.keys()].sort()) state.set(key, recent.get(key) as Sighting);
        recent.clear();
        book.firstRecentPage = book.nextPage;
      }
      state.set('book', book);
    }
    return areNew;
  }

  /** Deletes about this many of the keys that no longer count. */
  async sweep(most: number): Promise<void> {
    const { state, book } = this;
    const now = Date.now();
    for (let swept = 0; swept < most && book.firstPage < book.nextPage; ) {
      const page = (await state.get(`page:${book.firstPage}`)) as Page;
      if (this.isRemembered(page.run, page.time, now)) return;
      const isOfPage = (seen: Sighting | undefined): boolean => seen?.[0] === page.run && seen[1] === page.time;
      for (const key of page.keys) {
        if (isOfPage(this.recent.get(key))) this.recent.delete(key);
        if (book.firstPage < book.firstRecentPage && isOfPage(await this.entryOf(key))) state.delete(key);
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

  private entryOf(key: string): Promise<Sighting | undefined> {
    return this.state.get(key) as Promise<Sighting | undefined>;
  }

  private isRemembered(run: number, time: number, now: number): boolean {
    const { acrossRuns, expiry = Number.POSITIVE_INFINITY } = this.memory;
    const counts = run === this.memory.run || (acrossRuns && !this.book.abandonedRuns.includes(run));
    return counts && now - time < expiry;
  }
}
