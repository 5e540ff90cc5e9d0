import { z } from 'zod';
import { remedySchema } from './common.ts';

const counts = z.record(z.string(), z.number());

/** A fault or warning from a running processor. Repeats are counted on one notice. */
export const noticeSchema = z.object({
  severity: z.enum(['error', 'warning']),
  code: z.string(),
  message: z.string(),
  count: z.number(),
  time: z.iso.datetime(),
  remedy: remedySchema.optional(),
});

export const processorStatusSchema = z.object({
  state: z.enum(['running', 'idle', 'stopped', 'finished', 'disabled', 'invalid', 'retrying', 'heldBack']),
  /** Why it is invalid, retrying or held back. */
  reason: z.string().optional(),
  /** Totals of the latest run. */
  in: z.number(),
  out: counts,
  counters: counts,
  /** Records per relationship in the last five minutes. */
  recent: counts,
  /** Records per second, now. */
  rate: z.number(),
  msPerRecord: z.number().optional(),
  /** Failures that it holds, in the queue `heldQueue(id)`. */
  held: z.number(),
  information: z.string().optional().describe('The latest thing that it told people, such as where it listens.'),
  notices: z.array(noticeSchema),
  /** When a scheduled source fires next. */
  nextRun: z.iso.datetime().optional(),
});

export const queueStatusSchema = z.object({
  count: z.number(),
  bytes: z.number(),
  /** Against the nearer limit; 1 or more is full. */
  fill: z.number(),
  /** Records per second that pass along the connection. */
  rate: z.number(),
  /** Why its records are not moving, as a sentence. */
  stuck: z.string().optional(),
});

export const flowStatusSchema = z.object({
  /** `stopped` has not run or is interrupted; `elsewhere` is running in another process. */
  state: z.enum(['running', 'scheduled', 'stopped', 'finished', 'elsewhere']),
  /** Start would resume an interrupted run, unless asked for a fresh one. */
  resumable: z.boolean(),
  /** The saved version, so that an editor notices other people's and outside edits. */
  version: z.number(),
  /** Why its file cannot be read now. The saved version is then the last good one. */
  damage: z.string().optional(),
  /** Records per second from the sources. */
  rate: z.number(),
  queued: z.number(),
  held: z.number(),
  processors: z.record(z.string(), processorStatusSchema),
  /** By queue id: every connection, and each retry queue that has records. */
  queues: z.record(z.string(), queueStatusSchema),
});

export const startForecastSchema = z.object({
  action: z
    .enum(['begin', 'resume', 'startOver', 'wait', 'abandon'])
    .describe(
      'With `startOver` and `wait`, an edit keeps the unfinished run from going on. With `abandon` it had other parameters, and its queued records become held failures.',
    ),
  isEndless: z.boolean().optional().describe('Its sources never end, so starting over takes nothing back.'),
  processor: z.string().optional().describe('The one that was edited.'),
  obstacle: z.string().optional().describe('Why the run cannot safely start over by itself.'),
});

/** One minute of a processor's last hour. */
export const statsPointSchema = z.object({
  time: z.iso.datetime(),
  in: z.number(),
  failed: z.number(),
  ms: z.number(),
});

export type Notice = z.infer<typeof noticeSchema>;
export type ProcessorStatus = z.infer<typeof processorStatusSchema>;
export type QueueStatus = z.infer<typeof queueStatusSchema>;
export type FlowStatus = z.infer<typeof flowStatusSchema>;
export type StartForecast = z.infer<typeof startForecastSchema>;
export type StatsPoint = z.infer<typeof statsPointSchema>;

export const LIVE_PATH = '/api/live';

/**
 * Sent on the WebSocket at once and then each second. A flow that did not change is left out, and so are its
 * processors and queues that did not; null marks one that is gone.
 */
export interface LiveMessage {
  flows: Record<string, FlowStatusDelta | null>;
}

export type FlowStatusDelta = Omit<FlowStatus, 'processors' | 'queues'> & {
  processors: Record<string, ProcessorStatus | null>;
  queues: Record<string, QueueStatus | null>;
};
