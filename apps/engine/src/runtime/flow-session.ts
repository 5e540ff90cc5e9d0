import type { FlowStorage } from '../storage/flow-storage.ts';
import { FLOWS } from '../storage/keys.ts';
import { takeLock } from '../storage/lock.ts';
import { UserError } from '../user-error.ts';
import type { Deployment } from './deployment.ts';
import { FlowRuntime, type Surroundings } from './flow-runtime.ts';
import { Ledger } from './ledger.ts';
import { Serial } from './serial.ts';

/** What comes back after an engine restart. */
export interface Started {
  processors: string[];
  followsSchedules: boolean;
}

export interface SessionSetting extends Omit<Surroundings, 'ledger'> {
  /** The flow's file, relative to the data folder. */
  name: string;
  /** Whether to remember what is started. A command that ends with its run does not. */
  isLasting: boolean;
  onIdle(): void;
}

/** Holds a flow's lock while anything is started or being changed, and no longer, so other processes can run it. */
export class FlowSession {
  runtime: FlowRuntime | undefined;
  private readonly serial = new Serial();
  private remembered: string | undefined;
  private isClosed = false;

  constructor(private readonly setting: SessionSetting) {}

  /** Runs a job under the lock, after all jobs before it. */
  use<T>(deployment: () => Deployment, job: (runtime: FlowRuntime) => Promise<T>): Promise<T> {
    return this.inTurn(async () => {
      if (this.isClosed) throw new UserError('conflict', 'engine_stopping', 'The engine is stopping.');
      this.runtime ??= await this.open(deployment());
      return job(this.runtime);
    });
  }

  /** Runs a job after all jobs before it, without taking the lock for it. */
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

  private async open(deployment: Deployment): Promise<FlowRuntime> {
    const { storage, name } = this.setting;
    await lockFlow(storage, deployment.flow.name);
    try {
      const listing = [...FLOWS, ...storage.keys.all];
      if ((await storage.store.get(listing)) === undefined) await storage.store.commit([[listing, name]]);
      this.remembered = JSON.stringify(await storage.store.get(storage.keys.started));
      return new FlowRuntime(deployment, { ...this.setting, ledger: await Ledger.load(storage) });
    } catch (error) {
      await unlockFlow(storage);
      throw error;
    }
  }

  private async settle(): Promise<void> {
    const { runtime } = this;
    if (!runtime) return;
    const { store, keys } = this.setting.storage;
    const { started, followsSchedules } = runtime;
    const now: Started | undefined = started.size > 0 ? { processors: [...started], followsSchedules } : undefined;
    if (this.setting.isLasting && JSON.stringify(now) !== this.remembered) {
      await store.commit([[keys.started, now]]);
      this.remembered = JSON.stringify(now);
    }
    if (!now) await this.release();
  }

  private async release(): Promise<void> {
    if (!this.runtime) return;
    await this.runtime.close();
    this.runtime = undefined;
    await unlockFlow(this.setting.storage).finally(() => this.setting.onIdle());
  }
}

export async function lockFlow({ store, keys }: FlowStorage, name: string): Promise<void> {
  const holder = await takeLock(store, keys.lock);
  if (!holder) return;
  const message = `"${name}" is already running, in process ${holder.pid}. Stop it there, or wait for it to finish.`;
  throw new UserError('conflict', 'flow_running', message);
}

export async function unlockFlow({ store, keys }: FlowStorage): Promise<void> {
  await store.commit([[keys.lock]]);
}
