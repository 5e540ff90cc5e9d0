import type { ProcessorDefinition, ServiceDefinition } from '../define.ts';

export const mongoProcessors: ProcessorDefinition[] = [];
export const mongoServices: ServiceDefinition[] = [];
