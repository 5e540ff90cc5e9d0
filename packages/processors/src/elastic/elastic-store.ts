import { formatPath, stringify } from '@millrace/records';
import { defineProcessor, fieldPath, filePath, jsonObject, setting } from '@millrace/sdk';
import { modeSetting, onRemovedSetting } from '@millrace/sdk/kit/store/store-settings';
import { noKeyBesidePreset, presetSetting, rulesOf } from '@millrace/sdk/kit/units/rules';
import { z } from 'zod';
import { toDocument } from './documents.ts';
import { entriesOf, recordKeys } from './entries.ts';
import { accessSettings, indexSetting, urlSetting } from './settings.ts';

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
    mode: modeSetting,
    preset: presetSetting("Keeps units by their id hash in an index like Sugarcube's, and merges them by its rules."),
    onRemoved: onRemovedSetting,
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
  keySettings: ['index', 'key', 'preset'],
  config,
  relationships: {
    success: 'Records that are stored.',
    failure: 'Records with no usable key, and those that the server refuses.',
  },
  counters: ['inserted', 'updated', 'unchanged'],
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
  canStartOver: (settings) => rulesOf(settings).key.length > 0,
  reads: ({ key }) => key,

  start: async (settings, context) => new (await import('./store-writer.ts')).StoreWriter(settings, context),

  preview(batch, settings) {
    const { key } = rulesOf(settings);
    const lines = entriesOf(batch, settings)
      .flatMap(({ id, items }) => items.map((item) => ({ id, ...item })))
      .sort((a, b) => a.index - b.index)
      .map(({ id, record }) => (record ? stringify(toDocument(record, settings)) : `Delete the document ${id}`));
    const how = key.length > 0 ? `${settings.mode} by ${key.map(formatPath).join(', ')}` : 'no key';
    return { target: `${settings.index} (${how})`, text: lines.map((line) => `${line}\n`).join('') };
  },
});
