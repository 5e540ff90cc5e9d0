import type { Context } from '@millrace/sdk';
import { dialectOf } from './address.ts';

/** Equal for one table. A server has many names, and a table may be named with its schema, so both are left out. */
export function place<Config extends { uri: string; table: string }>(
  { uri, table }: Config,
  context: Pick<Context, 'resolvePath'>,
): string {
  const database =
    dialectOf(uri) === 'sqlite' ? context.resolvePath(uri.replace(/^sqlite:(\/\/)?/i, '')) : new URL(uri).pathname;
  return `sql:${database}:${table.replace(/^.*\./, '').toLowerCase()}`;
}
