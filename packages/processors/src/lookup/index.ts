import type { ProcessorDefinition, ServiceDefinition } from '@millrace/sdk';
import { fileLookupService } from './file-lookup-service.ts';
import { lookupAttribute } from './lookup-attribute.ts';
import { lookupRecord } from './lookup-record.ts';
import { simpleKeyValueLookupService } from './simple-key-value.ts';

export const lookupProcessors: ProcessorDefinition[] = [lookupRecord, lookupAttribute];
export const lookupServices: ServiceDefinition[] = [fileLookupService, simpleKeyValueLookupService];
