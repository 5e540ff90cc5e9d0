import { type FieldPath, PathError, parsePath } from '@millrace/records';
import { byFieldName, defineProcessor, fieldPath, setting } from '@millrace/sdk';
import { z } from 'zod';

const keyPairs = byFieldName(fieldPath().meta({ widget: 'fieldPath', input: 'right' })).transform(
  (pairs, context): Record<'left' | 'right', FieldPath[]> => {
    const names = Object.keys(pairs);
    if (names.length === 0) context.addIssue('Give at least one field, such as {"customerId": "id"}.');
    try {
      return { left: names.map((name) => parsePath(name)), right: Object.values(pairs) };
    } catch (error) {
      if (!(error instanceof PathError)) throw error;
      context.addIssue(`${error.message}.`);
      return z.NEVER;
    }
  },
);

const config = z.strictObject({
  on: setting(
    keyPairs,
    'Join on',
    'For each field of the left record, the field of the right one that must match it.',
    {
      keyTitle: 'Left field',
      input: 'left',
    },
  ),
  resultPath: setting(fieldPath().prefault('right'), 'Put the right record in', 'A field of the left record.', {
    creates: true,
    input: 'left',
  }),
  several: setting(z.enum(['each', 'list']).default('each'), 'With several matches', 'What a left record gives.', {
    labels: { each: 'A record for each pair', list: 'One record, with a list' },
  }),
});

export type JoinConfig = z.output<typeof config>;

export const join = defineProcessor({
  type: 'Join',
  category: 'lookup',
  form: 'stateful',
  effects: 'none',
  icon: 'merge',
  summary: 'Combines the records of two inputs that have the same key.',
  description:
    'Connections name the input that they feed, `left` or `right`. Keys match as in a lookup: `1`, `1.0` and `"1"` ' +
    'are equal, and `"01"` is another. A key with an absent, null or empty part matches nothing. Records leave in ' +
    "the left input's order, with its attributes, and no value is changed. Connect `matched` and `leftOnly` to the " +
    'same step to keep every left record. It waits for the end of the run and for the failures before it. It is ' +
    'quickest with the smaller input on the right; what does not fit in memory goes to the data folder.',
  keywords: ['merge', 'combine', 'match', 'enrich', 'vlookup', 'inner', 'outer', 'JoinEnrichment'],
  keySettings: ['on'],
  config,
  inputs: ['left', 'right'],
  relationships: {
    matched: 'Left records, with the right record in them.',
    leftOnly: 'Left records that match nothing, unchanged.',
    rightOnly: 'Right records that match nothing, unchanged.',
  },
  examples: [
    {
      title: 'Give each order its customer',
      config: { on: { customerId: 'id' }, resultPath: 'customer' },
      input: [],
      inputs: {
        left: [
          { order: 1, customerId: 7 },
          { order: 2, customerId: 9 },
        ],
        right: [
          { id: 7, city: 'Cork' },
          { id: 8, city: 'Graz' },
        ],
      },
      output: {
        matched: [{ order: 1, customerId: 7, customer: { id: 7, city: 'Cork' } }],
        leftOnly: [{ order: 2, customerId: 9 }],
        rightOnly: [{ id: 8, city: 'Graz' }],
      },
    },
  ],
  isLocal: () => true,
  needsAllInput: true,
  usesOrigins: true,
  rounds: 'ends',
  waitsForRunEnd: () => ({ setting: 'on', advice: 'Use LookupRecord, or sources that end, with a schedule.' }),
  start: async (settings, context) => (await import('./joining.ts')).startJoining(settings, context),
});
