import { z } from 'zod';
import { flowSchema } from '../schema.ts';
import { done } from './common.ts';
import { serviceCheckSchema } from './documents.ts';
import type { Route } from './routes.ts';

const partSchema = z.strictObject({
  section: z.enum(['processors', 'services']),
  id: z.string(),
  flow: flowSchema.optional().describe('A draft, in place of the saved flow.'),
  drafts: z.record(z.string(), flowSchema).optional().describe('Drafts of served flows that it includes, by id.'),
});

const named = { name: z.string(), quoted: z.string().optional().describe('The name as it is always safe in SQL.') };

const tableSchema = z.object({ ...named, columns: z.array(z.object({ ...named, type: z.string() })).optional() });

const subscriptionSchema = z.object({
  processor: z.string(),
  kind: z.string().describe('Such as "replication slot".'),
  canDrop: z.boolean(),
  name: z.string().optional(),
  lag: z
    .object({ amount: z.number(), unit: z.enum(['bytes', 'messages']) })
    .optional()
    .describe('What the flow has not confirmed yet.'),
  isActive: z.boolean().optional().describe('Something reads from it now.'),
  note: z.string().optional(),
  problem: z.string().optional().describe('Why it is of no more use, or why nothing is known of it.'),
});

export type ConnectedPart = z.infer<typeof partSchema>;
export type TableListing = z.infer<typeof tableSchema>;
export type Subscription = z.infer<typeof subscriptionSchema>;

export const connectionRoutes = {
  testConnection: {
    method: 'POST',
    path: '/api/flows/:flow/connection/test',
    access: 'editor',
    isTrial: true,
    summary: 'Tries the connection of a processor or service. It writes nothing.',
    body: partSchema,
    response: serviceCheckSchema,
  },
  listTables: {
    method: 'POST',
    path: '/api/flows/:flow/connection/tables',
    access: 'editor',
    isTrial: true,
    summary: 'The tables that a processor or service can reach, with the columns of those in `columnsOf`.',
    body: partSchema.extend({ columnsOf: z.array(z.string()).max(100).optional() }),
    response: z.array(tableSchema),
  },
  listSubscriptions: {
    method: 'GET',
    path: '/api/flows/:flow/subscriptions',
    access: 'viewer',
    summary: "What servers keep for a flow's sources, such as replication slots, with their lag.",
    query: z.object({ processor: z.string().optional() }),
    response: z.array(subscriptionSchema),
  },
  dropSubscription: {
    method: 'DELETE',
    path: '/api/flows/:flow/subscriptions/:processor',
    access: 'editor',
    summary: 'Drops what a server keeps for a stopped source.',
    response: done,
  },
} as const satisfies Record<string, Route>;
