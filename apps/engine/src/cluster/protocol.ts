import { stringify } from '@millrace/records';
import type { Query } from '@millrace/sdk';
import type { RelayedAnswer, RelayedRequest } from '@millrace/sdk/kit/http/relayed';
import type { StagePlan } from '../runtime/plan/plan.ts';
import type { Remark } from '../runtime/stage/contexts.ts';
import type { Positions, Reading } from '../runtime/stage/singleton.ts';
import type { Task, TaskResult } from '../runtime/stage/task.ts';
import type { Write } from '../storage/ports.ts';
import type { Address } from './members.ts';

/** All that the work queue holds of a task. The worker that gets it asks the issuer for the rest. */
export interface Ticket {
  issuer: Address;
  task: string;
}

/** The slots of `Host.writeCounts` that are not zero, with their counts. */
export type WriteMarks = [slot: number, count: number][];

export function marksOf(writeCounts: Int32Array): WriteMarks {
  const marks: WriteMarks = [];
  for (let slot = 0; slot < writeCounts.length; slot++)
    if (writeCounts[slot]) marks.push([slot, writeCounts[slot] as number]);
  return marks;
}

/** Values travel as JSON text, since structured cloning would strip an exact number of its class. */
export type SentQuery = Omit<Query, 'term' | 'fields'> & { term: string; fields: string };

export function sentPlan(plan: StagePlan): string {
  return stringify({ ...plan, folder: undefined, confinement: undefined });
}

/** What a singleton has set. The worker is told the `receipt` once that is committed. */
export interface SentChanges {
  writes: Write[];
  receipt: number;
}

/** What a cluster's processes ask of each other. Stages and singletons have ids that are unique in the cluster. */
export interface Protocol {
  // Of the process that started a flow:
  /** It has the caller run the task. Answers false if another worker should get the ticket. */
  claim(task: string): boolean;
  remark(about: { stage: string; remark: Remark }): void;
  defaultOf(asked: { stage: string; name: string }): string;
  queries(stage: string): SentQuery[];
  leaving(_: null): void;

  // Of a worker:
  /** The plan comes with a stage's first task. */
  runTask(work: { stage: string; plan?: string; task: Task; marks: WriteMarks }): TaskResult;
  closeStage(stage: string): void;
  openSingleton(singleton: { id: string; flow: string; plan: string }): void;
  startSingleton(id: string): number | undefined;
  runSingleton(work: { id: string; task: Task }): SentChanges & { result: TaskResult; marks: WriteMarks };
  readSingleton(work: { id: string; from: Positions }): SentChanges & Pick<Reading, 'chunk'>;
  committed(work: { id: string; receipt: number }): void;
  stopSingleton(id: string): void;
  /** Answers once it has ended. */
  closeSingleton(id: string): void;
  /** Answers nothing if the worker is leaving, and has not made the request. */
  relay(request: RelayedRequest): RelayedAnswer | undefined;
}
