import { type FieldPath, isObject, toValue, type Value, type ValueObject } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import { defineProcessor, jsonObject, setting } from '@millrace/sdk';
import { objectTerm, queriesInForce } from '@millrace/sdk/kit/queries/query';
import { deepMerge } from '@millrace/sdk/kit/values/deep-merge';
import { z } from 'zod';

const config = z
  .strictObject({
    fields: setting(
      jsonObject().optional(),
      'Fields',
      'The object to merge into each record, such as {"source": "shop"}.',
      { widget: 'json' },
    ),
    queryType: setting(
      z.string().min(1).optional(),
      'Fields from queries of type',
      'Also merges the term of each query of this type, such as workflow_merge, in order. A term is an object or JSON text.',
      { advanced: true },
    ),
  })
  .refine(({ fields, queryType }) => fields || queryType, {
    path: ['fields'],
    message: 'Give the object to merge, such as {"source": "shop"}.',
  });

/** Member by member, which leaves the rest of an object undecoded. */
function mergerAt(path: FieldPath, added: Value): (batch: StepBatch, index: number) => void {
  // Halfway, an object with such a name might spell a typed value, and take no more members.
  if (!isObject(added) || [...added.keys()].some((name) => name.startsWith('$'))) {
    return (batch, index) => batch.set(index, path, isObject(added) ? deepMerge(batch.get(index, path), added) : added);
  }
  const members = Array.from(added, ([name, value]) => mergerAt([...path, name], value));
  return (batch, index) => {
    if (!batch.hasObject(index, path)) batch.set(index, path, added);
    else for (const mergeMember of members) mergeMember(batch, index);
  };
}

function mergeIntoAll(batch: StepBatch, fields: ValueObject): void {
  for (const [name, added] of fields) {
    if (!isObject(added) || !batch.some((index) => batch.hasObject(index, [name]))) batch.setAll([name], added);
    else {
      const mergeInto = mergerAt([name], added);
      batch.each((index) => mergeInto(batch, index));
    }
  }
}

export const merge = defineProcessor({
  type: 'Merge',
  category: 'transform',
  form: 'step',
  effects: 'none',
  icon: 'merge',
  summary: 'Adds the same fields to every record.',
  description:
    'Objects are merged at every depth, so fields that are not named survive. Anything else, such as text, a list, ' +
    'null or a date, replaces what was there. To join records with other data by a key, use LookupRecord.',
  keywords: ['join', 'add', 'set', 'constant', 'assign', 'combine', 'tag', 'extend'],
  keySettings: ['fields', 'queryType'],
  config,
  relationships: { success: 'Records with the fields merged in.' },
  examples: [
    {
      title: 'Tag every record',
      config: { fields: { source: 'shop' } },
      input: [{ id: 1 }],
      output: { success: [{ id: 1, source: 'shop' }] },
    },
    {
      title: 'Add to a nested object',
      config: { fields: { customer: { verified: true } } },
      input: [{ customer: { name: 'Ada' } }, { id: 2 }],
      output: { success: [{ customer: { name: 'Ada', verified: true } }, { id: 2, customer: { verified: true } }] },
    },
  ],
  async start({ fields = {}, queryType }, context) {
    const fixed = toValue(fields) as ValueObject;
    if (!queryType) return { onBatch: (batch) => mergeIntoAll(batch, fixed) };
    const mergersFor = await queriesInForce(context, (queries) =>
      queries
        .filter(({ type }) => type === queryType)
        .flatMap((query) => Array.from(objectTerm(query), ([name, added]) => mergerAt([name], added))),
    );
    return {
      onBatch(batch) {
        mergeIntoAll(batch, fixed);
        batch.each((index) => {
          for (const mergeInto of mergersFor(batch, index)) mergeInto(batch, index);
        });
      },
    };
  },
});
