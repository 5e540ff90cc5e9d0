// The definitions here import the folders beside them on demand, since those load the HTTP libraries.
import type { ProcessorDefinition } from '@millrace/sdk';
import { httpFetch } from './http-fetch.ts';
import { httpListen } from './http-listen.ts';
import { httpRespond } from './http-respond.ts';

export const httpProcessors: ProcessorDefinition[] = [httpFetch, httpListen, httpRespond];
