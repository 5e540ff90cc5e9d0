import { z } from 'zod';
import { importReportSchema } from '../import-report.ts';
import { done } from './common.ts';
import type { Route } from './routes.ts';

export const importRoutes = {
  getImportReport: {
    method: 'GET',
    path: '/api/flows/:flow/import-report',
    access: 'editor',
    summary: "The report that was kept when the flow was converted from another program's, if it was.",
    response: z.object({ report: importReportSchema.optional() }),
  },
  keepImportReport: {
    method: 'PUT',
    path: '/api/flows/:flow/import-report',
    access: 'editor',
    summary: "Keeps an inspection's report with the flow that was made from it.",
    body: importReportSchema,
    response: done,
  },
} as const satisfies Record<string, Route>;
