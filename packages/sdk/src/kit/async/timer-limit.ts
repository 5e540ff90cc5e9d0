const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Node fires a timer of more than about 25 days at once, so a wait that a user or a server chose goes through this. */
export function withinTimerLimit(ms: number): number {
  return Math.min(ms, LONGEST_TIMER_MS);
}
