import type { ProcessorDefinition } from '@millrace/sdk';
import { extractText } from './extract-text.ts';
import { extractXml } from './extract-xml.ts';

export const extractProcessors: ProcessorDefinition[] = [extractText, extractXml];
