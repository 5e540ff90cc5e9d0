import { defineService, setting } from '@millrace/sdk';
import { cachedLookup, cacheForSetting, lookupValueFieldSetting } from '@millrace/sdk/kit/lookup/cached-lookup';
import { LOOKUP } from '@millrace/sdk/kit/lookup/lookup-service';
import { z } from 'zod';
import { place } from './place.ts';
import { sqlAccess, sqlConnection, sqlUri, tableName } from './settings.ts';

const config = z.strictObject({
  uri: sqlUri(),
  table: tableName(),
  lookupValueField: setting(
    lookupValueFieldSetting,
    'Lookup Value Field',
    'The column of the matching row that becomes the result. Leave it empty for the whole row.',
    { placeholder: 'The whole row', suggests: 'columns' },
  ),
  columns: setting(
    z.array(z.string()).min(1).optional(),
    'Columns',
    'With no Lookup Value Field, the result has only these.',
    {
      placeholder: 'All',
      suggests: 'columns',
      advanced: true,
    },
  ),
  cacheFor: cacheForSetting,
  ...sqlAccess,
});

export type LookupConfig = z.output<typeof config>;

export const sqlLookupService = defineService({
  type: 'SqlLookupService',
  provides: LOOKUP,
  summary: 'Looks keys up in a table of PostgreSQL, MySQL or SQLite.',
  description:
    'Asks for all the keys of a batch together, on a read-only connection. `"7"` finds `7`, but `"07"` does not, and ' +
    "the column's collation applies. Of several matches, the one with the lowest primary key is used. " +
    'A cached answer is dropped after **Cache for**, and at once when a SqlStore of this engine writes to the table.',
  icon: 'database',
  keySettings: ['table', 'lookupValueField'],
  config,
  place,
  start: async (settings, context) =>
    cachedLookup(settings, context, await (await import('./lookup/sql-lookup.ts')).lookupTable(settings, context)),
  connection: sqlConnection(
    {
      verify: async (_, table, { lookupValueField }: Partial<LookupConfig>) =>
        lookupValueField && (await import('./keys/columns.ts')).neededColumn(table, lookupValueField[0]),
    },
    { lookupValueField: lookupValueFieldSetting },
  ),
});
