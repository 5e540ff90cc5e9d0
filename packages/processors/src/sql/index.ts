import { sqlExecute } from './sql-execute.ts';
import { sqlQuery } from './sql-query.ts';
import { sqlWatch } from './sql-watch.ts';

export const sqlProcessors = [sqlQuery, sqlExecute, sqlWatch];
