import type { Fault } from '@millrace/sdk';
import { FLOWS } from '../../storage/keys.ts';
import { describeHolder, type Lease, type Leases } from '../../storage/leases.ts';
import { UserError } from '../../user-error.ts';
import { Ledger } from '../commit/ledger.ts';
import type { Deployment } from '../plan/deployment.ts';
import { Serial } from '../serial.ts';
import { FlowRuntime, type Surroundings } from './flow-runtime.ts';

/** What comes back after an engine restart. */
export interface Started {
  processors: string[];
  followsSchedules: boolean;
}

export interface SessionSetting extends Omit<Surroundings, 'ledger' | 'followsDeath'> {
  /** The flow's file, relative to the data folder. */
  name: string;
  /** Whether to remember what is started. A command that ends with its run does not. */
  isLasting: boolean;
  leases: Leases;
  onIdle(): void;
  /** Called when all work has stopped, while the lease is still held. It must not throw. */
  beforeRelease(runtime: FlowRuntime, isClosing: boolean): Promise<void>;
  /** Its work stops, since nothing more can be committed. */
  onLost(fault: Fault): void;
}

/** Holds a flow's lease while anything is started or being changed, and no longer, so other processes can run it. */
export class FlowSession {
  runtime: FlowRuntime | undefined;
  private lease: Lease | undefined;
  private readonly serial = new Serial();
  private remembered: string | undefined;
  private isClosed = false;

  constructor(private readonly setting: SessionSetting) {}

  /** Runs a job under the lease, after all jobs before it. */
  use<T>(deployment: () => Deployment, job: (runtime: FlowRuntime) => Promise<T>): Promise<T> {
    return this.inTurn(async () => {
      if (this.isClosed) throw new UserError('conflict', 'engine_stopping', 'The engine is stopping.');
      this.runtime ??= await this.open(deployment());
      return job(this.runtime);
    });
  }

  /** Runs a job after all jobs before it, without taking the lease for it. */
  inTurn<T>(job: () => Promise<T>): Promise<T> {
    return this.serial.run(() => job().finally(() => this.settle()));
  }

  /** Stops all work, but remembers what was started. */
  close(): Promise<void> {
    return this.serial.run(async () => {
      this.isClosed = true;
      await this.release();
    });
  }

  /** For a change while the flow is not running. */
  async takeLease(name: string, onLost?: (fault: Fault) => void): Promise<Lease> {
    const { leases, storage } = this.setting;
    const taken = await leases.take(storage.keys.lease, onLost);
    if (!('holder' in taken)) return taken;
    const message = `"${name}" is already running, in ${describeHolder(taken.holder)}. Stop it there, or wait for it to finish.`;
    throw new UserError('conflict', 'flow_running', message);
  }

  private async open(deployment: Deployment): Promise<FlowRuntime> {
    const { name } = this.setting;
    const lease = await this.takeLease(deployment.flow.name, (fault) => {
      this.setting.onLost(fault);
      this.serial.run(async () => (this.lease === lease ? this.release() : undefined)).catch(() => {});
    });
    this.lease = lease;
    const storage = { ...this.setting.storage, store: lease.store };
    try {
      const listing = [...FLOWS, ...storage.keys.all];
      if ((await storage.store.get(listing)) === undefined) await storage.store.commit([[listing, name]]);
      this.remembered = JSON.stringify(await storage.store.get(storage.keys.started));
      const ledger = await Ledger.load(storage);
      return new FlowRuntime(deployment, { ...this.setting, storage, ledger, followsDeath: lease.followsDeath });
    } catch (error) {
      await lease.release();
      throw error;
    }
  }

  private async settle(): Promise<void> {
    const { runtime } = this;
    if (!runtime) return;
    const { store, keys } = runtime.storage;
    const { started, followsSchedules } = runtime;
    const now: Started | undefined = started.size > 0 ? { processors: [...started], followsSchedules } : undefined;
    try {
      if (this.setting.isLasting && JSON.stringify(now) !== this.remembered) {
        await store.commit([[keys.started, now]]);
        this.remembered = JSON.stringify(now);
      }
    } finally {
      if (!now) await this.release();
    }
  }

  private async release(): Promise<void> {
    if (!this.runtime) return;
    await this.runtime.close();
    await this.setting.beforeRelease(this.runtime, this.isClosed);
    this.runtime = undefined;
    await this.lease?.release().finally(() => this.setting.onIdle());
  }
}
