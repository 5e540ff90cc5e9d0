import type { Remark } from './contexts.ts';
import type { FaultReport } from './stage-fault.ts';
import type { Task, TaskResult } from './task.ts';

export type ToWorker =
  | { type: 'open'; stage: number; plan: string }
  | { type: 'run'; stage: number; task: Task }
  | { type: 'close'; stage: number }
  | { type: 'mongoUri'; request: number; uri?: string; fault?: FaultReport };

export type FromWorker =
  | { type: 'opened'; stage: number }
  | { type: 'done'; task: string; result: TaskResult }
  | { type: 'failed'; task: string; fault: FaultReport }
  | { type: 'remark'; stage: number; remark: Remark }
  | { type: 'mongoUri'; stage: number; request: number };

/** Small buffers share Node's pool, and moving one would take the others along. */
const MOVE_FROM_BYTES = 64 * 1024;

/** Bytes ready for a message: moved if they have an ArrayBuffer to themselves, else copied without their neighbours. */
export function movable(bytes: Uint8Array): Uint8Array<ArrayBuffer> {
  const isOwn = bytes.length >= MOVE_FROM_BYTES && bytes.length * 2 > bytes.buffer.byteLength;
  return isOwn ? (bytes as Uint8Array<ArrayBuffer>) : new Uint8Array(bytes);
}
