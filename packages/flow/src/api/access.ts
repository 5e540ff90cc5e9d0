import { z } from 'zod';
import type { Route } from './routes.ts';

/** Each may do all that those before it may. The owner has the token in the data folder. */
const RANKS = ['anyone', 'viewer', 'editor', 'owner'] as const;
export type Access = (typeof RANKS)[number];

export function permits(role: Access, needed: Access): boolean {
  return RANKS.indexOf(role) >= RANKS.indexOf(needed);
}

export function notPermitted({ name }: Caller, needed: Access): string {
  return needed === 'owner'
    ? 'Only the owner may do this. Sign in with the link that "millrace serve" printed.'
    : `"${name}" is a viewer, who can look but not change, start, preview or test anything.`;
}

/** With this header, a browser's request is refused unless the cookie is that of the caller whose tag it has. */
export const CALLER_HEADER = 'millrace-caller';

export const callerTag = ({ role, name }: Caller): string => `${role} ${encodeURIComponent(name)}`;

export const callerSchema = z.object({ name: z.string(), role: z.enum(['viewer', 'editor', 'owner']) });

export const tokenRequestSchema = z.strictObject({
  name: z
    .string()
    .refine(
      (name) => /^[\p{L}\p{N}]([\p{L}\p{N}_ .@-]{0,62}[\p{L}\p{N}])?$/u.test(name),
      'A name has up to 64 letters and digits, with spaces, dots, dashes, underscores or @ between them.',
    ),
  role: z.enum(['viewer', 'editor']),
});

export const tokenSchema = z.object({ ...tokenRequestSchema.shape, createdAt: z.iso.datetime() });

export const auditEntrySchema = z.object({
  number: z.number(),
  time: z.iso.datetime(),
  who: z.string().describe("A token's name, `owner`, or on the command line the system's user."),
  via: z.enum(['editor', 'api', 'cli']),
  action: z.string().describe("A route's name, or a command."),
  flow: z.string().optional(),
  detail: z.string().optional(),
});

export type Caller = z.infer<typeof callerSchema>;
export type TokenRequest = z.infer<typeof tokenRequestSchema>;
export type Token = z.infer<typeof tokenSchema>;
export type AuditEntry = z.infer<typeof auditEntrySchema>;

export const accessRoutes = {
  whoAmI: {
    method: 'GET',
    path: '/api/me',
    access: 'viewer',
    summary: "The caller's name and role.",
    response: callerSchema,
  },
  signOut: {
    method: 'POST',
    path: '/api/sign-out',
    access: 'viewer',
    summary: "Ends the cookie's session, so that it is refused from now on.",
    response: z.object({}),
  },
  listTokens: {
    method: 'GET',
    path: '/api/tokens',
    access: 'owner',
    summary: 'The named tokens, without their text.',
    response: z.array(tokenSchema),
  },
  createToken: {
    method: 'POST',
    path: '/api/tokens',
    access: 'owner',
    summary: 'Makes a named token. This answer is the only place where its text appears.',
    body: tokenRequestSchema,
    response: tokenSchema.extend({ token: z.string() }),
  },
  revokeToken: {
    method: 'DELETE',
    path: '/api/tokens/:name',
    access: 'owner',
    summary: 'Revokes a token, with the cookies and WebSockets that it opened.',
    response: z.object({}),
  },
  listAudit: {
    method: 'GET',
    path: '/api/audit',
    access: 'editor',
    summary: 'Who changed or started what, newest first.',
    query: z.object({
      flow: z.string().optional(),
      before: z.coerce.number().int().optional().describe('The number of the last entry of the page before.'),
      limit: z.coerce.number().int().min(1).max(1000).default(100),
    }),
    response: z.object({ entries: z.array(auditEntrySchema), more: z.boolean() }),
  },
} as const satisfies Record<string, Route>;
