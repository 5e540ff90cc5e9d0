import { defineService, filePath, setting } from '@millrace/sdk';
import { readSettings } from '@millrace/sdk/kit/files/read/read-settings';
import { LOOKUP, type LookupService } from '@millrace/sdk/kit/lookup/lookup-service';
import { z } from 'zod';

const config = z.strictObject({
  path: setting(filePath(), 'Path', 'The file with the table, in any format that ReadFile reads.'),
  keyField: setting(z.string().min(1).optional(), 'Key field', 'The column or field that keys are looked up in.', {
    placeholder: "The lookup's stored fields",
  }),
  valueField: setting(z.string().min(1).optional(), 'Value field', 'The column or field that a match gives.', {
    placeholder: 'The whole record',
  }),
  ...readSettings,
});

export type FileLookupConfig = z.output<typeof config>;

export const fileLookupService = defineService({
  type: 'FileLookupService',
  provides: LOOKUP,
  reaches: 'files',
  summary: 'Looks keys up in a file, and follows its changes.',
  description:
    'The table is held in memory. A key matches its own type first, then the number that its text spells exactly, ' +
    'so `7` finds the CSV cell `7`, but not `07`. Of several matches the first is used. A changed file is read ' +
    'again once it has been left alone for half a second; until then, and while it is missing, empty or malformed, ' +
    'the last good table answers.',
  icon: 'file-search',
  keySettings: ['path', 'valueField'],
  config,
  place: ({ path }, context) => context.resolvePath(path),
  start: async (settings, context): Promise<LookupService> =>
    (await import('./file-table.ts')).FileTable.open(settings, context),
  async check(settings, context) {
    try {
      const table = await (await import('./file-table.ts')).FileTable.open(settings, context);
      return [{ name: 'Read', ok: true, message: `Records: ${table.size}.` }];
    } catch (error) {
      return [{ name: 'Read', ok: false, message: (error as Error).message }];
    }
  },
});
