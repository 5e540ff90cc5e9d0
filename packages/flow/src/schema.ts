import { ExactNumber, type Json, type JsonObject } from '@millrace/records';
import { z } from 'zod';

export const FLOW_FORMAT = 1;
export const DEFAULT_QUEUE_LIMIT = 10_000;
export const DEFAULT_QUEUE_BYTES = '1GB';
export const MAX_PARTS = 5000;
export const MAX_CONNECTIONS = 10_000;

/** Flows are read without rounding numbers, so `100.0` arrives as an ExactNumber. */
const lenient = (schema: z.ZodNumber) =>
  z.preprocess((value) => (value instanceof ExactNumber ? Number(value) : value), schema);

const coordinate = lenient(z.number());

/** `>` and `!` are left out because queue ids are made with them. */
export const idSchema = z
  .string()
  // Not `.regex`, which would be published: many JSON Schema validators do not know \p.
  .refine(
    (id) => /^[\p{L}\p{N}_][\p{L}\p{N}_ .-]{0,79}$/u.test(id),
    'An id has up to 80 letters, digits, spaces, dots, dashes and underscores.',
  );

/** `z.record` skips a key named `__proto__` without a word, which would lose what it names. */
const record = <Item extends z.ZodType>(key: z.ZodString, item: Item) =>
  z.preprocess(
    (value, context) => {
      if (typeof value === 'object' && value !== null && Object.hasOwn(value, '__proto__')) {
        context.addIssue({ code: 'custom', path: ['__proto__'], message: 'This name is reserved. Choose another.' });
      }
      return value;
    },
    z.record(key, item),
  );

const byId = <Item extends z.ZodType>(item: Item) =>
  record(idSchema, item)
    .refine((items) => Object.keys(items).length <= MAX_PARTS, `A flow has at most ${MAX_PARTS}. Split it up.`)
    .default({});

const configSchema = record(z.string(), z.unknown()).default({}) as unknown as z.ZodType<JsonObject>;

export const parameterSchema = z.strictObject({
  default: (z.unknown() as z.ZodType<Json>).optional(),
  secret: z.boolean().optional(),
  description: z.string().optional(),
  /** Which of the values that the engine keeps a secret has. Drafts and API answers say so, and no file does. */
  stored: z
    .strictObject({
      id: z.string().max(1000),
      /** If the value is a URI with a password: its server and database. */
      address: z.string().optional(),
    })
    .optional(),
});

export const serviceSchema = z.strictObject({
  type: z.string(),
  name: z.string().optional(),
  config: configSchema,
});

/** One of `every` (a duration such as "5m"), `cron` with an IANA `timeZone` that defaults to UTC, and `after`. */
export const scheduleSchema = z.strictObject({
  every: z.string().optional(),
  cron: z.string().optional(),
  timeZone: z.string().optional(),
  /** The file of another flow, whose every good run sets this one off. */
  after: z.string().optional(),
});

export const processorSchema = z.strictObject({
  type: z.string(),
  name: z.string().optional(),
  config: configSchema,
  discard: z.array(z.string()).optional(),
  disabled: z.boolean().optional(),
  schedule: scheduleSchema.optional(),
  /** For a source: in each run it fires only once these processors have finished, with no failure held. */
  after: z.array(z.string()).optional(),
  /** In a draft, the id that a renamed port has in the saved flow. The flows that use it follow when it is saved. */
  renamedFrom: z.string().optional(),
});

export const connectionSchema = z.strictObject({
  from: z.string(),
  to: z.string(),
  relationships: z.array(z.string()).min(1).optional(),
  /** Which input it feeds, if `to` has several, as a Join or a sub-flow may. */
  input: z.string().optional(),
  limit: lenient(z.number().int().positive()).optional(),
  limitBytes: z.string().optional(),
});

export const layoutSchema = z.strictObject({
  positions: z.record(z.string(), z.strictObject({ x: coordinate, y: coordinate })).optional(),
  groups: z
    .record(
      idSchema,
      z.strictObject({ name: z.string(), processors: z.array(z.string()), folded: z.boolean().optional() }),
    )
    .optional(),
  notes: z
    .record(
      idSchema,
      z.strictObject({ text: z.string(), x: coordinate, y: coordinate, width: coordinate, height: coordinate }),
    )
    .optional(),
});

export const flowSchema = z.strictObject({
  $schema: z.string().optional(),
  millrace: z.literal(FLOW_FORMAT),
  name: z.string().default('Untitled flow'),
  description: z.string().optional(),
  /** In an exported sub-flow, the file that other flows know it as. An import gives it that name again. */
  fileName: z.string().optional(),
  /** `whileQueued` keeps no provenance: a record is erased soon after it has left the last queue. */
  keepContent: z.enum(['inHistory', 'whileQueued']).optional(),
  parameters: byId(parameterSchema),
  services: byId(serviceSchema),
  processors: byId(processorSchema),
  connections: z.array(connectionSchema).max(MAX_CONNECTIONS).default([]),
  layout: layoutSchema.optional(),
});

export type Flow = z.infer<typeof flowSchema>;
export type FlowParameter = z.infer<typeof parameterSchema>;
export type FlowService = z.infer<typeof serviceSchema>;
export type FlowProcessor = z.infer<typeof processorSchema>;
export type Connection = z.infer<typeof connectionSchema>;
export type Schedule = z.infer<typeof scheduleSchema>;
export type Layout = z.infer<typeof layoutSchema>;

export function emptyFlow(name: string): Flow {
  return { millrace: FLOW_FORMAT, name, parameters: {}, services: {}, processors: {}, connections: [] };
}

export function carriedBy(connection: Connection): string[] {
  return connection.relationships ?? ['success'];
}
