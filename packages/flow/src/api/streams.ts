import { z } from 'zod';
import type { Route } from './routes.ts';

/** Published streams are served under this path, with no sign-in. */
export const PUBLISHED_PATH = '/ldes';

const streamSummarySchema = z.object({
  id: z.string().describe('Its IRI.'),
  title: z.string().optional(),
  fragments: z.number(),
  members: z.number().describe('One that is in several fragments counts for each.'),
  updated: z.iso.datetime(),
});

const streamStoreSchema = z.object({
  flow: z.string(),
  processor: z.string(),
  streams: z.array(streamSummarySchema),
  published: z.array(z.object({ stream: z.string(), path: z.string() })),
  problem: z.string().optional().describe('Why the streams cannot be listed.'),
});

const fragmentSchema = z.object({
  id: z.string(),
  members: z.number(),
  children: z.number(),
  immutable: z.boolean(),
  conditions: z.array(z.string()).describe('What its parent promises of the members in and under it.'),
});

const memberPageSchema = z.object({
  members: z.array(
    z.object({ id: z.string(), rdf: z.string().optional().describe('As TriG, unless it is not stored.') }),
  ),
  total: z.number(),
});

const paging = {
  offset: z.coerce.number().int().min(0).default(0),
  limit: z.coerce.number().int().min(1).max(1000).default(100),
};

export type MemberPage = z.infer<typeof memberPageSchema>;
export type StreamSummary = z.infer<typeof streamSummarySchema>;
export type StreamStoreSummary = z.infer<typeof streamStoreSchema>;
export type Fragment = z.infer<typeof fragmentSchema>;

export const streamRoutes = {
  listStreams: {
    method: 'GET',
    path: '/api/streams',
    access: 'viewer',
    summary: 'Each processor that stores event streams, with the streams in its collections.',
    response: z.array(streamStoreSchema),
  },
  listFragments: {
    method: 'GET',
    path: '/api/flows/:flow/processors/:processor/fragments',
    access: 'viewer',
    summary: 'The fragments that one fragment of a stream links to, or with no `parent` the root.',
    query: z.object({
      stream: z.string(),
      parent: z.string().optional(),
      ...paging,
    }),
    response: z.object({ fragments: z.array(fragmentSchema), total: z.number() }),
  },
  listMembers: {
    method: 'GET',
    path: '/api/flows/:flow/processors/:processor/members',
    access: 'viewer',
    summary: 'The members of one fragment of a stream, whether it is published or not.',
    query: z.object({ stream: z.string(), fragment: z.string(), ...paging }),
    response: memberPageSchema,
  },
} as const satisfies Record<string, Route>;
