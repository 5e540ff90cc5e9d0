import { setting } from '@millrace/sdk';
import { accessSettings, connectionSettings } from '@millrace/sdk/kit/mongo/settings';
import { z } from 'zod';

export function pageSizeSetting() {
  return setting(z.int().min(1).max(10_000).default(100), 'Page size', 'The most members in a page.');
}

const collection = (name: string, title: string, holds: string) =>
  setting(connectionSettings.collection.default(name), title, `The collection for ${holds}.`, { advanced: true });

/** Where and how streams are stored. */
export const storeSettings = {
  uri: setting(
    connectionSettings.uri,
    'URI',
    'The server, such as mongodb://host:27017. Left out, it is DB_CONN_STRING, else MILLRACE_MONGO_URI, else the local MongoDB.',
  ),
  database: setting(connectionSettings.database, 'Database', 'The database that holds the three collections.', {
    placeholder: 'The one in the URI, else ldes',
  }),
  timestampFragmentation: setting(
    z.boolean().default(true),
    'Page by time',
    "If the stream's dataset has an ldes:timestampPath, pages are linked by the times that they cover.",
  ),
  pageSize: pageSizeSetting(),
  metaCollection: collection('meta', 'Meta collection', "each stream's metadata"),
  dataCollection: collection('data', 'Data collection', 'the members'),
  indexCollection: collection('index', 'Index collection', 'the buckets and their relations'),
  ...accessSettings,
};

export type StoreConfig = z.output<z.ZodObject<typeof storeSettings>>;

export function checkCollections(config: StoreConfig, context: z.RefinementCtx): void {
  const names = ['metaCollection', 'dataCollection', 'indexCollection'] as const;
  const shared = names.find((name, at) => names.slice(0, at).some((other) => config[other] === config[name]));
  if (shared) context.addIssue({ code: 'custom', path: [shared], message: 'Give each collection a name of its own.' });
}
