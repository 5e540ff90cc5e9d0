import type { ProcessorDefinition } from '@millrace/sdk';
import { flatten } from './flatten.ts';
import { generateRecords } from './generate-records.ts';
import { log } from './log.ts';
import { merge } from './merge.ts';
import { omit } from './omit.ts';
import { pick } from './pick.ts';
import { slice } from './slice.ts';
import { split } from './split.ts';
import { updateAttribute } from './update-attribute.ts';
import { updateRecord } from './update-record.ts';

export const transformProcessors: ProcessorDefinition[] = [
  generateRecords,
  updateRecord,
  updateAttribute,
  merge,
  omit,
  pick,
  split,
  flatten,
  slice,
  log,
];
