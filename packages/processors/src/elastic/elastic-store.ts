import { formatPath, stringify } from '@millrace/records';
import { defineProcessor, fieldPath, filePath, jsonObject, setting } from '@millrace/sdk';
import { prepared } from '@millrace/sdk/kit/store/keyed-store';
import { storeDeclarations, storeSettings } from '@millrace/sdk/kit/store/store-settings';
import { tableStore } from '@millrace/sdk/kit/store/table-store';
import { noKeyBesidePreset, presetSetting, rulesOf } from '@millrace/sdk/kit/units/rules';
import { z } from 'zod';
import { toDocument } from './documents.ts';
import { idOf, keyOf, recordKeys, without } from './records.ts';
import { accessSettings, indexSetting, place, urlSetting } from './settings.ts';

const config = z
  .strictObject({
    url: urlSetting,
    index: indexSetting,
    key: setting(
      z.array(fieldPath()).default([]),
      'Key',
      "The fields that make the document's id. With none, a record is known by its own _id, or else is added as new.",
      { placeholder: 'Add every record' },
    ),
    ...storeSettings,
    preset: presetSetting("Keeps units by their id hash in an index like Sugarcube's, and merges them by its rules."),
    omit: setting(z.array(fieldPath()).default([]), 'Leave out', 'Fields that are not stored. The records keep them.', {
      advanced: true,
    }),
    mappings: setting(
      jsonObject().optional(),
      'Mappings',
      'For an index that has to be created, such as {"properties": {"sku": {"type": "keyword"}}}.',
      { widget: 'json', placeholder: 'The server chooses', advanced: true },
    ),
    mappingsFile: setting(filePath().optional(), 'Mappings file', 'A JSON file with the mappings.', {
      widget: 'filePath',
      advanced: true,
    }),
    ...accessSettings,
  })
  .superRefine(noKeyBesidePreset);

export type StoreConfig = z.output<typeof config>;

export const elasticStore = defineProcessor({
  type: 'ElasticStore',
  form: 'sink',
  category: 'store',
  effects: 'writes',
  icon: 'database-zap',
  summary: 'Indexes, updates or deletes records in Elasticsearch or OpenSearch.',
  description:
    'Indexes new records, updates changed ones and skips the rest, in bulk. Records with the same key land in their ' +
    "order, a batch that is repeated after a crash adds nothing twice, and another program's change is never undone. " +
    "Dates and ObjectIds are stored as text, and a record's `_id` is no part of its document. No number is rounded, " +
    'and a record that the server refuses fails alone. What was stored can be searched when the run has ended.',
  keywords: [
    'OpenSearch',
    'Elasticsearch',
    'PutElasticsearchRecord',
    'bulk',
    'index',
    'upsert',
    'delete',
    'elastic_export',
  ],
  keySettings: ['index', 'key', 'preset', 'mirror'],
  config,
  relationships: {
    success: 'Records that are stored.',
    failure: 'Records with no usable key, and those that the server refuses.',
  },
  ...storeDeclarations<StoreConfig>(place),
  examples: [
    {
      title: 'Keep one document for each tea',
      indexes: { teas: { 'A-1': { sku: 'A-1', stock: 2 } } },
      config: { url: 'http://localhost:9200', index: 'teas', key: ['sku'] },
      input: [{ sku: 'A-1', stock: 7 }, { sku: 'B-2', stock: 'none' }, { stock: 1 }],
      output: { success: [{ sku: 'A-1', stock: 7 }], failure: [{ sku: 'B-2', stock: 'none' }, { stock: 1 }] },
    },
  ],
  stateSettings: ['url', 'index'],
  keysOf: recordKeys,

  start: async (settings, context) =>
    tableStore(settings, context, new (await import('./index-table.ts')).IndexTable(settings, context)),

  preview(batch, settings) {
    const { key } = rulesOf(settings);
    const { removals, keyOf: keyAt } = prepared(batch, settings, {
      keyOf: () => (index) => keyOf(settings, batch, index),
      idOf,
    });
    let text = '';
    batch.each((index) => {
      const document = toDocument(settings.omit.reduce(without, batch.record(index)), settings);
      text += `${removals.has(index) ? `Delete the document ${idOf(keyAt(index))}` : stringify(document)}\n`;
    });
    const how = key.length > 0 ? `${settings.mode} by ${key.map(formatPath).join(', ')}` : 'no key';
    return { target: `${settings.index} (${how})`, text };
  },
});
