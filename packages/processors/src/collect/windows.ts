import { convert, dateMilliseconds, RecordError, type Value, type ValueObject } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import type { OwnerContext, State } from '@millrace/sdk';
import { columnOf } from '@millrace/sdk/kit/values/path-access';
import type { CollectConfig } from './collect.ts';

type Settings = NonNullable<CollectConfig['window']>;
/** The latest time that a record had, and the time up to which windows have closed. */
type Clock = { latest: number | null; closedUntil: number | null };

const NEVER = Number.NEGATIVE_INFINITY;
/** One wrong date would otherwise close every window up to it, and make all further records late. */
const MOST_AHEAD_MS = 86_400_000;
const KEYS_PER_LIST = 1000;
/** The range of a JavaScript date, either way. */
const FARTHEST = 8.64e15;

const asDate = (time: number): Value => new Map([['$date', new Date(time).toISOString()]]);
const sortable = (number: number): string => number.toString(36).padStart(11, '0');

/**
 * Windows by the records' own times. Behind an endless source, one closes when a record comes that is `lateness` past
 * its end, or when none has come for a quiet spell. In a run that ends, all stay open until then: so none misses a
 * record that is out of order or retried.
 */
export class Windows {
  /** The keys of the collections that the batch in hand has opened, by their window's end. */
  private readonly opened = new Map<number, { number: number; keys: string[] }>();
  /** The first tick of the timer since a record came. Time in which the flow was stopped does not count. */
  private quietSince: number | undefined;

  private constructor(
    private readonly settings: Settings,
    private readonly quietMs: number,
    private readonly state: State,
    private readonly clock: Clock | undefined,
  ) {}

  static async open(
    settings: Settings,
    wait: number | undefined,
    { state, isEndless }: OwnerContext,
  ): Promise<Windows> {
    const clock = ((await state.get('clock')) ?? { latest: null, closedUntil: null }) as Clock;
    return new Windows(settings, wait ?? settings.size + settings.lateness, state, isEndless ? clock : undefined);
  }

  /** Each record's time. One that has none fails. */
  timesOf(batch: StepBatch): number[] {
    const { field, size } = this.settings;
    const values = columnOf(batch, field);
    const times: number[] = new Array(batch.size).fill(0);
    batch.each((index) => {
      try {
        const date = convert(values[index] ?? null, 'date') as ValueObject | null;
        if (!date) throw new RecordError('no_event_time', 'It is absent or empty. Set it, or route such records past.');
        const time = dateMilliseconds(date.get('$date')) as number;
        if (Math.abs(time) + size > FARTHEST) throw new RecordError('not_a_date', 'It is too far from 1970.');
        times[index] = time;
      } catch (error) {
        if (!(error instanceof RecordError)) throw error;
        throw new RecordError(error.code, `No window can be chosen by ${field.source}: ${error.message}`);
      }
    });
    this.quietSince = undefined;
    return times;
  }

  startOf(time: number): number {
    return Math.floor(time / this.settings.size) * this.settings.size;
  }

  /** Whether its window is still open. Throws a RecordError for a time that cannot be right. */
  admits(time: number): boolean {
    const { clock, settings } = this;
    if (!clock) return true;
    if (clock.latest !== null && time > clock.latest + MOST_AHEAD_MS && time > Date.now() + MOST_AHEAD_MS) {
      const found = `${settings.field.source} is ${new Date(time).toISOString()}`;
      const reason = 'more than a day ahead of the clock and of the other records. Correct it, or drop the record.';
      throw new RecordError('time_in_future', `${found}, ${reason}`);
    }
    return this.endOf(time) > (clock.closedUntil ?? NEVER);
  }

  /** Notes the time of a record that has joined a collection. */
  advance(time: number): void {
    const { clock } = this;
    if (!clock || time <= (clock.latest ?? NEVER)) return;
    clock.latest = time;
    clock.closedUntil = Math.max(clock.closedUntil ?? NEVER, time - this.settings.lateness);
  }

  label(fields: ValueObject, time: number): void {
    fields.set('window_start', asDate(this.startOf(time))).set('window_end', asDate(this.endOf(time)));
  }

  /** Notes a new collection. */
  note(key: string, number: number, time: number): void {
    const end = this.endOf(time);
    const list = this.opened.get(end) ?? { number, keys: [] };
    this.opened.set(end, list);
    if (list.keys.push(key) >= KEYS_PER_LIST) this.saveList(end, list);
  }

  onTimer(): void {
    this.quietSince ??= Date.now();
    if (Date.now() - this.quietSince >= this.quietMs) this.closeAll();
  }

  closeAll(): void {
    const { clock } = this;
    if (clock?.latest == null || this.endOf(clock.latest) === clock.closedUntil) return;
    clock.closedUntil = this.endOf(clock.latest);
    this.save();
  }

  save(): void {
    for (const [end, list] of this.opened) this.saveList(end, list);
    if (this.clock) this.state.set('clock', this.clock);
  }

  /** Gives `take` the keys of the closed windows, or of all, in the order of the windows, until it leaves some. */
  async takeKeys(isRunEnd: boolean, take: (keys: string[]) => Promise<string[]>): Promise<void> {
    if (!isRunEnd && !this.clock) return;
    for await (const [name, list] of this.state.entries('window:')) {
      const { end, keys } = list as { end: number; keys: string[] };
      if (!isRunEnd && end > (this.clock?.closedUntil ?? NEVER)) return;
      const left = await take(keys);
      if (left.length > 0) return this.state.set(name, { end, keys: left });
      this.state.delete(name);
    }
  }

  private endOf(time: number): number {
    return this.startOf(time) + this.settings.size;
  }

  private saveList(end: number, { number, keys }: { number: number; keys: string[] }): void {
    const place = end < 0 ? `-${sortable(FARTHEST + end)}` : sortable(end);
    this.state.set(`window:${place}:${sortable(number)}`, { end, keys });
    this.opened.delete(end);
  }
}
