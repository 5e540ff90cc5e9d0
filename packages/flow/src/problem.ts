import { z } from 'zod';

export const problemSchema = z.object({
  /** An error keeps the flow from running; a warning does not. */
  severity: z.enum(['error', 'warning']),
  code: z.string(),
  /** What is wrong and what to do about it. */
  message: z.string(),
  /** The place in the flow file, such as `["processors", "city", "config", "resultPath"]`. */
  path: z.array(z.union([z.string(), z.number()])),
  /** For `unhandled_relationship`: which one. */
  relationship: z.string().optional(),
  line: z.number().optional(),
  column: z.number().optional(),
});

export type Problem = z.infer<typeof problemSchema>;
