import { join } from './join.ts';
import { queryRecord } from './query-record.ts';
import { sort } from './sort.ts';

export const relationalProcessors = [join, sort, queryRecord];
