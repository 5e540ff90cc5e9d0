// The definitions here import the folders beside them on demand, since those load the MongoDB driver.
import type { ProcessorDefinition, ServiceDefinition } from '@millrace/sdk';
import { mongoComplement, mongoSupplement } from './mongo-combine.ts';
import { mongoFetch } from './mongo-fetch.ts';
import { mongoDbLookupService } from './mongo-lookup-service.ts';
import { mongoQuery } from './mongo-query.ts';
import { mongoStore } from './mongo-store.ts';
import { mongoWatch } from './mongo-watch.ts';

export const mongoProcessors: ProcessorDefinition[] = [
  mongoQuery,
  mongoStore,
  mongoWatch,
  mongoFetch,
  mongoComplement,
  mongoSupplement,
];
export const mongoServices: ServiceDefinition[] = [mongoDbLookupService];
