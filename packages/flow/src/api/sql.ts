import { z } from 'zod';
import { flowSchema } from '../schema.ts';
import { done } from './common.ts';
import { serviceCheckSchema } from './documents.ts';
import type { Route } from './routes.ts';

const databaseCheckSchema = serviceCheckSchema.extend({
  tables: z.array(
    z.object({
      name: z.string(),
      columns: z
        .array(z.object({ name: z.string(), type: z.string() }))
        .describe('Left empty for most of many tables.'),
    }),
  ),
});

const slotSchema = z.object({
  processor: z.string(),
  name: z.string(),
  server: z.string(),
  status: z
    .object({
      isActive: z.boolean(),
      isLost: z.boolean().describe('The server has dropped log that it needed.'),
      lagBytes: z.number().describe('The log that the flow has not confirmed.'),
      keptBytes: z.number().describe('The log that the server keeps for it.'),
    })
    .optional(),
  problem: z.string().optional().describe('Why its status is not known.'),
});

export type DatabaseCheck = z.infer<typeof databaseCheckSchema>;
export type ReplicationSlot = z.infer<typeof slotSchema>;

export const sqlRoutes = {
  testDatabase: {
    method: 'POST',
    path: '/api/flows/:flow/database/test',
    access: 'editor',
    isTrial: true,
    summary:
      'Tries the SQL database of a processor or service, as in the given draft or else as saved, and lists its tables.',
    body: z.strictObject({ section: z.enum(['processors', 'services']), id: z.string(), flow: flowSchema.optional() }),
    response: databaseCheckSchema,
  },
  listSlots: {
    method: 'GET',
    path: '/api/flows/:flow/slots',
    access: 'viewer',
    summary: 'The PostgreSQL replication slots of a flow, with their lag.',
    response: z.array(slotSchema),
  },
  dropSlot: {
    method: 'DELETE',
    path: '/api/flows/:flow/slots/:processor',
    access: 'editor',
    summary: 'Drops the replication slot and the publication of a stopped SqlWatch.',
    response: done,
  },
} as const satisfies Record<string, Route>;
