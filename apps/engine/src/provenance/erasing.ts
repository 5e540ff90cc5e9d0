import { ONLY_FOR_RUN } from '@millrace/processors';
import { expireSegment } from '../runtime/expiry.ts';
import type { Run } from '../runtime/run.ts';
import type { FlowStorage } from '../storage/flow-storage.ts';
import { deleteRange, scan } from '../storage/ports.ts';

const SHORTEST_PAUSE_MS = 5000;
/** A sweep copies all that is queued, so behind a long queue the pauses grow with it. */
const PAUSE_PER_SWEEP_TIME = 10;

/** Runs a job while nothing else commits. */
type Between = <T>(job: () => Promise<T>) => Promise<T>;

/** Deletes what processors remember only for a run that is over, with nothing left to retry. */
async function deleteSpentState({ store, keys }: FlowStorage): Promise<void> {
  const [queued] = await store.range(keys.queue(), { limit: 1 });
  if (queued || (await store.get<Run>(keys.run))?.state !== 'ended') return;
  for await (const { key } of scan(store, keys.tally())) {
    const processor = key.at(-1) as string;
    if (await store.get(keys.state(processor, ONLY_FOR_RUN))) await deleteRange(store, keys.state(processor));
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
