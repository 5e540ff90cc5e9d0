import type { StagePlan } from '../runtime/plan/plan.ts';
import { release } from '../runtime/stage/buffers.ts';
import type { Host } from '../runtime/stage/contexts.ts';
import type { Task, TaskResult } from '../runtime/stage/task.ts';
import type { StageHandle } from '../runtime/threads/dispatcher.ts';
import { PeerLost } from './calls.ts';
import type { Cluster } from './cluster.ts';
import type { Address } from './members.ts';
import { whyUnfit } from './placement.ts';
import { marksOf, sentPlan, type Ticket } from './protocol.ts';

interface Job {
  task: Task;
  issuer: Address;
  /** When a worker last had it, or its ticket was issued. */
  seenAt: number;
  running: number;
  resolve(result: TaskResult): void;
  reject(error: unknown): void;
}

/** A stage whose tasks go through the work queue, to whichever worker has room. */
export class RemoteStage implements StageHandle {
  private readonly jobs = new Map<string, Job>();
  private readonly knownTo = new Set<Address>();
  private readonly timer: NodeJS.Timeout;

  constructor(
    private readonly id: string,
    private readonly plan: StagePlan,
    private readonly host: Host,
    private readonly cluster: Cluster,
    private readonly onClose: () => void,
  ) {
    this.timer = setInterval(() => this.review(), cluster.members.leaseMs / 4).unref();
  }

  async start(): Promise<void> {}

  run(task: Task): Promise<TaskResult> {
    const { members, pool } = this.cluster;
    return new Promise<TaskResult>((resolve, reject) => {
      const issuer = members.address;
      if (!issuer) throw new PeerLost();
      if (pool.fitFor(this.plan).length === 0) throw pool.lackFor(this.plan);
      const job = { task, issuer, seenAt: 0, running: 0, resolve, reject };
      this.jobs.set(task.id, job);
      this.issue(job);
    })
      .catch((error) => Promise.reject(members.causeOf(error)))
      .finally(() => {
        this.jobs.delete(task.id);
        if ('chunk' in task.input) release(task.input.chunk.bytes);
      });
  }

  has(task: string): boolean {
    return this.jobs.has(task);
  }

  /** Has the worker that holds a task's ticket run it. Of several answers the first counts. */
  async claim(task: string, worker: Address): Promise<boolean> {
    const { members, calls } = this.cluster;
    const { id: stage, plan, host, knownTo } = this;
    const card = members.workers().find(([address]) => address === worker)?.[1];
    const why = card && whyUnfit(card, plan);
    if (why) host.remark({ kind: 'warn', processor: plan.head.id, code: 'worker_passed_over', message: why });
    if (!card || why) return false;
    const job = this.jobs.get(task) as Job;
    const work = { stage, task: job.task, marks: marksOf(host.writeCounts) };
    const running = calls.call(worker, 'runTask', knownTo.has(worker) ? work : { ...work, plan: sentPlan(plan) });
    knownTo.add(worker);
    job.running++;
    // If the worker is lost, so is its acknowledgement, and JetStream gives the ticket to another.
    await running.then(job.resolve, (error) => error instanceof PeerLost || job.reject(error));
    Object.assign(job, { running: job.running - 1, seenAt: performance.now() });
    return true;
  }

  /** Its tickets name an address that this process no longer has, and workers have forgotten its plan. */
  lapse(): void {
    this.knownTo.clear();
    for (const { reject } of this.jobs.values()) reject(new PeerLost());
  }

  close(): void {
    clearInterval(this.timer);
    for (const worker of this.knownTo) this.cluster.calls.tell(worker, 'closeStage', this.id);
    this.lapse();
    this.onClose();
  }

  private issue(job: Job): void {
    const { streams } = this.cluster;
    const ticket = JSON.stringify({ issuer: job.issuer, task: job.task.id } satisfies Ticket);
    job.seenAt = performance.now();
    streams.ask(() => streams.client.publish(streams.subject('work', 'task'), ticket)).catch(job.reject);
  }

  /** A ticket can be lost with a NATS server, and a second one does no harm. */
  private review(): void {
    const { pool, members } = this.cluster;
    for (const job of this.jobs.values()) {
      if (job.running > 0) continue;
      if (pool.fitFor(this.plan).length === 0) job.reject(pool.lackFor(this.plan));
      else if (performance.now() - job.seenAt > 2 * members.leaseMs) this.issue(job);
    }
  }
}
