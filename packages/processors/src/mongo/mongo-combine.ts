import { defineProcessor, type Example, type ProcessorDefinition, setting } from '@millrace/sdk';
import { accessSettings, connectionSettings, storedPath } from '@millrace/sdk/kit/mongo/settings';
import { COMBINE_COUNTERS, type Combination, combineWithStored } from '@millrace/sdk/kit/units/combine';
import { keyOrPreset, presetSetting, rulesOf, withoutInternal } from '@millrace/sdk/kit/units/rules';
import { z } from 'zod';
import { place } from './place.ts';

const config = z
  .strictObject({
    ...connectionSettings,
    key: setting(z.array(storedPath()).default([]), 'Key', 'The fields that a record and its document have in common.'),
    preset: presetSetting("Finds units by their id hash, and merges them by Sugarcube's rules."),
    ...accessSettings,
  })
  .superRefine(keyOrPreset);

function example(title: string, merged: string): Example {
  return {
    title,
    collections: { pages: [{ url: '/a', title: 'Corrected', note: 'Checked' }] },
    config: { collection: 'pages', key: ['url'] },
    input: [{ url: '/a', title: 'Fetched', words: 90 }, { url: '/b' }],
    output: { success: [{ url: '/a', title: merged, words: 90, note: 'Checked' }, { url: '/b' }] },
  };
}

function combining(combination: Combination, type: string, winner: string, shown: Example): ProcessorDefinition {
  return defineProcessor({
    type,
    form: 'step',
    category: 'lookup',
    effects: 'reads',
    icon: 'database',
    summary: `Merges each record with its stored document, and ${winner} wins.`,
    description:
      'Objects merge at every depth, and what only one of the two has is kept. A record with no document, or no ' +
      'key, passes unchanged. Several documents with one key are merged first, and the lowest `_id` wins. ' +
      'The stored `_id` is left out, and nothing is written.',
    keywords: [combination, 'merge', 'annotations', 'existing', 'database', 'Sugarcube'],
    keySettings: ['collection', 'key', 'preset'],
    config,
    place,
    relationships: { success: 'Every record, merged if it is stored.' },
    counters: COMBINE_COUNTERS,
    examples: [shown],
    reads: ({ key }) => key,
    async start(settings, context) {
      const rules = rulesOf(settings);
      const stored = new (await import('./client/stored-records.ts')).StoredRecords(settings, rules, context);
      const find = async (keys: Parameters<typeof stored.find>[0]) =>
        (await stored.find(keys)).map((document) => document && withoutInternal(document, { internal: ['_id'] }));
      return {
        onBatch: (batch, count) => combineWithStored(batch, count, { combination, rules, find }),
        close: () => stored.close(),
      };
    },
  });
}

export const mongoComplement = combining(
  'complement',
  'MongoComplement',
  'the database',
  example('Keep corrections that were made in the database', 'Corrected'),
);

export const mongoSupplement = combining(
  'supplement',
  'MongoSupplement',
  'the record',
  example('Add stored notes to fresh records', 'Fetched'),
);
