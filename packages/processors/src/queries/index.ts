import type { ProcessorDefinition } from '@millrace/sdk';
import { fileQuery } from './file-query.ts';
import { holdQueries } from './hold-queries.ts';
import { mergeQuery } from './merge-query.ts';
import { multiplex } from './multiplex.ts';
import { multiplexEnd } from './multiplex-end.ts';
import { queries } from './queries.ts';

export const queryProcessors: ProcessorDefinition[] = [
  queries,
  fileQuery,
  mergeQuery,
  multiplex,
  multiplexEnd,
  holdQueries,
];
