import { decodeValue, parseJson, type ValueObject } from '@millrace/records';
import type { Registry } from '@millrace/sdk';
import { DurableState, type StateChanges } from '../runtime/commit/durable-state.ts';
import type { StagePlan } from '../runtime/plan/plan.ts';
import { type Host, newWriteCounts } from '../runtime/stage/contexts.ts';
import { Program } from '../runtime/stage/program.ts';
import { LocalSingleton } from '../runtime/stage/singleton.ts';
import type { Task, TaskResult } from '../runtime/stage/task.ts';
import type { Dispatcher, StageHandle } from '../runtime/threads/dispatcher.ts';
import { keysOf } from '../storage/keys.ts';
import type { Cluster } from './cluster.ts';
import type { Address } from './members.ts';
import { marksOf, type SentChanges, type WriteMarks } from './protocol.ts';
import { WorkerRelay } from './worker-relay.ts';

/** A stage, and the process that runs its flow. */
export interface Assignment {
  id: string;
  plan: string;
  issuer: Address;
}

function hostFor({ id: stage, issuer }: Assignment, { calls }: Cluster, writeCounts: Int32Array): Host {
  return {
    writeCounts,
    remark: (remark) => calls.tell(issuer, 'remark', { stage, remark }),
    defaultOf: (name) => calls.call(issuer, 'defaultOf', { stage, name }),
    queries: async () =>
      (await calls.call(issuer, 'queries', stage)).map((query) => ({
        ...query,
        term: decodeValue(query.term),
        fields: decodeValue(query.fields) as ValueObject,
      })),
  };
}

const planOf = ({ plan }: Assignment): StagePlan => parseJson(plan) as unknown as StagePlan;

/** A worker's end of a RemoteStage. */
export class HostedStage {
  readonly head: string;
  private readonly program: Program;
  /** Absent if the stage may ask for queries, which only this thread can. */
  private readonly handle: StageHandle | undefined;
  private seen = new Map<number, number>();

  constructor(
    readonly assignment: Assignment,
    cluster: Cluster,
    registry: Registry,
    threads: Dispatcher,
    private readonly writeCounts: Int32Array,
  ) {
    const plan = planOf(assignment);
    const host = hostFor(assignment, cluster, writeCounts);
    this.head = plan.head.id;
    this.program = new Program(plan, registry, host);
    this.handle = plan.querySources.length > 0 ? undefined : threads.open(plan, host, this.program);
  }

  /** The marks make caches here drop what the flow has written since, on whichever worker. */
  run(task: Task, marks: WriteMarks): Promise<TaskResult> {
    for (const [slot, count] of marks) if (this.seen.get(slot) !== count) Atomics.add(this.writeCounts, slot, 1);
    this.seen = new Map(marks);
    return (this.handle ?? this.program).run(task);
  }

  close(): Promise<void> {
    this.handle?.close();
    return this.program.close();
  }
}

/** A worker's end of a RemoteSingleton. It reads its state from the store, and never writes there. */
export class HostedSingleton {
  readonly head: string;
  readonly local: LocalSingleton;
  private readonly writeCounts = newWriteCounts();
  private reported = new Map<number, number>();
  private readonly uncommitted = new Map<number, () => void>();
  private lastReceipt = 0;
  private closing: Promise<void> | undefined;

  constructor(
    readonly assignment: Assignment,
    readonly flow: string,
    cluster: Cluster,
    registry: Registry,
  ) {
    const { members, store } = cluster;
    const { address } = members;
    const plan = planOf(assignment);
    const leaseLeftMs = (): number => (members.address === address && !this.closing ? members.leftMs() : 0);
    const relay = new WorkerRelay(cluster, () => leaseLeftMs() > 0);
    const host = { ...hostFor(assignment, cluster, this.writeCounts), leaseLeftMs, relay };
    const state = new DurableState({ store, keys: keysOf(flow) }, plan.head.stateName);
    this.head = plan.head.id;
    this.local = new LocalSingleton(new Program(plan, registry, host, state), state);
  }

  send({ writes, committed }: StateChanges): SentChanges {
    this.uncommitted.set(++this.lastReceipt, committed);
    return { writes, receipt: this.lastReceipt };
  }

  committed(receipt: number): void {
    this.uncommitted.get(receipt)?.();
    this.uncommitted.delete(receipt);
  }

  /** What it has written to since the last call. */
  takeMarks(): WriteMarks {
    const [before, marks] = [this.reported, marksOf(this.writeCounts)];
    this.reported = new Map(marks);
    return marks.filter(([slot, count]) => before.get(slot) !== count);
  }

  close(): Promise<void> {
    this.local.abort();
    this.closing ??= this.local.close();
    return this.closing;
  }
}
