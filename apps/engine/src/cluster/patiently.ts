import { setTimeout as sleep } from 'node:timers/promises';
import { Fault } from '@millrace/sdk';

/** Longer than an election takes on either server. */
export const PATIENCE_MS = 30_000;
const AGAIN_MS = 200;
/** No election ends this fault, so the user is told at once. */
export const NATS_FULL = 'nats_full';

/** Tries work that is safe to repeat again after each passing Fault, for a while. */
export async function patiently<T>(work: () => Promise<T>): Promise<T> {
  const deadline = performance.now() + PATIENCE_MS;
  for (;;) {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof Fault && error.passing) || error.code === NATS_FULL || performance.now() > deadline)
        throw error;
    }
    await sleep(AGAIN_MS);
  }
}
