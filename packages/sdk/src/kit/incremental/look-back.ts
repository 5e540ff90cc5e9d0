import { dateMilliseconds, decodeValue, numberText, type Value } from '@millrace/records';
import type { State } from '../../contract/context.ts';
import { DigestSet, digestCount, packDigests } from '../keys/digest-set.ts';
import { valueKey } from '../values/value-key.ts';

/** A field that tells no time, such as a counter, is looked back on by this many rows. */
const LEAST_ROWS = 10_000;
const ISO_TIME = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(:\d\d)?)/;
const PREFIX = 'read:';

/** Each row that was emitted with a place after `floor` is in one of the pages `from` up to `to`. */
export type Window = { floor: string | null; from: number; to: number };

/** The digests of one chunk's places in base64, and the latest place that had been read by then. */
type Page = { digests: string; high: string };
type Summary = { count: number; high: string };

const valueAt = (place: string): Value => (decodeValue(place) as [Value])[0];

/** In milliseconds, if a value tells a time. Only differences count, so a text's zone does not. */
export function timeOf(value: Value): number | undefined {
  if (typeof value === 'string') {
    const [, day, clock] = ISO_TIME.exec(value) ?? [];
    return (day && dateMilliseconds(`${day}T${clock}Z`)) || undefined;
  }
  const id = value instanceof Map ? value.get('$oid') : undefined;
  if (typeof id === 'string') return Number.parseInt(id.slice(0, 8), 16) * 1000;
  const number = Number(numberText(value));
  if (number >= 1e9 && number < 1e13) return number < 1e10 ? number * 1000 : number;
  return value instanceof Map ? dateMilliseconds(value.get('$date')) : undefined;
}

/**
 * Remembers the places of the rows that were read last. A run looks among those places again, and so finds a
 * row that was written late with an earlier or equal value. The position names the pages that count, so a run
 * that is started over forgets what the unfinished one read.
 */
export class LookBack {
  private readonly pages: Summary[] = [];
  private count = 0;
  /** The places that were emitted before this reading began. */
  known = new DigestSet();

  private constructor(
    private readonly state: State,
    private readonly span: number,
    public window: Window,
    /** Earlier pages are those of the last finished run, which a run that starts over needs again. */
    private readonly firstOwn: number,
  ) {}

  /** `place` is how far it has read. With no window, or one whose pages are gone, nothing before that is looked at. */
  static async load(
    state: State,
    span: number,
    { place, window }: { place: string | null; window?: Window | undefined },
    finished: Window = { floor: null, from: 0, to: 0 },
  ): Promise<LookBack> {
    const has = (it: Window | undefined, number: number): boolean =>
      it !== undefined && number >= it.from && number < it.to;
    const pages: Page[] = [];
    for await (const [key, page] of state.entries(PREFIX)) {
      const number = Number(key.slice(PREFIX.length));
      if (window && has(window, number)) pages[number - window.from] = page as Page;
      else if (!has(finished, number)) state.delete(key);
    }
    const next = Math.max(finished.to, window?.to ?? 0);
    if (!window || pages.filter(Boolean).length < window.to - window.from)
      return new LookBack(state, span, { floor: place, from: next, to: next }, finished.to);
    const lookBack = new LookBack(state, span, window, finished.to);
    for (const { digests, high } of pages) lookBack.list(digestCount(digests), high);
    lookBack.known = new DigestSet(pages.map(({ digests }) => digests));
    return lookBack;
  }

  /** Remembers a chunk's places. `high` is the latest place that has been read. */
  add(places: string[], high: string): void {
    const { window } = this;
    this.state.set(PREFIX + window.to, { digests: packDigests(places), high });
    this.list(places.length, high);
    this.window = { ...window, to: window.to + 1 };
  }

  /** Forgets what lies far enough behind `high`. */
  forgetBehind(high: string): void {
    this.forgetWhile((pageHigh, count) => this.isPast({ count, high: pageHigh }, valueAt(high)));
  }

  /** Forgets the oldest chunks, for as long as they pass the test. It gets the `high` that each was added with. */
  forgetWhile(isPast: (high: string, count: number) => boolean): void {
    let { floor, from } = this.window;
    for (let [oldest] = this.pages; oldest && isPast(oldest.high, oldest.count); [oldest] = this.pages) {
      this.pages.shift();
      this.count -= oldest.count;
      floor = oldest.high;
      if (from >= this.firstOwn) this.state.delete(PREFIX + from);
      from++;
    }
    if (from > this.window.from) this.window = { ...this.window, floor, from };
  }

  private list(count: number, high: string): void {
    this.pages.push({ count, high });
    this.count += count;
  }

  private isPast({ count, high }: Summary, latest: Value): boolean {
    const value = valueAt(high);
    if (valueKey(value) === valueKey(latest)) return false;
    const [then, now] = [timeOf(value), timeOf(latest)];
    const areManyLater = this.count - count >= LEAST_ROWS;
    if (then === undefined || now === undefined) return areManyLater;
    // A row that is dated in the future must not hide all that come until then.
    const isOld = then < Math.min(now, Date.now()) - this.span;
    // A large number may be a counter after all.
    return isOld && (numberText(value) === undefined || areManyLater);
  }
}
