import { z } from 'zod';

export const done = z.object({});
export const where = z
  .string()
  .optional()
  .describe('A value, or conditions such as `id = 42` or `total > 100 and city = Paris`.');
export const limit = z.coerce.number().int().min(1).max(1000);

/** A value for one setting that would solve a problem. It is set only if a person accepts it. */
export const remedySchema = z.object({
  label: z.string().describe('For the button that accepts it.'),
  setting: z.array(z.string()).describe('The path to it, from the top of the settings.'),
  value: z.union([z.string(), z.number(), z.boolean()]),
});

export type Remedy = z.infer<typeof remedySchema>;
