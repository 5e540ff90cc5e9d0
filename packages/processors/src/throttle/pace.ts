/** Each release is a commit, so at a high rate records go in groups this far apart. */
const TICK_MS = 100;

/** Spreads records evenly over time, and lets no more than `records` go in any period. Times are in milliseconds. */
export class Pace {
  private readonly gap: number;
  private readonly tick: number;
  /** The releases of the last period, oldest first. */
  private readonly recent: { at: number; count: number }[] = [];
  private recentCount = 0;

  /** `nextAt` is when the next record is due. */
  constructor(
    private readonly records: number,
    private readonly period: number,
    public nextAt: number,
  ) {
    this.gap = period / records;
    this.tick = Math.min(TICK_MS, period);
  }

  /** How long it is until a record may go. */
  waitAt(now: number): number {
    const { recent, period } = this;
    for (let [oldest] = recent; oldest && oldest.at + period <= now; [oldest] = recent) {
      this.recentCount -= oldest.count;
      recent.shift();
    }
    const roomAt = this.recentCount < this.records ? now : (recent[0]?.at ?? now) + period;
    return Math.max(0, this.nextAt - now, roomAt - now);
  }

  /** How many of `wanted` records go now. Call it when there is no wait. */
  take(wanted: number, now: number): number {
    const { gap, tick } = this;
    const count = Math.min(wanted, this.records - this.recentCount, Math.ceil(tick / gap));
    this.recent.push({ at: now, count });
    this.recentCount += count;
    // A late timer is made up for, but a pause saves nothing up.
    this.nextAt = (now - this.nextAt < tick ? this.nextAt : now) + count * gap;
    return count;
  }
}
