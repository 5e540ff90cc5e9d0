import type { ProcessorDefinition, ServiceDefinition } from '../define.ts';

export const lookupProcessors: ProcessorDefinition[] = [];
export const lookupServices: ServiceDefinition[] = [];
