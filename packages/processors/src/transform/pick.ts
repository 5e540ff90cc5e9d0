import type { StepBatch } from '@millrace/records/batch';
import { defineProcessor, placePath, setting } from '@millrace/sdk';
import { z } from 'zod';
import { type FieldTree, fixedTree, picked, treeIn } from './field-tree.ts';

function keepOnly(batch: StepBatch, index: number, name: string, branch: FieldTree | undefined): void {
  const value = branch && batch.get(index, [name]);
  const kept = branch && value !== undefined ? picked(value, branch) : undefined;
  if (kept === undefined) batch.remove(index, [name]);
  else batch.set(index, [name], kept);
}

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
    fields: setting(
      z.array(placePath()).min(1),
      'Fields',
      'The fields to keep, such as id, customer.name or /items[*]/sku.',
    ),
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
  reads: ({ fields }) => fields.flatMap((path) => path.reads),
  start({ fields }) {
    const fixed = fixedTree(fields);
    return {
      onBatch(batch) {
        const names = batch.fieldNames();
        const partial = names.filter((name) => !fixed || fixed.get(name) instanceof Map);
        for (const name of names) if (fixed && !fixed.has(name)) batch.removeAll([name]);
        if (partial.length === 0) return;
        batch.each((index) => {
          const tree = fixed ?? treeIn(batch, index, fields);
          for (const name of partial) {
            const branch = tree.get(name);
            if (branch !== true) keepOnly(batch, index, name, branch);
          }
        });
      },
    };
  },
});
