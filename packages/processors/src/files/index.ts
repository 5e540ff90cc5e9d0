import type { ProcessorDefinition } from '../define.ts';

export const filesProcessors: ProcessorDefinition[] = [];
