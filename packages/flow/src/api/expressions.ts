import { z } from 'zod';
import { YIELDS } from '../catalogue.ts';
import { previewRequestSchema, sampleSchema } from './records.ts';

export const evaluationRequestSchema = z.strictObject({
  text: z.string(),
  yields: z.enum(YIELDS).default('value'),
  /** The path of the field that is being set, for `${field.value}` and `.`. */
  target: z.string().optional(),
  samples: z.array(sampleSchema).max(20),
  setting: previewRequestSchema
    .pick({ flow: true, drafts: true, processor: true })
    .extend({ flowId: z.string(), path: z.array(z.union([z.string(), z.number()])) })
    .optional()
    .describe('Where `text` stands in a draft. That setting is then evaluated with its parameters filled in.'),
});

export const evaluationSchema = z.object({
  language: z.enum(['expression', 'path', 'text']),
  /** Why it cannot be compiled. */
  error: z.object({ message: z.string(), column: z.number() }).optional(),
  /** It has no results, since they would show a secret. */
  usesSecret: z.boolean().optional(),
  /** For each sample: the value as JSON text, or why it fails, or neither if a path selects nothing. */
  results: z.array(z.object({ json: z.string().optional(), failure: z.string().optional() })),
});

const functions = z.array(
  z.object({
    name: z.string(),
    group: z.string(),
    parameters: z.array(z.string()),
    help: z.string(),
    startsExpression: z.boolean().optional(),
  }),
);

export const functionReferenceSchema = z.object({ expression: functions, path: functions });

export type EvaluationRequest = z.infer<typeof evaluationRequestSchema>;
export type Evaluation = z.infer<typeof evaluationSchema>;
export type FunctionReferences = z.infer<typeof functionReferenceSchema>;
