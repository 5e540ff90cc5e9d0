import type { Converter } from './chain.ts';
import { ELASTIC } from './elastic.ts';
import { MONGODB } from './mongodb.ts';
import { SOURCES } from './sources.ts';
import { TAPS } from './taps.ts';
import { WORKFLOW } from './workflow.ts';

/** Every plugin that can be converted, by its name. */
export const PLUGINS: ReadonlyMap<string, Converter> = new Map(
  Object.entries({
    ...SOURCES,
    ...MONGODB,
    ...ELASTIC,
    ...WORKFLOW,
    ...TAPS,
  }),
);
