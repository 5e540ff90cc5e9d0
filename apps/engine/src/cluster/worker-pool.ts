import { Fault } from '@millrace/sdk';
import type { StagePlan } from '../runtime/plan/plan.ts';
import type { Address, Members, WorkerCard } from './members.ts';
import { whyOtherVersion, whyUnfit } from './placement.ts';

/** The workers that this process may give work to. */
export class WorkerPool {
  private readonly leaving = new Set<Address>();

  constructor(private readonly members: Members) {
    members.on('looked', () => {
      for (const address of this.leaving) if (!members.has(address)) this.leaving.delete(address);
    });
  }

  all(): [Address, WorkerCard][] {
    return this.members.workers().filter(([address, card]) => !this.leaving.has(address) && !whyOtherVersion(card));
  }

  fitFor(plan: StagePlan): Address[] {
    return this.all().flatMap(([address, card]) => (whyUnfit(card, plan) ? [] : address));
  }

  /** For a stage that no worker is fit for. It passes, since one may be started at any time. */
  lackFor(plan: StagePlan): Fault {
    const why = this.members.workers().map(([, card]) => whyUnfit(card, plan));
    const advice = why.find(Boolean) ?? 'Start one with `millrace worker` and the same --nats and --state.';
    return new Fault('no_worker', `No worker can run it. ${advice}`, { passing: true });
  }

  excuse(address: Address): void {
    this.leaving.add(address);
  }
}

/** Of those with the least load, any one. */
export function leastLoaded(addresses: Address[], loadOf: (address: Address) => number): Address | undefined {
  const least = Math.min(...addresses.map(loadOf));
  const idlest = addresses.filter((address) => loadOf(address) === least);
  return idlest[Math.floor(Math.random() * idlest.length)];
}
