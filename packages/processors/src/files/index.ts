import type { ProcessorDefinition } from '../define.ts';
import { readFile } from './read-file.ts';
import { writeFile } from './write-file.ts';

export const filesProcessors: ProcessorDefinition[] = [readFile, writeFile];
