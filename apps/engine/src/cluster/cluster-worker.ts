import { availableParallelism, hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { Fault, type Registry } from '@millrace/sdk';
import { Outlet } from '@millrace/sdk/kit/http/relayed';
import { version } from '../../../../package.json' with { type: 'json' };
import type { StateChanges } from '../runtime/commit/durable-state.ts';
import { atMost } from '../runtime/signal.ts';
import { newWriteCounts } from '../runtime/stage/contexts.ts';
import { defaultWorkerCount, ThreadDispatcher } from '../runtime/threads/thread-dispatcher.ts';
import type { Handlers } from './calls.ts';
import type { Cluster } from './cluster.ts';
import { HostedSingleton, HostedStage } from './hosted.ts';
import { LoadMeter } from './load-meter.ts';
import type { Address, WorkerCard } from './members.ts';
import { TicketTaker } from './ticket-taker.ts';

/** How long a worker that is told to stop waits for its work to finish or move, and then for the rest to close. */
const HAND_OVER_MS = 5000;
const CLOSE_MS = 2000;

export interface WorkerOptions {
  registry: Registry;
  /** The built thread script. Without it everything runs in this thread. */
  threadScript?: URL;
  print(line: string): void;
}

function found<Hosted>(hosted: Map<string, Hosted>, id: string): Hosted {
  const it = hosted.get(id);
  if (it) return it;
  throw new Fault('worker_lost', 'Its worker no longer has it, so it starts again.', { passing: true });
}

/** Runs what the cluster's flows hand out. It keeps nothing that would be missed if it were killed. */
export class ClusterWorker {
  private readonly stages = new Map<string, HostedStage>();
  private readonly singletons = new Map<string, HostedSingleton>();
  private readonly writeCounts = newWriteCounts();
  private readonly threads: ThreadDispatcher;
  private readonly tickets: TicketTaker;
  private readonly outlet = new Outlet();
  private readonly meter = new LoadMeter();
  private readonly startedAt = new Date().toISOString();
  private isLeaving = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly options: WorkerOptions,
  ) {
    const { threadScript, registry } = options;
    const threadCount = threadScript ? defaultWorkerCount() : 0;
    this.threads = new ThreadDispatcher(threadScript, threadCount, this.writeCounts, registry.plugins);
    this.tickets = new TicketTaker(cluster, this.threads.width);
  }

  async start(): Promise<void> {
    const { calls, members } = this.cluster;
    const { print } = this.options;
    calls.handle({ ...this.stageHandlers(), ...this.singletonHandlers() });
    calls.on('lost', (issuer) => void this.dropWorkOf(issuer));
    await members.join(() => this.card());
    members.on('lapsed', () => {
      void this.outlet.close();
      const why = members.shortage ? ` ${members.shortage.message} [${members.shortage.code}]` : '';
      print(`This worker lost its lease, and has given up its work.${why}`);
    });
    members.on('joined', () => print('This worker has a lease again.'));
    await this.tickets.start();
  }

  /** Hands its work over to the other workers. Close the cluster after this. */
  async stop(): Promise<void> {
    const { calls, members } = this.cluster;
    this.isLeaving = true;
    this.tickets.stop();
    for (const address of members.addresses()) calls.tell(address, 'leaving', null);
    const deadline = performance.now() + HAND_OVER_MS;
    do await sleep(50);
    while ((this.singletons.size > 0 || !this.meter.isIdle) && performance.now() < deadline);
    // What is aborted from here on must not be reported as a processor's fault.
    calls.close();
    await atMost(CLOSE_MS, Promise.all([this.dropWorkOf(), this.outlet.close(), this.threads.close()]));
  }

  private stageHandlers(): Handlers {
    const { stages, cluster, threads, writeCounts, meter } = this;
    return {
      runTask: ({ stage: id, plan, task, marks }, issuer) => {
        if (plan)
          stages.set(id, new HostedStage({ id, plan, issuer }, cluster, this.options.registry, threads, writeCounts));
        const stage = found(stages, id);
        return meter.task(stage.head, stage.run(task, marks));
      },
      closeStage: (id) => this.close(stages, id),
      // While it hands over, its own processors may have nobody else to ask.
      relay: (request, caller) =>
        this.isLeaving && caller !== cluster.members.address ? undefined : meter.request(this.outlet.send(request)),
      leaving: (_, worker) => void (worker === cluster.members.address || cluster.pool.excuse(worker)),
    };
  }

  private singletonHandlers(): Handlers {
    const { singletons, cluster, meter } = this;
    return {
      openSingleton: ({ flow, ...assignment }, issuer) =>
        void singletons.set(
          assignment.id,
          new HostedSingleton({ ...assignment, issuer }, flow, cluster, this.options.registry),
        ),
      startSingleton: (id) => found(singletons, id).local.start(),
      async runSingleton({ id, task }) {
        const singleton = found(singletons, id);
        const { changes, ...result } = await meter.task(singleton.head, singleton.local.run(task));
        return { result, marks: singleton.takeMarks(), ...singleton.send(changes as StateChanges) };
      },
      async readSingleton({ id, from }) {
        const singleton = found(singletons, id);
        const { chunk, changes } = await singleton.local.read(from);
        return { chunk, ...singleton.send(changes) };
      },
      committed: ({ id, receipt }) => singletons.get(id)?.committed(receipt),
      stopSingleton: (id) => singletons.get(id)?.local.stop(),
      closeSingleton: (id) => this.close(singletons, id),
    };
  }

  /** It stays listed until it has closed, so that a successor who asks meanwhile waits too. */
  private async close(hosted: Map<string, HostedStage | HostedSingleton>, id: string): Promise<void> {
    const it = hosted.get(id);
    if (it) await atMost(this.cluster.members.leaseMs, it.close());
    if (hosted.get(id) === it) hosted.delete(id);
  }

  private dropWorkOf(issuer?: Address): Promise<unknown> {
    return Promise.all(
      [this.stages, this.singletons].flatMap((hosted) =>
        [...hosted]
          .filter(([, { assignment }]) => !issuer || assignment.issuer === issuer)
          .map(([id]) => this.close(hosted, id)),
      ),
    );
  }

  private card(): WorkerCard {
    const { processors, services } = this.options.registry;
    return {
      host: hostname(),
      pid: process.pid,
      version,
      startedAt: this.startedAt,
      cores: availableParallelism(),
      slots: this.threads.width,
      load: this.meter.take(),
      alone: Array.from(this.singletons.values(), ({ flow, head }) => ({ flow, processor: head })),
      processors: [...processors.keys()],
      services: [...services.keys()],
    };
  }
}
