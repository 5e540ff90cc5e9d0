import { availableParallelism } from 'node:os';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { StagePlan } from '../plan/plan.ts';
import type { Host } from '../stage/contexts.ts';
import type { Program } from '../stage/program.ts';
import type { Singleton } from '../stage/singleton.ts';
import type { Task } from '../stage/task.ts';
import type { Dispatcher, StageHandle } from './dispatcher.ts';
import { WorkerThread } from './worker-thread.ts';

/** Each worker costs tens of megabytes, and beyond this many the disk sets the pace. */
const MAX_WORKERS = 3;
/** Enough for a worker to stay busy while this thread runs a task of its own or waits for a commit. */
const TASKS_PER_WORKER = 4;
/** A smaller task is done here sooner than it is sent away. */
const SMALL_TASK_BYTES = 32 * 1024;
/** Starting a worker costs about as much as handling this many bytes. */
const START_AFTER_BYTES = 3 * 1024 * 1024;
/** Most jobs that fill a batch have many more, and the worker had best start at once. */
const FULL_TASK_BYTES = 900 * 1024;
/** Shared out among the workers. The more that one has, the less of a batch outlives it and burdens the old heap. */
const YOUNG_HEAPS_MB = 48;
const IDLE_MS = 30_000;

export function defaultWorkerCount(): number {
  return Math.min(MAX_WORKERS, availableParallelism() - 1);
}

function sizeOf({ input }: Task): number {
  if ('chunk' in input) return input.chunk.bytes.length;
  return 'queued' in input ? input.queued.item.bytes : 0;
}

/** Runs tasks in worker threads once a job proves large, and in this thread whenever they are all busy. */
export class ThreadDispatcher implements Dispatcher {
  readonly width: number;
  readonly processes = 1;
  private readonly workers = new Set<WorkerThread>();
  /** Those that take one task at a time, since it may crash them. */
  private readonly loners = new Set<WorkerThread>();
  private bytesSeen = 0;
  private lastStage = 0;
  private readonly idle = setTimeout(() => void this.stopIdleWorkers(), IDLE_MS).unref();

  constructor(
    private readonly script: URL | undefined,
    private readonly workerCount: number,
    private readonly writeCounts: Int32Array,
    private readonly plugins: readonly string[] = [],
  ) {
    this.width = 3 + TASKS_PER_WORKER * workerCount;
  }

  open(plan: StagePlan, host: Host, local: Program): StageHandle {
    const stage = ++this.lastStage;
    return {
      start: () => local.start(),
      run: async (task) => {
        const worker = this.chooseWorker(task, (candidate) => candidate.prepare(stage, plan, host));
        if (worker) return worker.run(stage, task);
        // Lets messages, requests and finished writes in between two batches.
        await nextTurn();
        return local.run(task);
      },
      runApart: this.script && ((task) => this.loner().runAtOnce(stage, plan, host, task)),
      close: () => {
        for (const worker of this.all()) worker.release(stage);
      },
    };
  }

  place(_plan: StagePlan, _host: Host, local: Singleton): Singleton {
    return local;
  }

  async close(): Promise<void> {
    clearTimeout(this.idle);
    await Promise.all(this.all().map((worker) => worker.stop()));
  }

  private chooseWorker(task: Task, isReady: (worker: WorkerThread) => boolean): WorkerThread | undefined {
    const size = sizeOf(task);
    if (size < SMALL_TASK_BYTES) return undefined;
    this.idle.refresh();
    this.bytesSeen += size;
    const isLarge = size >= FULL_TASK_BYTES || this.bytesSeen >= START_AFTER_BYTES;
    if (isLarge) while (this.workers.size < this.workerCount) this.start(this.workers);
    const free = [...this.workers].filter((worker) => isReady(worker) && worker.load < TASKS_PER_WORKER);
    return free.sort((a, b) => a.load - b.load)[0];
  }

  private all(): WorkerThread[] {
    return [...this.workers, ...this.loners];
  }

  private loner(): WorkerThread {
    this.idle.refresh();
    return [...this.loners].find(({ load }) => load === 0) ?? this.start(this.loners);
  }

  private start(group: Set<WorkerThread>): WorkerThread {
    const { writeCounts, plugins, workerCount } = this;
    const youngHeapMb = YOUNG_HEAPS_MB / Math.max(1, workerCount);
    const worker = new WorkerThread(this.script as URL, { writeCounts, plugins, youngHeapMb }, () => {
      group.delete(worker);
      this.bytesSeen = 0;
    });
    group.add(worker);
    return worker;
  }

  private async stopIdleWorkers(): Promise<void> {
    this.bytesSeen = 0;
    for (const worker of this.all()) {
      if (worker.load > 0) this.idle.refresh();
      else if (this.workers.delete(worker) || this.loners.delete(worker)) await worker.stop();
    }
  }
}
