import type { Remark } from '../stage/contexts.ts';
import type { FaultReport } from '../stage/stage-fault.ts';
import type { Task, TaskResult } from '../stage/task.ts';

export type ToWorker =
  | { type: 'open'; stage: number; plan: string }
  | { type: 'run'; stage: number; task: Task }
  | { type: 'close'; stage: number }
  | { type: 'default'; request: number; value?: string; fault?: FaultReport };

export type FromWorker =
  | { type: 'opened'; stage: number }
  | { type: 'done'; task: string; result: TaskResult }
  | { type: 'failed'; task: string; fault: FaultReport }
  | { type: 'remark'; stage: number; remark: Remark }
  | { type: 'default'; stage: number; request: number; name: string };
