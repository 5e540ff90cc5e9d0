import { z } from 'zod';
import { flowSchema } from '../schema.ts';
import { limit, where } from './common.ts';
import { searchSchema } from './provenance-routes.ts';
import { queuePageSchema, replayResultSchema } from './records.ts';
import type { Route } from './routes.ts';
import { flowStatusSchema, startForecastSchema, statsPointSchema } from './status.ts';

const chosenProcessors = z.array(z.string()).optional().describe('Default: all.');
const chosenRecords = z.strictObject({
  keys: z.array(z.string()).optional().describe('Default: all.'),
  before: z.int().optional().describe("A page's `end`, to leave out the records that have come since."),
});

export const runningRoutes = {
  flowStatus: {
    method: 'GET',
    path: '/api/flows/:flow/status',
    access: 'viewer',
    summary: 'Live numbers.',
    response: flowStatusSchema,
  },
  start: {
    method: 'POST',
    path: '/api/flows/:flow/start',
    access: 'editor',
    summary: 'Starts processors, resuming an interrupted run unless `fresh`. Answers 422 with what blocks it.',
    body: z.strictObject({ processors: chosenProcessors, fresh: z.boolean().optional() }),
    response: flowStatusSchema,
  },
  forecastStart: {
    method: 'POST',
    path: '/api/flows/:flow/start/forecast',
    access: 'editor',
    isTrial: true,
    summary: 'Tells what starting the flow, or a draft of it, would do about an unfinished run.',
    body: z.strictObject({ flow: flowSchema.optional() }),
    response: startForecastSchema,
  },
  stop: {
    method: 'POST',
    path: '/api/flows/:flow/stop',
    access: 'editor',
    summary: 'Stops processors. Their records stay queued.',
    body: z.strictObject({ processors: chosenProcessors }),
    response: flowStatusSchema,
  },
  runOnce: {
    method: 'POST',
    path: '/api/flows/:flow/processors/:processor/run-once',
    access: 'editor',
    summary: 'Has a stopped processor take one queued record, or a stopped source read one batch.',
    response: flowStatusSchema,
  },
  processorStats: {
    method: 'GET',
    path: '/api/flows/:flow/processors/:processor/stats',
    access: 'viewer',
    summary: 'The last hour, a point per minute.',
    response: z.array(statsPointSchema),
  },
  listQueue: {
    method: 'GET',
    path: '/api/flows/:flow/queues/:queue',
    access: 'viewer',
    summary: "A page of a queue: `FROM>TO` for a connection, `ID!` for a processor's held failures.",
    query: z.object({ where, offset: z.coerce.number().int().min(0).default(0), limit: limit.default(100) }),
    response: queuePageSchema,
  },
  downloadQueue: {
    method: 'GET',
    path: '/api/flows/:flow/queues/:queue/download',
    access: 'viewer',
    summary: "A queue's records as JSON Lines.",
    query: z.object({ where }),
    response: 'application/jsonl',
  },
  retryRecords: {
    method: 'POST',
    path: '/api/flows/:flow/queues/:queue/retry',
    access: 'editor',
    summary: 'Sends held failures to their processor again. Text that was never a record is `skipped`.',
    body: chosenRecords,
    response: z.object({ retried: z.number(), skipped: z.number() }),
  },
  dropRecords: {
    method: 'POST',
    path: '/api/flows/:flow/queues/:queue/drop',
    access: 'editor',
    summary: 'Removes records from a queue, and says so in provenance.',
    body: chosenRecords,
    response: z.object({ dropped: z.number() }),
  },
  replay: {
    method: 'POST',
    path: '/api/flows/:flow/replay',
    access: 'editor',
    summary: 'Sends the named records, or all hits of a search, to a processor as they last reached it.',
    body: z.strictObject({
      processor: z.string(),
      records: z.union([z.array(z.string()), searchSchema.omit({ flow: true })]),
      dryRun: z.boolean().optional(),
    }),
    response: replayResultSchema,
  },
} as const satisfies Record<string, Route>;
