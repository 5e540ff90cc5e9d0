// The definitions here import the folders beside them on demand, since those load the MongoDB driver.
import type { ProcessorDefinition, ServiceDefinition } from '../define.ts';
import { mongoDbLookupService } from './mongo-lookup-service.ts';
import { mongoQuery } from './mongo-query.ts';
import { mongoStore } from './mongo-store.ts';
import { mongoWatch } from './mongo-watch.ts';

export const mongoProcessors: ProcessorDefinition[] = [mongoQuery, mongoStore, mongoWatch];
export const mongoServices: ServiceDefinition[] = [mongoDbLookupService];
