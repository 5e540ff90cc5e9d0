import { isObject, quote, RecordError, stringify, toValue, type Value } from '@millrace/records';
import { checkDepth } from '@millrace/records/batch';
import { defineProcessor, jsonObject, jsonValue, setting } from '@millrace/sdk';
import { z } from 'zod';
import { Chain } from './chain.ts';
import { SpecError } from './spec.ts';

const chain = jsonValue().transform((spec, context) => {
  try {
    return new Chain(spec);
  } catch (error) {
    if (!(error instanceof SpecError)) throw error;
    context.addIssue(error.message);
    return z.NEVER;
  }
});

function recordsIn(result: Value): string[] {
  const items = (Array.isArray(result) ? result : [result]).filter((item) => item !== null);
  return items.map((item) => {
    if (!isObject(item))
      throw new RecordError(
        'not_an_object',
        `The spec gives ${quote(item)}, and a record is an object. Give it a name.`,
      );
    const text = stringify(item);
    checkDepth(text);
    return text;
  });
}

export const jolt = defineProcessor({
  type: 'Jolt',
  category: 'transform',
  form: 'step',
  effects: 'none',
  icon: 'shuffle',
  summary: 'Reshapes records by a Jolt spec.',
  description:
    'The operations are `shift`, `default`, `remove`, `cardinality`, `sort`, `modify-overwrite`, `modify-default` and ' +
    '`modify-define`. A result that is a list gives a record for each item. Numbers keep every digit. A value or an ' +
    'output path of the spec may have `${...}` in it, which is filled in as text.',
  keywords: ['reshape', 'restructure', 'mapping', 'shift', 'json', 'JoltTransformJSON', 'JoltTransformRecord'],
  keySettings: ['spec'],
  config: z.strictObject({
    spec: setting(chain, 'Spec', 'A list of operations, such as [{"operation": "shift", "spec": {"old": "new"}}].'),
    asList: setting(
      z.boolean().default(false),
      'Give each record as a list',
      'For a spec that was written for a list of records: it gets a list of one.',
      { advanced: true },
    ),
    context: setting(jsonObject().optional(), 'Context', 'Values that the modify operations read as ^name.', {
      advanced: true,
    }),
  }),
  relationships: {
    success: 'The new records.',
    empty: 'Records of which the spec leaves nothing, unchanged.',
    failure: 'The result is no object, or is too large. The record is unchanged.',
  },
  examples: [
    {
      title: 'Move fields, and add a default',
      config: {
        spec: [
          { operation: 'shift', spec: { id: 'order', 'ship_*': 'address.&(0,1)' } },
          { operation: 'default', spec: { address: { country: 'NL' } } },
        ],
      },
      input: [{ id: 7, ship_city: 'Delft', ship_street: 'Markt 1' }],
      output: { success: [{ order: 7, address: { city: 'Delft', street: 'Markt 1', country: 'NL' } }] },
    },
    {
      title: 'A record for each key',
      config: { spec: [{ operation: 'shift', spec: { stock: { '*': { $: '[#2].tea', '@': '[#2].tins' } } } }] },
      input: [{ stock: { assam: 4, sencha: 9 } }, { note: 'closed' }],
      output: {
        success: [
          { tea: 'assam', tins: 4 },
          { tea: 'sencha', tins: 9 },
        ],
        empty: [{ note: 'closed' }],
      },
    },
  ],
  reads: ({ spec }) => spec.templates.flatMap(({ reads }) => reads),
  start({ spec, asList, context = {} }) {
    const shared = toValue(context);
    return {
      onBatch(batch) {
        batch.each((index) => {
          const record = batch.record(index);
          const records = recordsIn(spec.apply(asList ? [record] : record, shared, batch, index));
          if (records.length === 0) return batch.route(index, 'empty');
          batch.emitted.addTexts(records, { parents: [batch.id(index)], heirOf: [batch, index] });
          batch.useUp(index);
        });
      },
    };
  },
});
