import { z } from 'zod';
import { done, limit, where } from './common.ts';
import { outcomeSchema, searchResultSchema, storySchema } from './records.ts';
import type { Route } from './routes.ts';

export const searchSchema = z.object({
  where,
  flow: z.string().optional(),
  processor: z.string().optional(),
  outcome: outcomeSchema.optional(),
  run: z.coerce.number().int().min(1).optional().describe("The number of a flow's run."),
  since: z.iso.datetime().optional(),
});
export type Search = z.infer<typeof searchSchema>;

export const provenanceRoutes = {
  searchProvenance: {
    method: 'GET',
    path: '/api/provenance',
    access: 'viewer',
    summary: 'Records that had a value at any step, or with no `where` the latest records.',
    query: searchSchema.extend({
      limit: limit.default(100),
      after: z.string().optional().describe('The id of the last hit of the page before.'),
    }),
    response: searchResultSchema,
  },
  getStory: {
    method: 'GET',
    path: '/api/flows/:flow/records/:record',
    access: 'viewer',
    summary: 'What happened to a record.',
    response: storySchema,
  },
  eraseHistory: {
    method: 'DELETE',
    path: '/api/flows/:flow/history',
    access: 'editor',
    summary: "Erases a flow's provenance from the disk, also while it runs. Queued and held records stay.",
    response: done,
  },
} as const satisfies Record<string, Route>;
