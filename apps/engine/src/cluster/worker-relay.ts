import type { Relay } from '@millrace/sdk';
import type { RelayedAnswer, RelayedRequest } from '@millrace/sdk/kit/http/relayed';
import { PeerLost } from './calls.ts';
import type { Cluster } from './cluster.ts';
import type { Address } from './members.ts';
import { leastLoaded } from './worker-pool.ts';

function add(counts: Map<string, number>, key: string, amount: number): void {
  const count = (counts.get(key) ?? 0) + amount;
  if (count === 0) counts.delete(key);
  else counts.set(key, count);
}

/** Shares one processor's HTTP requests out over the workers. */
export class WorkerRelay implements Relay {
  /** By worker and host. */
  private readonly underWay = new Map<string, number>();
  /** Dealt out anew when the workers change. That is safe, since the processor alone decides when a host is asked. */
  private dealt = { among: '', hosts: new Map<string, Address>() };

  constructor(
    private readonly cluster: Cluster,
    private readonly isOpen: () => boolean,
  ) {}

  get workers(): number {
    return Math.max(1, this.cluster.pool.all().length);
  }

  async send(request: RelayedRequest, spread: 'evenly' | 'byHost'): Promise<RelayedAnswer> {
    const { calls, pool } = this.cluster;
    const { host } = new URL(request.url);
    for (;;) {
      const workers = pool.all().map(([address]) => address);
      const worker =
        spread === 'byHost'
          ? this.workerOf(host, workers)
          : leastLoaded(workers, (address) => this.underWay.get(`${address} ${host}`) ?? 0);
      if (!worker || !this.isOpen()) throw new PeerLost();
      add(this.underWay, `${worker} ${host}`, 1);
      try {
        const answer = await calls.call(worker, 'relay', request);
        if (answer) return answer;
        pool.excuse(worker);
      } catch (error) {
        if (!(error instanceof PeerLost)) throw error;
      } finally {
        add(this.underWay, `${worker} ${host}`, -1);
      }
    }
  }

  private workerOf(host: string, workers: Address[]): Address | undefined {
    const among = workers.sort().join();
    if (this.dealt.among !== among) this.dealt = { among, hosts: new Map() };
    const { hosts } = this.dealt;
    const worker = hosts.get(host) ?? workers[hosts.size % workers.length];
    if (worker) hosts.set(host, worker);
    return worker;
  }
}
