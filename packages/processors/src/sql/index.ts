import { sqlExecute } from './sql-execute.ts';
import { sqlLookupService } from './sql-lookup-service.ts';
import { sqlQuery } from './sql-query.ts';
import { sqlStore } from './sql-store.ts';
import { sqlWatch } from './sql-watch.ts';

export const sqlProcessors = [sqlQuery, sqlStore, sqlExecute, sqlWatch];
export const sqlServices = [sqlLookupService];
