import { defineProcessor, fieldPath, setting } from '@millrace/sdk';
import { accessSettings, connectionSettings, storedPath } from '@millrace/sdk/kit/mongo/settings';
import { noKeyBesidePreset, presetSetting, rulesOf } from '@millrace/sdk/kit/units/rules';
import { z } from 'zod';
import { place } from './place.ts';

const config = z
  .strictObject({
    ...connectionSettings,
    id: setting(fieldPath().prefault('term'), 'Id', "The record's field with the id. A query has it as its term."),
    key: setting(storedPath().optional(), 'Key', 'The stored field with the id.', {
      widget: 'fieldPath',
      creates: true,
      placeholder: '_id',
    }),
    preset: presetSetting('Finds units by their id hash, and leaves out _id.'),
    ...accessSettings,
  })
  .superRefine(({ preset, key }, context) => noKeyBesidePreset({ preset, key: key && [key] }, context));

export const mongoFetch = defineProcessor({
  type: 'MongoFetch',
  form: 'step',
  category: 'lookup',
  effects: 'reads',
  icon: 'database',
  summary: 'Gets the document with the id that each record names.',
  description:
    'The document takes the place of the record, and keeps its attributes. An id that is text also finds the number ' +
    'or the ObjectId that it spells. Several documents with one id are merged, and the lowest `_id` wins.',
  keywords: ['get', 'by id', 'findOne', 'load', 'database', 'Sugarcube'],
  keySettings: ['collection', 'key', 'preset'],
  config,
  place,
  relationships: { success: 'The documents.', unmatched: 'Records whose id no document has.' },
  examples: [
    {
      title: 'Get the orders that queries name',
      collections: { orders: [{ _id: 7, status: 'shipped' }] },
      config: { collection: 'orders' },
      input: [
        { type: 'order', term: '7' },
        { type: 'order', term: '8' },
      ],
      output: { success: [{ _id: 7, status: 'shipped' }], unmatched: [{ type: 'order', term: '8' }] },
    },
  ],
  reads: ({ id }) => [id],
  async start(settings, context) {
    const { StoredRecords } = await import('./client/stored-records.ts');
    const stored = new StoredRecords(
      settings,
      rulesOf({ preset: settings.preset, key: [settings.key ?? ['_id']] }),
      context,
    );
    return {
      async onBatch(batch) {
        await stored.warnIfMissing();
        const found = await stored.find(batch.column(settings.id).map((id) => [id ?? null]));
        for (const [index, document] of found.entries()) {
          if (document) {
            batch.emitted.add(document, { parents: [batch.id(index)], heirOf: [batch, index] });
            batch.useUp(index);
          } else batch.route(index, 'unmatched');
        }
      },
      close: () => stored.close(),
    };
  },
});
