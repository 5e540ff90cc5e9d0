import { formatPath } from '@millrace/records';
import { defineProcessor, setting } from '@millrace/sdk';
import { accessSettings, connectionSettings, storedPath } from '@millrace/sdk/kit/mongo/settings';
import { prepared } from '@millrace/sdk/kit/store/keyed-store';
import { storeDeclarations, storeSettings } from '@millrace/sdk/kit/store/store-settings';
import { noKeyBesidePreset, presetSetting, rulesOf } from '@millrace/sdk/kit/units/rules';
import { applyTypes, conversionSettings, typedPaths, typesSetting } from '@millrace/sdk/kit/values/field-types';
import { z } from 'zod';
import { place } from './place.ts';
import { recordKeys } from './store/record-keys.ts';

const config = z
  .strictObject({
    ...connectionSettings,
    key: setting(
      z
        .array(storedPath())
        .refine((paths) => new Set(paths.map(formatPath)).size === paths.length, 'Name each field once.')
        .default([]),
      'Key',
      'The fields that identify a document. With none, a record is known by its own _id, or else is added as new.',
      { placeholder: 'Add every record' },
    ),
    ...storeSettings,
    preset: presetSetting("Keeps units by their id hash, which it indexes, and merges them by Sugarcube's rules."),
    types: typesSetting('Stores fields as these types, such as text as a date or an ObjectId.'),
    ...accessSettings,
    ...conversionSettings(),
  })
  .superRefine(noKeyBesidePreset);

export type StoreConfig = z.output<typeof config>;

export const mongoStore = defineProcessor({
  type: 'MongoStore',
  form: 'sink',
  category: 'store',
  effects: 'writes',
  summary: 'Inserts, updates or deletes records in a MongoDB collection.',
  description:
    'Inserts new records, updates changed ones and skips the rest. Records with the same key land in their order, ' +
    'and a batch that is repeated after a crash adds nothing twice. A new or empty collection gets a unique index on the key. ' +
    'The keys `1`, `1.0` and `"1"` are equal, and a stored key keeps its spelling. A stored `_id` never changes. ' +
    'With no key, a run that starts over deletes what the unfinished one had added. ' +
    'No number is rounded, and a record that the server refuses fails alone. ' +
    'With the preset it also counts `matched` (known units) and `stored` (new ones).',
  icon: 'database',
  keywords: ['PutMongo', 'PutMongoRecord', 'upsert', 'delete', 'sync', 'mirror', 'insert', 'save', 'write', 'database'],
  keySettings: ['collection', 'key', 'preset', 'mirror'],
  config,
  relationships: {
    success: 'Records that are stored.',
    failure: 'Records with no usable key, and those that MongoDB refuses or cannot hold.',
  },
  ...storeDeclarations<StoreConfig>(place),
  examples: [
    {
      title: 'Keep one document for each order',
      collections: { orders: [{ id: 1, status: 'placed' }] },
      config: { collection: 'orders', key: ['id'] },
      input: [{ id: 1, status: 'shipped' }, { id: 2, status: 'placed' }, { status: 'lost' }],
      output: {
        success: [
          { id: 1, status: 'shipped' },
          { id: 2, status: 'placed' },
        ],
        failure: [{ status: 'lost' }],
      },
    },
  ],
  // Mirroring keeps state, which batches that overlap cannot.
  concurrency: ({ mirror }) => (mirror ? 1 : 32),
  stateSettings: ['uri', 'database', 'collection'],
  keysOf: recordKeys,
  canStartOver: () => true,
  reads: ({ key, types }, records) => [...key, ...typedPaths(records, types)],

  start: async (settings, context) => (await import('./store/collection.ts')).startStore(settings, context),

  async preview(batch, settings) {
    const { database, collection, mode, types } = settings;
    const { key } = rulesOf(settings);
    applyTypes(batch, types, settings);
    const { Incoming, keying } = await import('./store/incoming.ts');
    const { removals, keyOf } = prepared(batch, settings, keying(key));
    const incoming = new Incoming(batch, key);
    let text = '';
    batch.each((index) => {
      // It throws for a record that MongoDB cannot hold.
      incoming.insertion({ key: keyOf(index), indexes: [index] });
      text += `${removals.has(index) ? 'Delete the document of ' : ''}${batch.text(index)}\n`;
    });
    const how = key.length > 0 ? `${mode} by ${key.map(formatPath).join(', ')}` : 'no key';
    return {
      target: `${database ? `${database}.` : ''}${collection} (${how})`,
      text,
    };
  },
});
