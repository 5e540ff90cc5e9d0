import { defineProcessor, setting } from '@millrace/sdk';
import { changeSource } from '@millrace/sdk/kit/changes/follow-changes';
import { z } from 'zod';
import { dialectOf } from './address.ts';
import { sqlAccess, sqlConnection, sqlUri, tableName } from './settings.ts';

const config = z
  .strictObject({
    uri: sqlUri().meta({
      ...sqlUri().meta(),
      description: 'postgres://user:password@host/database.',
      placeholder: undefined,
    }),
    table: tableName(),
    snapshot: setting(z.boolean().default(true), 'Begin with the rows that are there', 'They come first, as new.'),
    onTruncate: setting(
      z.enum(['stop', 'continue']).default('stop'),
      'When the table is truncated',
      'The log does not name the rows, so no removals can be emitted.',
      { advanced: true, labels: { stop: 'Stop', continue: 'Warn and go on' } },
    ),
    ...sqlAccess,
  })
  .refine(({ uri }) => (dialectOf(uri) ?? 'postgres') === 'postgres', {
    path: ['uri'],
    message: 'Only PostgreSQL can be followed. For MySQL and SQLite, use SqlQuery with onlyNewBy on a schedule.',
  });

export type WatchConfig = z.output<typeof config>;

export const sqlWatch = defineProcessor({
  type: 'SqlWatch',
  form: 'source',
  category: 'source',
  effects: 'reads',
  summary: 'Follows the changes to a PostgreSQL table.',
  description:
    'Emits the rows that are there, and then each change in the order of the commits, with the attribute `change` and ' +
    'no gap across a crash of either side. A changed key is a removal and a new row. The table needs a primary key, ' +
    'and the server `wal_level = logical`. It creates a publication and a replication slot, for which the server keeps ' +
    'its log while the flow is stopped: drop the slot when the flow is no longer needed.',
  icon: 'radio-tower',
  keywords: ['CDC', 'Debezium', 'logical replication', 'postgres', 'follow', 'tail', 'sync', 'mirror', 'database'],
  keySettings: ['table'],
  config,
  relationships: {
    new: 'Rows that were there at first, or were inserted.',
    updated: 'Rows that were changed, whole.',
    removed: 'The primary key of each row that was deleted.',
  },
  examples: [
    {
      title: 'Follow orders',
      config: { uri: 'postgres://millrace@db.example/shop', table: 'orders' },
      meanwhile: 'An order is inserted, and then deleted.',
      input: [],
      output: { new: [{ id: 1, status: 'placed' }], removed: [{ id: 1 }] },
    },
  ],
  ...changeSource,
  connection: sqlConnection({
    verify: async (database, table) => (await import('./watch/slot.ts')).checkFollowable(database, table),
  }),
  subscription: {
    kind: 'replication slot',
    describe: async (...asked) => (await import('./inspect.ts')).describeSlot(...asked),
    drop: async (...asked) => (await import('./inspect.ts')).dropOwnSlot(...asked),
  },
  async *read(settings, context) {
    yield* (await import('./watch/table-feed.ts')).followTable(settings, context);
  },
});
