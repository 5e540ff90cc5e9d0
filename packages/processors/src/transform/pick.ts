import { z } from 'zod';
import { defineProcessor } from '../define.ts';
import { fieldPath, setting } from '../settings.ts';
import { fieldTree, picked } from './field-tree.ts';

export const pick = defineProcessor({
  type: 'Pick',
  category: 'transform',
  form: 'step',
  effects: 'none',
  icon: 'list-checks',
  summary: 'Keeps only the named fields.',
  description:
    'Fields keep their order and their nesting, and one that a record lacks is not made up. The picked items of a ' +
    'list close ranks: `items.0` and `items.2` give a list of two. A typed value, such as a date, is kept whole or ' +
    'not at all.',
  keywords: ['select', 'keep', 'only', 'project', 'include', 'columns'],
  keySettings: ['fields'],
  config: z.strictObject({
    fields: setting(z.array(fieldPath()).min(1), 'Fields', 'The fields to keep, such as id or customer.name.'),
  }),
  relationships: { success: 'Records with only those fields.' },
  examples: [
    {
      title: 'Keep an id and a name',
      config: { fields: ['id', 'customer.name'] },
      input: [{ id: 1, total: 12, customer: { name: 'Ada', email: 'ada@example.com' } }],
      output: { success: [{ id: 1, customer: { name: 'Ada' } }] },
    },
  ],
  reads: ({ fields }) => fields,
  start({ fields }) {
    const tree = fieldTree(fields);
    return {
      onBatch(batch) {
        for (const name of batch.fieldNames()) {
          const branch = tree.get(name);
          if (branch === undefined) batch.removeAll([name]);
          if (!(branch instanceof Map)) continue;
          batch.column([name]).forEach((value, index) => {
            if (value === undefined) return;
            const kept = picked(value, branch);
            if (kept === undefined) batch.remove(index, [name]);
            else batch.set(index, [name], kept);
          });
        }
      },
    };
  },
});
