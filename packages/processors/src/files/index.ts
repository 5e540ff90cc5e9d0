import type { ProcessorDefinition } from '@millrace/sdk';
import { readFile } from './read-file.ts';
import { writeFile } from './write-file.ts';

export const filesProcessors: ProcessorDefinition[] = [readFile, writeFile];
