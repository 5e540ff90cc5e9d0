import type { Host } from './contexts.ts';
import type { StagePlan } from './plan.ts';
import type { Program } from './program.ts';
import type { Task, TaskResult } from './task.ts';

/** Hands a stage's tasks to whatever can run them. A task may run more than once; only its commit counts. */
export interface Dispatcher {
  /** `local` runs the stage in this thread, for when sending a task elsewhere is not worth it. */
  open(plan: StagePlan, host: Host, local: Program): StageHandle;
  /** How many of a stage's tasks it is worth having under way. */
  readonly width: number;
  close(): Promise<void>;
}

export interface StageHandle {
  run(task: Task): Promise<TaskResult>;
  close(): void;
}
