import type { ProcessorDefinition } from '../define.ts';

export const transformProcessors: ProcessorDefinition[] = [];
