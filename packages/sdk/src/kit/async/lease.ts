import type { Context } from '../../contract/context.ts';
import { Fault } from '../../contract/fault.ts';

export function leaseEnded(): Fault {
  return new Fault('lease_lost', "The worker's lease ended before a request was taken.", { passing: true });
}

/** Call it right before a request. After a pause, a worker handles the answers that wait before any timer tells it. */
export function checkLease({ leaseLeftMs }: Pick<Context, 'leaseLeftMs'>): void {
  if (leaseLeftMs?.() === 0) throw leaseEnded();
}
