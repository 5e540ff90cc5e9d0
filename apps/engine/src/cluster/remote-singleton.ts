import { Fault } from '@millrace/sdk';
import type { StateChanges } from '../runtime/commit/durable-state.ts';
import type { StagePlan } from '../runtime/plan/plan.ts';
import type { Host } from '../runtime/stage/contexts.ts';
import type { Computed, Positions, Reading, Singleton } from '../runtime/stage/singleton.ts';
import type { Task } from '../runtime/stage/task.ts';
import type { FlowStorage } from '../storage/flow-storage.ts';
import { PeerLost } from './calls.ts';
import type { Cluster } from './cluster.ts';
import type { Address } from './members.ts';
import { type SentChanges, sentPlan } from './protocol.ts';

/** Which worker was last given a processor. It is the only one for as long as that worker's lease lasts. */
interface Tenancy {
  worker: Address;
  id: string;
}

export interface SingletonSetting {
  id: string;
  plan: StagePlan;
  host: Host;
  storage: FlowStorage;
  chooseWorker(): Address | undefined;
  /** The stage must start again, so that it is placed anew. */
  onLost(fault: Fault): void;
  onClose(): void;
}

/** A singleton on a worker. Its results come here to be committed, and none is taken once that worker's lease has ended. */
export class RemoteSingleton implements Singleton {
  worker: Address | undefined;
  private placing: Promise<Address> | undefined;
  private isStopped = false;
  private closing: Promise<void> | undefined;

  constructor(
    private readonly setting: SingletonSetting,
    private readonly cluster: Cluster,
  ) {}

  async start(): Promise<number | undefined> {
    return this.ask((worker) => this.cluster.calls.call(worker, 'startSingleton', this.setting.id));
  }

  async run(task: Task): Promise<Computed> {
    const { id, host } = this.setting;
    const { result, marks, ...sent } = await this.ask((worker) =>
      this.cluster.calls.call(worker, 'runSingleton', { id, task }),
    );
    for (const [slot, count] of marks) Atomics.add(host.writeCounts, slot, count);
    return { ...result, changes: this.changesOf(sent) };
  }

  async read({ position, previousPosition }: Positions): Promise<Reading> {
    const work = { id: this.setting.id, from: { position, previousPosition } };
    const { chunk, ...sent } = await this.ask((worker) => this.cluster.calls.call(worker, 'readSingleton', work));
    return { chunk, changes: this.changesOf(sent) };
  }

  stop(): void {
    this.isStopped = true;
    if (this.worker) this.cluster.calls.tell(this.worker, 'stopSingleton', this.setting.id);
  }

  abort(): void {
    this.close().catch(() => {});
  }

  close(): Promise<void> {
    this.isStopped = true;
    this.setting.onClose();
    this.closing ??= this.worker ? this.end({ worker: this.worker, id: this.setting.id }) : Promise.resolve();
    return this.closing;
  }

  move(fault: Fault): void {
    if (!this.isStopped) this.setting.onLost(this.cluster.members.causeOf(fault));
  }

  private ask<Answer>(call: (worker: Address) => Promise<Answer>): Promise<Answer> {
    return this.placed()
      .then(call)
      .catch((error) => Promise.reject(this.cluster.members.causeOf(error)));
  }

  private placed(): Promise<Address> {
    this.placing ??= this.place();
    return this.placing;
  }

  private async place(): Promise<Address> {
    const { id, plan, storage, chooseWorker } = this.setting;
    const { store, keys } = storage;
    const { calls, pool, members } = this.cluster;
    const key = keys.singleton(plan.head.id);
    // The last instance may still be writing: its stop was not waited for, or the process that placed it has died.
    const last = await store.get<Tenancy>(key);
    const { address } = members;
    if (last) await this.end(last);
    if (!address || members.address !== address) throw new PeerLost();
    const worker = this.unlessStopped(chooseWorker);
    if (!worker) throw pool.lackFor(plan);
    this.worker = worker;
    if (!(await store.commit([[key, { worker, id } satisfies Tenancy]], [[key, last]]))) throw new PeerLost();
    const singleton = { id, flow: keys.all[0] as string, plan: sentPlan(plan) };
    await this.unlessStopped(() => calls.call(worker, 'openSingleton', singleton));
    return worker;
  }

  private unlessStopped<T>(work: () => T): T {
    if (this.isStopped) throw new Fault('stage_stopped', 'The stage has stopped.', { passing: true });
    return work();
  }

  /** Resolves once the worker has ended it, or has lost its lease. */
  private async end({ worker, id }: Tenancy): Promise<void> {
    const { calls, members, streams } = this.cluster;
    if (!members.has(worker) && !members.hasDeparted(worker)) await streams.ask(() => members.look());
    if (members.has(worker)) await calls.call(worker, 'closeSingleton', id).catch(() => {});
  }

  private changesOf({ writes, receipt }: SentChanges): StateChanges {
    const { id } = this.setting;
    return { writes, committed: () => this.cluster.calls.tell(this.worker as Address, 'committed', { id, receipt }) };
  }
}
