import type { ProcessorDefinition } from '@millrace/sdk';
import { identify } from './identify.ts';
import { unite } from './unite.ts';
import { webUnit } from './web-unit.ts';

export const unitProcessors: ProcessorDefinition[] = [identify, unite, webUnit];
