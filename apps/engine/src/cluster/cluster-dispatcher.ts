import { randomUUID } from 'node:crypto';
import type { Problem } from '@millrace/flow';
import { stringify } from '@millrace/records';
import { Fault, type Registry } from '@millrace/sdk';
import type { Deployment } from '../runtime/plan/deployment.ts';
import { nodesOf, type PlanNode, type StagePlan } from '../runtime/plan/plan.ts';
import { Contexts, type Host } from '../runtime/stage/contexts.ts';
import type { Program } from '../runtime/stage/program.ts';
import type { Singleton } from '../runtime/stage/singleton.ts';
import type { Dispatcher, StageHandle } from '../runtime/threads/dispatcher.ts';
import type { FlowStorage } from '../storage/flow-storage.ts';
import { PeerLost } from './calls.ts';
import type { Cluster } from './cluster.ts';
import type { Address } from './members.ts';
import { clusterProblems, whyHere } from './placement.ts';
import { RemoteSingleton } from './remote-singleton.ts';
import { RemoteStage } from './remote-stage.ts';
import { leastLoaded } from './worker-pool.ts';

/** Each task under way holds a batch in this process's memory. */
const MAX_WIDTH = 256;

/** What such a source has read, standard input say, would be lost if it met no worker. Its stage only queues it. */
function readsOnceHere({ head: { node, definition, config }, contexts }: Program): boolean {
  if (definition.form !== 'source' || !node.whyHere) return false;
  return definition.rereadable?.(config, contexts.of(node.id)) === false;
}

/** Gives stages to a cluster's workers, but for those that need this machine, which go to `here`. */
export class ClusterDispatcher implements Dispatcher {
  readonly whyHere = whyHere;
  /** The stages and singletons that workers have, by id. */
  private readonly sent = new Map<string, { plan: StagePlan; host: Host }>();
  private readonly stages = new Set<RemoteStage>();
  private readonly singletons = new Set<RemoteSingleton>();

  constructor(
    private readonly cluster: Cluster,
    private readonly here: Dispatcher,
    registry: Registry,
    private readonly hasDefaultMongo: boolean,
  ) {
    const { calls, members, pool } = cluster;
    calls.handle({
      claim: (task, worker) => [...this.stages].find((stage) => stage.has(task))?.claim(task, worker) ?? true,
      remark: ({ stage, remark }) => this.sent.get(stage)?.host.remark(remark),
      defaultOf: ({ stage, name }) => this.sentAs(stage).host.defaultOf(name),
      queries: async (stage) => {
        const { plan, host } = this.sentAs(stage);
        const queries = await new Contexts(plan, registry, host).of(plan.head.id).queries();
        return queries.map((query) => ({ ...query, term: stringify(query.term), fields: stringify(query.fields) }));
      },
      leaving: (_, worker) => {
        pool.excuse(worker);
        const fault = new Fault('worker_left', 'Its worker is stopping, so it goes on elsewhere.', { passing: true });
        for (const singleton of this.singletonsOn(worker)) singleton.move(fault);
      },
    });
    calls.on('lost', (worker) => {
      for (const singleton of this.singletonsOn(worker)) singleton.move(new PeerLost());
    });
    members.on('lapsed', () => {
      for (const stage of this.stages) stage.lapse();
    });
  }

  get width(): number {
    const slots = this.cluster.pool.all().reduce((sum, [, card]) => sum + card.slots, 0);
    return Math.min(MAX_WIDTH, Math.max(this.here.width, slots));
  }

  get processes(): number {
    return Math.max(1, this.cluster.pool.all().length);
  }

  open(plan: StagePlan, host: Host, local: Program): StageHandle {
    const steps = nodesOf(plan.head).filter(({ id }) => local.member(id).definition.form !== 'source');
    if (this.staysHere(steps, host) || readsOnceHere(local)) return this.here.open(plan, host, local);
    const id = randomUUID();
    const stage = new RemoteStage(id, plan, host, this.cluster, () => {
      this.stages.delete(stage);
      this.sent.delete(id);
    });
    this.stages.add(stage);
    this.sent.set(id, { plan, host });
    return stage;
  }

  place(
    plan: StagePlan,
    host: Host,
    local: Singleton,
    storage: FlowStorage,
    onLost: (fault: Fault) => void,
  ): Singleton {
    // That a file is read where it lies needs no saying.
    if (plan.head.isFed ? this.staysHere([plan.head], host) : plan.head.whyHere) return local;
    const id = randomUUID();
    const chooseWorker = (): Address | undefined =>
      leastLoaded(this.cluster.pool.fitFor(plan), (worker) => this.singletonsOn(worker).length);
    const onClose = (): void => {
      this.singletons.delete(singleton);
      this.sent.delete(id);
    };
    const singleton = new RemoteSingleton({ id, plan, host, storage, chooseWorker, onLost, onClose }, this.cluster);
    this.singletons.add(singleton);
    this.sent.set(id, { plan, host });
    return singleton;
  }

  async problemsOf(deployment: Deployment): Promise<Problem[]> {
    const workers = this.cluster.pool.all().map(([, card]) => card);
    return clusterProblems(deployment, workers, this.hasDefaultMongo);
  }

  close(): Promise<void> {
    return this.here.close();
  }

  private sentAs(id: string): { plan: StagePlan; host: Host } {
    const found = this.sent.get(id);
    if (!found) throw new PeerLost();
    return found;
  }

  private staysHere(nodes: PlanNode[], host: Host): boolean {
    const staying = nodes.filter((node) => node.whyHere);
    for (const { id, whyHere: why } of staying)
      host.remark({ kind: 'inform', processor: id, message: `"${id}" runs here and not on a worker, since ${why}.` });
    return staying.length > 0;
  }

  private singletonsOn(worker: Address): RemoteSingleton[] {
    return [...this.singletons].filter((singleton) => singleton.worker === worker);
  }
}
