import { defineProcessor, placePath, setting } from '@millrace/sdk';
import { z } from 'zod';
import { apartFromLists, fixedTree, omitFrom, treeIn } from './field-tree.ts';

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
    fields: setting(
      z.array(placePath()).min(1),
      'Fields',
      'The fields to remove, such as note, customer.email or /items[*]/note.',
    ),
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
  reads: ({ fields }) => fields.flatMap((path) => path.reads),
  start({ fields }) {
    const fixed = fixedTree(fields);
    const { paths, lists } = apartFromLists(fixed ?? new Map());
    return {
      onBatch(batch) {
        const present = new Set(batch.fieldNames());
        for (const path of paths) if (present.has(path[0])) batch.removeAll(path);
        if (!fixed || lists.size > 0)
          batch.each((index) => omitFrom(batch, index, fixed ? lists : treeIn(batch, index, fields)));
      },
    };
  },
});
