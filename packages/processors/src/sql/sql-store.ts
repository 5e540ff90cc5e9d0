import { formatPath } from '@millrace/records';
import { defineProcessor, fieldPath, setting } from '@millrace/sdk';
import { KeyedStore } from '@millrace/sdk/kit/store/keyed-store';
import { storeDeclarations, storeSettings } from '@millrace/sdk/kit/store/store-settings';
import { z } from 'zod';
import { openDatabase } from './database.ts';
import { place } from './place.ts';
import { isSqlite, sqlAccess, sqlConnection, sqlUri, tableName } from './settings.ts';

const config = z
  .strictObject({
    uri: sqlUri(),
    table: tableName(),
    key: setting(
      z
        .array(fieldPath())
        .refine((paths) => paths.every(({ length }) => length === 1), 'A key is a column, so give a top-level field.')
        .refine(
          (paths) => new Set(paths.map(([name]) => name.toLowerCase())).size === paths.length,
          'Name each field once.',
        )
        .default([]),
      'Key',
      'The fields that identify a row. With none, every record is added as new.',
      { placeholder: 'Add every record', suggests: 'columns' },
    ),
    ...storeSettings,
    mode: setting(
      storeSettings.mode,
      'If the key is stored',
      "Merge sets the record's columns and keeps the others, and a deep merge does so inside JSON too. Replace also clears the other columns that have no default. With insert, a record that differs from its row fails.",
      {
        labels: {
          merge: 'Merge into the row',
          deep: 'Merge inside JSON too',
          replace: 'Replace the row',
          insert: 'Insert only',
        },
      },
    ),
    addColumns: setting(
      z.boolean().default(false),
      'Add columns',
      'Adds a column for each new field. Otherwise its record fails.',
    ),
    ignoreOtherFields: setting(
      z.boolean().default(false),
      'Ignore other fields',
      'Leaves out the fields that have no column, and stores the rest of the record.',
      { advanced: true },
    ),
    ignoreUnderscores: setting(
      z.boolean().default(false),
      'Ignore underscores',
      'A field such as orderId also finds the column order_id.',
      { advanced: true },
    ),
    ...sqlAccess,
  })
  .refine(({ key, mirror, onRemoved }) => key.length > 0 || !(mirror || onRemoved === 'delete'), {
    path: ['key'],
    message: 'Rows are deleted by their key. Name the fields that identify a row.',
  });

export type StoreConfig = z.output<typeof config>;

export const sqlStore = defineProcessor({
  type: 'SqlStore',
  form: 'sink',
  category: 'store',
  effects: 'writes',
  icon: 'database',
  summary: 'Inserts, updates or deletes rows in PostgreSQL, MySQL or SQLite.',
  description:
    'Inserts new records, updates changed ones and skips the rest. Records with the same key land in their order, and ' +
    'a batch that is repeated after a crash adds nothing twice, also with no key. A missing table is created from the ' +
    'first records. Nothing is cut or rounded to fit, and a record that the server refuses fails alone.',
  keywords: [
    'PutDatabaseRecord',
    'PutSQL',
    'PostgreSQL',
    'MySQL',
    'MariaDB',
    'SQLite',
    'upsert',
    'sync',
    'mirror',
    'table',
  ],
  keySettings: ['table', 'key', 'mirror'],
  config,
  relationships: {
    success: 'Records that are stored.',
    failure: 'Records with no usable key, with a field that has no column, or that the table refuses.',
  },
  ...storeDeclarations<StoreConfig>(({ table }) => table),
  place,
  connection: sqlConnection({ creates: true }),
  examples: [
    {
      title: 'Keep one row for each order',
      config: { uri: 'sqlite:shop.db', table: 'orders', key: ['id'] },
      input: [{ id: 1, status: 'placed' }, { status: 'lost' }],
      output: { success: [{ id: 1, status: 'placed' }], failure: [{ status: 'lost' }] },
    },
  ],
  isLocal: (settings) => isSqlite(settings),
  // Mirroring keeps state, which batches that overlap cannot.
  concurrency: ({ mirror }) => (mirror ? 1 : 3),
  stateSettings: ['uri', 'table'],

  async start(settings, context) {
    const { SqlTable } = await import('./store/sql-table.ts');
    return new KeyedStore(settings, context, new SqlTable(await openDatabase(settings, context), settings, context));
  },

  async preview(batch, settings) {
    const { table, mode, key } = settings;
    const how = key.length > 0 ? `${mode} by ${key.map(formatPath).join(', ')}` : 'no key';
    return {
      target: `${table} (${how})`,
      text: await (await import('./store/preview.ts')).statementsFor(batch, settings),
    };
  },
});
