import type { ConnectionConfig } from '@millrace/sdk/kit/mongo/settings';

/** One server has many names, so the server is left out: a lookup had better wait in vain than read too early. */
export function place<Config extends ConnectionConfig>({ uri = '', database, collection }: Config): string {
  return `mongodb:${database ?? /\/\/[^/]+\/([^?]+)/.exec(uri)?.[1] ?? 'millrace'}.${collection}`;
}
