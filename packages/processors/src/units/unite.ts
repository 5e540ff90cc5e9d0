import { defineProcessor, fieldPath, setting } from '@millrace/sdk';
import { keyOrPreset, presetSetting } from '@millrace/sdk/kit/units/rules';
import { z } from 'zod';

export const unite = defineProcessor({
  type: 'Unite',
  category: 'transform',
  form: 'stateful',
  effects: 'none',
  icon: 'combine',
  summary: 'Merges the records that have the same key into one.',
  description:
    'Objects merge at every depth, and what only one record has is kept. Records wait on disk until the run ends, ' +
    'or their batch after Multiplex, and leave in the order in which their keys first came. A record with no key ' +
    'stays as it is. The keys `1`, `1.0` and `"1"` are equal, and `"01"` is another.',
  keywords: ['merge', 'combine', 'fold', 'consolidate', 'duplicates', 'Sugarcube'],
  keySettings: ['key', 'preset'],
  config: z
    .strictObject({
      key: setting(z.array(fieldPath()).default([]), 'Key', 'The fields that make two records one.'),
      preset: presetSetting("Knows units by their id hash, and merges them by Sugarcube's rules."),
      wins: setting(z.enum(['last', 'first']).default('last'), 'Where they differ', 'Whose value is kept.', {
        labels: { last: 'The last record wins', first: 'The first record wins' },
      }),
    })
    .superRefine(keyOrPreset),
  relationships: { success: 'A record for each key.' },
  counters: ['merged'],
  examples: [
    {
      title: 'One record for each page',
      config: { key: ['url'] },
      input: [
        { url: '/a', title: 'Old', tags: { seen: true } },
        { url: '/b' },
        { url: '/a', title: 'New', tags: { kept: true } },
      ],
      output: { success: [{ url: '/a', title: 'New', tags: { seen: true, kept: true } }, { url: '/b' }] },
    },
  ],
  rounds: 'ends',
  reads: ({ key }) => key,
  needsAllInput: true,
  usesOrigins: true,
  stateSettings: ['key', 'preset'],
  waitsForRunEnd: () => ({ setting: 'key', advice: 'Use Collect with a wait, or merge in the store.' }),
  start: async (config, context) => (await import('./uniting.ts')).startUniting(config, context),
});
