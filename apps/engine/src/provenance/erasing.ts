import { expireSegment } from '../runtime/commit/expiry.ts';
import { Ledger } from '../runtime/commit/ledger.ts';
import { runStateName } from '../runtime/runs/standing.ts';
import type { FlowStorage } from '../storage/flow-storage.ts';
import { deleteRange } from '../storage/ports.ts';

const SHORTEST_PAUSE_MS = 5000;
/** A sweep copies all that is queued, so behind a long queue the pauses grow with it. */
const PAUSE_PER_SWEEP_TIME = 10;

/** Runs a job while nothing else commits. */
type Between = <T>(job: () => Promise<T>) => Promise<T>;

/** Deletes what processors remember only for a run that is over, with nothing left to retry. */
async function deleteSpentState(storage: FlowStorage): Promise<void> {
  const { run, earlierRuns, queues } = await Ledger.load(storage);
  if (queues.size > 0 || run?.state !== 'ended') return;
  for (const { number, settings = {}, waiting = [] } of [run, ...earlierRuns.values()]) {
    const spent = Object.keys(settings).filter((id) => !waiting.includes(id));
    for (const id of spent) await deleteRange(storage.store, storage.keys.state(runStateName(id, number)));
  }
}

/**
 * Deletes every segment that a flow has now; only queued and held records are copied forward. Then rids the store of
 * the records that stateful steps have held.
 */
export async function eraseHistory(storage: FlowStorage, between: Between = (job) => job()): Promise<void> {
  const { log } = storage;
  const segments = await between(() => log.seal().then(() => log.segments()));
  for (const segment of segments) await between(() => expireSegment(storage, segment, true));
  await between(() => deleteSpentState(storage));
  await storage.store.scrub?.();
}

/** Erases history soon after it is written, for a flow that keeps content only while it is queued. */
export class Sweeper {
  private timer: NodeJS.Timeout | undefined;
  private pauseMs = SHORTEST_PAUSE_MS;

  constructor(private readonly sweep: () => Promise<void>) {}

  soon(): void {
    this.timer ??= setTimeout(async () => {
      this.timer = undefined;
      const began = performance.now();
      await this.sweep();
      this.pauseMs = Math.max(SHORTEST_PAUSE_MS, PAUSE_PER_SWEEP_TIME * (performance.now() - began));
    }, this.pauseMs).unref();
  }

  cancel(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
  }
}
