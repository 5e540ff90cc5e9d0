import { z } from 'zod';
import { defineProcessor } from '../define.ts';
import { fieldPath, setting } from '../settings.ts';
import { fieldTree, omitted } from './field-tree.ts';

export const omit = defineProcessor({
  type: 'Omit',
  category: 'transform',
  form: 'step',
  effects: 'none',
  icon: 'eraser',
  summary: 'Removes fields from every record.',
  description:
    'A record that lacks a field passes as it is. List indexes refer to the list as it arrived, so `items.0` and ' +
    '`items.1` remove the first two items. A typed value, such as a date, has no fields inside it.',
  keywords: ['remove', 'delete', 'drop', 'exclude', 'unset', 'redact', 'columns'],
  keySettings: ['fields'],
  config: z.strictObject({
    fields: setting(z.array(fieldPath()).min(1), 'Fields', 'The fields to remove, such as note or customer.email.'),
  }),
  relationships: { success: 'Records without the fields.' },
  examples: [
    {
      title: 'Remove private details',
      config: { fields: ['note', 'customer.email'] },
      input: [{ id: 1, note: 'ring twice', customer: { name: 'Ada', email: 'ada@example.com' } }],
      output: { success: [{ id: 1, customer: { name: 'Ada' } }] },
    },
  ],
  reads: ({ fields }) => fields,
  start({ fields }) {
    const tree = fieldTree(fields);
    return {
      onBatch(batch) {
        for (const [name, branch] of tree) {
          if (branch === true) {
            batch.removeAll([name]);
            continue;
          }
          batch.column([name]).forEach((value, index) => {
            const rest = value && omitted(value, branch);
            if (rest && rest !== value) batch.set(index, [name], rest);
          });
        }
      },
    };
  },
});
