import { decodeValue, ExactNumber, type FieldPath, formatPath, isObject, RecordError } from '@millrace/records';
import { checkDepth, StepBatch } from '@millrace/records/batch';
import type { RecordPath } from '@millrace/records/languages';
import { z } from 'zod';
import { defineProcessor } from '../define.ts';
import { valuePath } from '../expression-settings.ts';
import { fieldPath, setting } from '../settings.ts';
import { itemsOf, listPlaceOf } from './split-items.ts';

const MOST_BYTES = 128 * 2 ** 20;
/** JSON text never has this character, so it can mark the item's place in the parent's text. */
const GAP = '\0';

/** Only an object with a $ in it can spell a typed value. */
function isObjectText(json: string): boolean {
  return json[0] === '{' && (!json.includes('$') || isObject(decodeValue(json)));
}

/** Each record's text, with a gap where the item goes. A record in which the item has no place fails. */
function templatesOf(batch: StepBatch, list: RecordPath, given: FieldPath | undefined, splits: boolean[]): string[] {
  const draft = new StepBatch(batch, { base: '', delivery: '' });
  const place = listPlaceOf(list);
  batch.each((index) => {
    if (!splits[index]) return;
    const path = list.simple ? (list.places(batch, index)[0] as FieldPath) : place;
    // The settings are refused unless there is one of the two.
    const itemPath = given ?? (path as FieldPath);
    const isMoved =
      given !== undefined && (given.length !== path?.length || given.some((step, at) => step !== path[at]));
    if (isMoved && path) draft.remove(index, path);
    if (isMoved && draft.get(index, itemPath) !== undefined) {
      throw new RecordError('target_exists', `${formatPath(itemPath)} already has a value. Choose another item path.`);
    }
    draft.set(index, itemPath, new ExactNumber(GAP));
  });
  return draft.texts();
}

export const split = defineProcessor({
  type: 'Split',
  category: 'transform',
  form: 'step',
  effects: 'none',
  icon: 'split',
  summary: 'Makes a record of each item of a list.',
  description:
    "Each new record is its parent with one item in the list's place, or else the item alone; an item that is no " +
    "object then goes in a field of the list's name. A single value counts as a list of one. New records keep their " +
    "parent's attributes, and get `split.index` (from 0) and `split.count`. One record may split into up to 128 MB.\n\n" +
    'With a RecordPath the items are all that it selects, and the list is the field before its first `[` or `*`: ' +
    '`/boxes[*]/parts` gives a record for each part of each box, in the place of `boxes`.',
  keywords: ['explode', 'unwind', 'unnest', 'flatten', 'array', 'items', 'SplitJson', 'ForkRecord'],
  keySettings: ['path'],
  config: z
    .strictObject({
      path: setting(
        valuePath(),
        'List',
        'The field that holds the list, such as items, or a path such as /items[*][./qty > 0].',
      ),
      keepParent: setting(z.boolean().default(true), 'Keep the other fields', "Copies the parent's fields to each."),
      itemPath: setting(fieldPath().optional(), 'Item path', 'Where the item goes in the new record, such as item.', {
        creates: true,
        placeholder: "In the list's place",
        showWhen: { keepParent: [true] },
      }),
    })
    .superRefine(({ path, keepParent, itemPath }, context) => {
      if (!keepParent || itemPath || listPlaceOf(path)) return;
      const message = `${path.source} names no one list whose place the item could take. Give an item path, such as item.`;
      context.addIssue({ code: 'custom', path: ['itemPath'], message });
    }),
  relationships: {
    success: 'A record for each item.',
    empty: 'Records whose list is empty, null or absent, unchanged.',
    failure: 'The item path is taken, or the new records would be too large.',
  },
  examples: [
    {
      title: 'A record for each line of an order',
      config: { path: 'items', itemPath: 'item' },
      input: [
        { id: 1, items: [{ sku: 'A' }, { sku: 'B' }] },
        { id: 2, items: [] },
      ],
      output: {
        success: [
          { id: 1, item: { sku: 'A' } },
          { id: 1, item: { sku: 'B' } },
        ],
        empty: [{ id: 2, items: [] }],
      },
    },
    {
      title: 'Only the items',
      config: { path: 'page.results', keepParent: false },
      input: [{ page: { number: 1, results: [{ name: 'Sencha' }, 'Assam'] } }],
      output: { success: [{ name: 'Sencha' }, { results: 'Assam' }] },
    },
  ],
  reads: ({ path }) => path.reads,
  start: ({ path, keepParent, itemPath }) => ({
    onBatch(batch) {
      const lists = batch.rows.map((): string[] => []);
      batch.each((index) => {
        lists[index] = itemsOf(batch, index, path);
      });
      const splits = lists.map((list) => list.length > 0);
      const templates = keepParent ? templatesOf(batch, path, itemPath, splits) : [];
      const name = JSON.stringify(listPlaceOf(path)?.at(-1) ?? 'item');
      batch.each((index) => {
        const list = lists[index] ?? [];
        if (list.length === 0) return batch.route(index, 'empty');
        const [before = '', after = ''] = templates[index]?.split(GAP) ?? [];
        if ((before.length + after.length) * list.length > MOST_BYTES) {
          const message = `Copying the other fields to ${list.length} items takes over 128 MB. Omit large fields first.`;
          throw new RecordError('split_too_large', message);
        }
        const attributes = { 'split.index': '', 'split.count': `${list.length}` };
        const options = { parents: [batch.id(index)], heirOf: [batch, index] as [StepBatch, number], attributes };
        const children = list.map((text) =>
          keepParent || isObjectText(text) ? before + text + after : `{${name}:${text}}`,
        );
        for (const child of children) checkDepth(child);
        for (const [at, child] of children.entries()) {
          attributes['split.index'] = `${at}`;
          batch.emitted.addText(child, options);
        }
        batch.useUp(index);
      });
    },
  }),
});
