import { z } from 'zod';

export const done = z.object({});
export const where = z
  .string()
  .optional()
  .describe('A value, or conditions such as `id = 42` or `total > 100 and city = Paris`.');
export const limit = z.coerce.number().int().min(1).max(1000);
