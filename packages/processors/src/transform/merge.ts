import { isObject, stringify, toValue, type Value, type ValueObject } from '@millrace/records';
import { z } from 'zod';
import { defineProcessor } from '../define.ts';
import { jsonObject, setting } from '../settings.ts';

function merged(current: Value | undefined, added: Value): Value {
  if (!isObject(current) || !isObject(added)) return added;
  const result = new Map(current);
  for (const [name, value] of added) result.set(name, merged(current.get(name), value));
  return result;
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
  keySettings: ['fields'],
  config: z.strictObject({
    fields: setting(jsonObject(), 'Fields', 'The object to merge into each record, such as {"source": "shop"}.'),
  }),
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
  start(config) {
    const fields = toValue(config.fields) as ValueObject;
    return {
      onBatch(batch) {
        for (const [name, added] of fields) {
          const current = isObject(added) ? batch.column([name]) : [];
          if (!current.some(isObject)) batch.setAll([name], added);
          else batch.each((index) => batch.setText(index, name, stringify(merged(current[index], added))));
        }
      },
    };
  },
});
