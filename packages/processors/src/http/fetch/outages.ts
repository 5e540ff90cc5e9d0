import { setTimeout as sleep } from 'node:timers/promises';
import type { AttemptOutcome } from '@millrace/sdk/kit/http/index';

/** How long the answers to requests that went out together get to arrive. */
const SETTLE_MS = 250;

/** One record's requests. Times are ticks of the watch's clock. */
export interface Trial {
  /** When the first of its requests in a row that were refused was sent. */
  refusedSince?: number | undefined;
  /** It was refused a second time, or for good. */
  isPersistent?: boolean;
  isThrottled?: boolean;
}

/** What explains the refusals of a record that has had its retries. `over` is an outage that has ended since. */
type Verdict = 'record' | 'outage' | 'over' | 'unknown';

/**
 * Tells a server that is down from one that refuses single records. A record is to blame if the server served others
 * meanwhile. The server is, if it keeps refusing several and has served nothing that was sent after them.
 */
export class Outages {
  private clock = 0;
  /** Of the requests that were served: the latest sending, and the latest answer. */
  private served = { sent: 0, answered: 0 };
  private lastTrouble = 0;
  private readonly underWay = new Set<number>();
  /** Refused, with nothing served that was sent later. They stay when they have failed. */
  private readonly unexplained = new Set<Trial>();

  /** Call it when a request is sent, and its result with what came of that. */
  sending(trial: Trial): (outcome: AttemptOutcome) => void {
    const sent = ++this.clock;
    this.underWay.add(sent);
    return (outcome) => {
      this.underWay.delete(sent);
      if (outcome === 'served') this.noteServed(trial, sent);
      else if (outcome !== 'other') this.noteRefused(trial, sent, outcome === 'throttled');
    };
  }

  /** The start of a round of retries, for `judge`. */
  now(): number {
    return ++this.clock;
  }

  /** Waits for the requests under way, and at most `patienceMs` for further ones, to settle it. */
  async judge(trial: Trial, roundStart: number, patienceMs: number, signal: AbortSignal): Promise<Verdict> {
    const deadline = performance.now() + patienceMs;
    const since = trial.refusedSince ?? roundStart;
    trial.isPersistent = true;
    await sleep(SETTLE_MS, undefined, { signal });
    const awaited = [...this.underWay].filter((sent) => sent > since);
    for (; ; await sleep(SETTLE_MS, undefined, { signal })) {
      const isInDoubt = this.unexplained.has(trial) || this.isDown();
      if (isInDoubt && awaited.some((sent) => this.underWay.has(sent))) continue;
      if (this.isDown()) {
        this.lastTrouble = this.now();
        return 'outage';
      }
      if (this.lastTrouble > roundStart) return 'over';
      if (this.served.answered > since) return 'record';
      if (performance.now() >= deadline) return 'unknown';
    }
  }

  private isDown(): boolean {
    let count = 0;
    for (const { isPersistent } of this.unexplained) if (isPersistent && ++count === 2) return true;
    return false;
  }

  private noteRefused(trial: Trial, sent: number, isThrottled: boolean): void {
    trial.isPersistent = trial.refusedSince !== undefined;
    trial.isThrottled = isThrottled;
    trial.refusedSince ??= sent;
    if (trial.refusedSince > this.served.sent) this.unexplained.add(trial);
    if (trial.isPersistent && this.isDown()) this.lastTrouble = this.now();
  }

  private noteServed(trial: Trial, sent: number): void {
    // It was refused through no fault of its own, and so may others have been.
    if (this.unexplained.has(trial) || trial.isThrottled) this.lastTrouble = ++this.clock;
    this.unexplained.delete(trial);
    Object.assign(trial, { refusedSince: undefined, isPersistent: false, isThrottled: false });
    this.served = { sent: Math.max(sent, this.served.sent), answered: ++this.clock };
    for (const other of this.unexplained) if ((other.refusedSince ?? 0) < sent) this.unexplained.delete(other);
  }
}
