import type { ProcessorDefinition } from '@millrace/sdk';
import { elasticComplement, elasticSupplement } from './elastic-combine.ts';
import { elasticQuery } from './elastic-query.ts';
import { elasticStore } from './elastic-store.ts';

export const elasticProcessors: ProcessorDefinition[] = [
  elasticQuery,
  elasticComplement,
  elasticSupplement,
  elasticStore,
];
