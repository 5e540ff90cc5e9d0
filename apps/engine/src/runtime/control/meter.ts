import type { StatsPoint } from '@millrace/flow/api';
import { emptyTally, sumTallies, type Tally, type TaskResult } from '../stage/task.ts';

const SECOND = 1000;
const MINUTE = 60_000;
const RATE_SECONDS = 2;
const RECENT_MINUTES = 5;
const KEPT_MINUTES = 60;

/** Tallies per period of time, of which the latest few are kept. */
class Series {
  private readonly periods = new Map<number, Tally>();

  constructor(
    private readonly length: number,
    private readonly kept: number,
  ) {}

  add(tally: Tally): void {
    const now = this.now();
    this.periods.set(now, sumTallies(this.periods.get(now), tally));
    for (const period of this.periods.keys()) {
      if (period >= now - this.kept) break;
      this.periods.delete(period);
    }
  }

  /** Oldest first, ending with the period that is under way. */
  latest(count: number): { start: number; tally: Tally | undefined }[] {
    const first = this.now() - count + 1;
    return Array.from({ length: count }, (_, at) => ({
      start: (first + at) * this.length,
      tally: this.periods.get(first + at),
    }));
  }

  private now(): number {
    return Math.floor(Date.now() / this.length);
  }
}

/** Rates and recent counts of processors and connections. They are not stored. */
export class Meter {
  private readonly series = new Map<string, { seconds: Series; minutes: Series }>();
  /** By processor, since the engine started. */
  readonly totals = new Map<string, Tally>();

  add({ tallies, passed }: TaskResult): void {
    for (const [processor, tally] of tallies) {
      this.note(processor, tally);
      this.totals.set(processor, sumTallies(this.totals.get(processor), tally));
    }
    for (const [queue, count] of passed) this.note(queue, { ...emptyTally(), in: count });
  }

  /** Records per second into a processor, or along a connection. */
  rate(id: string): number {
    const whole =
      this.series
        .get(id)
        ?.seconds.latest(RATE_SECONDS + 1)
        .slice(0, -1) ?? [];
    return whole.reduce((sum, { tally }) => sum + (tally?.in ?? 0), 0) / RATE_SECONDS;
  }

  recent(processor: string): Tally {
    const minutes = this.series.get(processor)?.minutes.latest(RECENT_MINUTES + 1) ?? [];
    return sumTallies(...minutes.map(({ tally }) => tally));
  }

  lastHour(processor: string): StatsPoint[] {
    const minutes = this.series.get(processor)?.minutes ?? new Series(MINUTE, KEPT_MINUTES);
    return minutes.latest(KEPT_MINUTES).map(({ start, tally = emptyTally() }) => ({
      time: new Date(start).toISOString(),
      in: tally.in,
      failed: tally.out.failure ?? 0,
      ms: tally.ms,
    }));
  }

  private note(id: string, tally: Tally): void {
    const series = this.series.get(id) ?? {
      seconds: new Series(SECOND, RATE_SECONDS),
      minutes: new Series(MINUTE, KEPT_MINUTES),
    };
    this.series.set(id, series);
    series.seconds.add(tally);
    series.minutes.add(tally);
  }
}
