import { Worker } from 'node:worker_threads';
import { stringify } from '@millrace/records';
import { sequence } from '@millrace/records/languages';
import { Fault } from '@millrace/sdk';
import type { StagePlan } from '../plan/plan.ts';
import { movable } from '../stage/buffers.ts';
import type { Host } from '../stage/contexts.ts';
import { StageFault, WORKER_STOPPED } from '../stage/stage-fault.ts';
import type { Task, TaskResult } from '../stage/task.ts';
import type { FromWorker, ToWorker } from './worker-protocol.ts';

interface WorkerSetting {
  writeCounts: Int32Array;
  plugins: readonly string[];
  youngHeapMb: number;
}

interface Waiter {
  resolve(result: TaskResult): void;
  reject(error: Error): void;
}

/** The engine's end of one worker. */
export class WorkerThread {
  private readonly worker: Worker;
  private readonly stages = new Map<number, { host: Host; ready: boolean }>();
  private readonly waiters = new Map<string, Waiter>();

  constructor(script: URL, { writeCounts, plugins, youngHeapMb }: WorkerSetting, onExit: () => void) {
    this.worker = new Worker(script, {
      workerData: { sequence: sequence.cell, writeCounts, plugins },
      resourceLimits: { maxYoungGenerationSizeMb: youngHeapMb },
    });
    let cause: Error | undefined;
    this.worker.on('message', (message: FromWorker) => this.receive(message));
    this.worker.on('error', (error) => {
      cause = error;
    });
    this.worker.on('exit', () => {
      const fault = new Fault(WORKER_STOPPED, `A worker thread stopped. ${cause?.message ?? ''}`, { passing: true });
      for (const waiter of this.waiters.values()) waiter.reject(fault);
      onExit();
    });
  }

  get load(): number {
    return this.waiters.size;
  }

  /** Has the worker load a stage, and tells whether it has. */
  prepare(stage: number, plan: StagePlan, host: Host): boolean {
    if (!this.stages.has(stage)) {
      this.stages.set(stage, { host, ready: false });
      this.send({ type: 'open', stage, plan: stringify(plan) });
    }
    return this.stages.get(stage)?.ready === true;
  }

  /** A worker takes its messages in order, so the task need not wait until the stage is loaded. */
  runAtOnce(stage: number, plan: StagePlan, host: Host, task: Task): Promise<TaskResult> {
    this.prepare(stage, plan, host);
    return this.run(stage, task);
  }

  run(stage: number, task: Task): Promise<TaskResult> {
    return new Promise((resolve, reject) => {
      const moved: ArrayBuffer[] = [];
      if ('chunk' in task.input) {
        task.input.chunk.bytes = movable(task.input.chunk.bytes);
        moved.push(task.input.chunk.bytes.buffer as ArrayBuffer);
      }
      this.send({ type: 'run', stage, task }, moved);
      this.waiters.set(task.id, { resolve, reject });
    });
  }

  release(stage: number): void {
    if (this.stages.delete(stage)) this.send({ type: 'close', stage });
  }

  async stop(): Promise<void> {
    await this.worker.terminate();
  }

  private send(message: ToWorker, moved: ArrayBuffer[] = []): void {
    this.worker.postMessage(message, moved);
  }

  private receive(message: FromWorker): void {
    if (message.type === 'done' || message.type === 'failed') {
      const waiter = this.waiters.get(message.task);
      this.waiters.delete(message.task);
      if (message.type === 'done') waiter?.resolve(message.result);
      else waiter?.reject(new StageFault(message.fault));
      return;
    }
    const stage = this.stages.get(message.stage);
    if (message.type === 'remark') stage?.host.remark(message.remark);
    else if (message.type === 'opened' && stage) stage.ready = true;
    else if (message.type === 'default') {
      const { request, name } = message;
      (stage?.host.defaultOf(name) ?? Promise.reject(new Error('The stage has stopped.'))).then(
        (value) => this.send({ type: 'default', request, value }),
        (error) => this.send({ type: 'default', request, fault: StageFault.from(error, '').report }),
      );
    }
  }
}
