import { z } from 'zod';
import { importReportSchema } from '../import-report.ts';
import { problemSchema } from '../problem.ts';
import { flowSchema } from '../schema.ts';
import { remedySchema } from './common.ts';

export const flowSummarySchema = z.object({
  /** The file's name without `.json`. */
  id: z.string(),
  name: z.string(),
  description: z.string().optional(),
  editedAt: z.iso.datetime(),
  /** Validation errors. */
  problems: z.number(),
});

export const flowDocumentSchema = z.object({
  id: z.string(),
  version: z.number(),
  flow: flowSchema,
  /** The secret parameters that have a value. */
  secretsSet: z.array(z.string()),
  /** The names of the engine's `MILLRACE_PARAM_` variables. */
  variables: z.array(z.string()),
  /** It tells a flow from a deleted one that had the same id. */
  createdAt: z.iso.datetime(),
});

export const versionSchema = z.object({
  version: z.number(),
  time: z.iso.datetime(),
  author: z.string(),
  message: z.string(),
});

/** By the id that each step has while it runs, such as `clean/dates`. */
export const subFlowsSchema = z.record(
  z.string(),
  z.object({ id: z.string().optional().describe('Given if it is one of the served flows.'), flow: flowSchema }),
);

/** By the id that each processor has while it runs. */
export const startSettingsSchema = z.record(
  z.string(),
  z.object({ config: z.record(z.string(), z.unknown()), server: z.string().optional() }),
);

export const consequencesSchema = z.object({
  /** The served flows that have it as a sub-flow: whether they follow a renamed port, and the errors that they gain. */
  users: z.array(z.object({ id: z.string(), name: z.string(), isUpdated: z.boolean(), errors: z.array(z.string()) })),
  /** The processors that get another id, and whose records go with them. */
  moved: z.array(z.string()),
});

export const templateSchema = z.object({
  id: z.string(),
  flow: flowSchema,
  /** It needs no network and no database. */
  offline: z.boolean(),
});

export const inspectionSchema = z.object({
  /** Absent if the text is not a flow at all. */
  flow: flowSchema.optional(),
  problems: z.array(problemSchema),
  secretsNeeded: z.array(z.string()),
  /** Present if the text was another program's, and `flow` is what it converts to. */
  report: importReportSchema.optional(),
});

export const serviceCheckSchema = z.object({
  ok: z.boolean(),
  /** Such as "Reach", "Sign in" and "Read". It ends at the first that fails. */
  stages: z.array(
    z.object({ name: z.string(), ok: z.boolean(), message: z.string(), remedy: remedySchema.optional() }),
  ),
});

export const serviceSummarySchema = z.object({
  flow: z.string(),
  flowName: z.string(),
  id: z.string(),
  name: z.string(),
  type: z.string(),
  usedBy: z.array(z.object({ id: z.string(), name: z.string() })),
});

/** The body of every answer with a status of 400 or more. */
export const apiErrorSchema = z.object({
  code: z.string(),
  message: z.string(),
  problems: z.array(problemSchema).optional(),
});

export type FlowSummary = z.infer<typeof flowSummarySchema>;
export type FlowDocument = z.infer<typeof flowDocumentSchema>;
export type Version = z.infer<typeof versionSchema>;
export type SubFlows = z.infer<typeof subFlowsSchema>;
export type StartSettings = z.infer<typeof startSettingsSchema>;
export type Consequences = z.infer<typeof consequencesSchema>;
export type Template = z.infer<typeof templateSchema>;
export type Inspection = z.infer<typeof inspectionSchema>;
export type ServiceCheck = z.infer<typeof serviceCheckSchema>;
export type ServiceSummary = z.infer<typeof serviceSummarySchema>;
export type ApiErrorBody = z.infer<typeof apiErrorSchema>;
