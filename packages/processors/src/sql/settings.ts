import { type ConnectionDefinition, defineConnection, setting } from '@millrace/sdk';
import { accessSettings } from '@millrace/sdk/kit/mongo/settings';
import { z } from 'zod';
import { type ConnectionConfig, dialectOf, uriProblem } from './address.ts';
import { parseTableName } from './dialect.ts';
import type { TableUse } from './inspect.ts';

export function sqlUri() {
  const uri = z
    .string()
    .trim()
    .superRefine((text, context) => {
      const problem = uriProblem(text);
      if (problem) context.addIssue(problem);
    });
  const help = 'postgres://user:password@host/database, mysql://user:password@host/database or sqlite:FILE.';
  return setting(uri, 'URI', help, { widget: 'uri', placeholder: 'sqlite:shop.db' });
}

export function tableName() {
  return setting(
    z.string().refine(parseTableName, 'Give table or schema.table. Put a name that has a dot in double quotes.'),
    'Table',
    'The name of the table, or schema.table.',
    { suggests: 'tables' },
  );
}

/** `user`, `password` and `tls`. */
export const sqlAccess = accessSettings;

/** For a definition's `isLocal`: a SQLite file is on one machine only. */
export const isSqlite = <Config extends ConnectionConfig>({ uri }: Config): boolean => dialectOf(uri) === 'sqlite';

/** For a definition's `connection`. `verified` are the further settings that `use.verify` looks at. */
export function sqlConnection(use: TableUse = {}, verified: z.ZodRawShape = {}): ConnectionDefinition {
  return defineConnection({
    config: z.object({ uri: sqlUri(), table: tableName().optional(), ...sqlAccess, ...verified }),
    check: async (settings, context) => (await import('./inspect.ts')).checkDatabase(settings, context, use),
    tables: async (...asked) => (await import('./inspect.ts')).listTables(...asked),
  });
}
