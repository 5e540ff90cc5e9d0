import type { Problem } from '@millrace/flow';
import type { Fault } from '@millrace/sdk';
import type { FlowStorage } from '../../storage/flow-storage.ts';
import type { Deployment } from '../plan/deployment.ts';
import type { StagePlan } from '../plan/plan.ts';
import type { Host } from '../stage/contexts.ts';
import type { Program } from '../stage/program.ts';
import type { Singleton } from '../stage/singleton.ts';
import type { Task, TaskResult } from '../stage/task.ts';

/** Hands a stage's tasks to whatever can run them. A task may run more than once; only its commit counts. */
export interface Dispatcher {
  /** `local` runs the stage in this thread, for when sending a task elsewhere is not worth it. */
  open(plan: StagePlan, host: Host, local: Program): StageHandle;
  /** Finds the one place for a stage's head, once any earlier instance of it has ended. `onLost` asks for another. */
  place(plan: StagePlan, host: Host, local: Singleton, storage: FlowStorage, onLost: (fault: Fault) => void): Singleton;
  /** How many of a stage's tasks it is worth having under way. */
  readonly width: number;
  /** How many processes share the work. */
  readonly processes: number;
  /** Why a processor must not leave this process, if others might be used. */
  whyHere?(deployment: Deployment, processor: string): string | undefined;
  /** What keeps a valid flow from running on this dispatcher. */
  problemsOf?(deployment: Deployment): Promise<Problem[]>;
  close(): Promise<void>;
}

export interface StageHandle {
  /** Gets ready for the first task. */
  start(): Promise<unknown>;
  run(task: Task): Promise<TaskResult>;
  /** Runs it where a crash takes nothing else along. */
  runApart?(task: Task): Promise<TaskResult>;
  close(): void;
}
