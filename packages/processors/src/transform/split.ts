import { decodeValue, type FieldPath, formatPath, isObject, quoted, RecordError } from '@millrace/records';
import { checkDepth, StepBatch } from '@millrace/records/batch';
import type { RecordPath } from '@millrace/records/languages';
import { defineProcessor, fieldPath, setting, valuePath } from '@millrace/sdk';
import { z } from 'zod';
import { itemsOf, listPlaceOf } from './split-items.ts';

const MOST_BYTES = 128 * 2 ** 20;

/** A parent's JSON text before and after the item's place. */
type Frame = [before: string, after: string];

/** Only an object with a $ in it can spell a typed value. */
function isObjectText(json: string): boolean {
  return json[0] === '{' && (!json.includes('$') || isObject(decodeValue(json)));
}

/** A record in which an item has no place fails. */
function framesOf(
  batch: StepBatch,
  list: RecordPath,
  given: FieldPath | undefined,
  lists: string[][],
): (Frame | undefined)[] {
  const draft = StepBatch.draftOf(batch);
  const place = listPlaceOf(list);
  const itemPaths: (FieldPath | undefined)[] = batch.map(() => undefined);
  batch.each((index) => {
    const items = lists[index] as string[];
    if (items.length === 0) return;
    const path = list.simple ? (list.places(batch, index)[0] as FieldPath) : place;
    // The settings are refused unless there is one of the two.
    const itemPath = given ?? (path as FieldPath);
    const isMoved =
      given !== undefined && (given.length !== path?.length || given.some((step, at) => step !== path[at]));
    if (isMoved && path) draft.remove(index, path);
    if (isMoved && draft.get(index, itemPath) !== undefined) {
      throw new RecordError('target_exists', `${formatPath(itemPath)} already has a value. Choose another item path.`);
    }
    if (itemPath.length > 1) draft.set(index, itemPath, null);
    for (const item of items) checkDepth(item, itemPath.length);
    itemPaths[index] = itemPath;
  });
  return draft.textsAround(itemPaths);
}

function inFrame(items: string[], [before, after]: Frame): string[] {
  if ((before.length + after.length) * items.length <= MOST_BYTES) return items.map((item) => before + item + after);
  const message = `Copying the other fields to ${items.length} items takes over 128 MB. Omit large fields first.`;
  throw new RecordError('split_too_large', message);
}

/** An item that is no object is put in a field of this name. */
function alone(items: string[], name: string): string[] {
  const records = items.map((text) => (isObjectText(text) ? text : `{${quoted(name)}:${text}}`));
  for (const record of records) checkDepth(record);
  return records;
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
      const lists = batch.map((): string[] => []);
      batch.each((index) => {
        lists[index] = itemsOf(batch, index, path);
      });
      const frames = keepParent ? framesOf(batch, path, itemPath, lists) : [];
      const name = listPlaceOf(path)?.at(-1) ?? 'item';
      batch.each((index) => {
        const items = lists[index] as string[];
        if (items.length === 0) return batch.route(index, 'empty');
        const records = keepParent ? inFrame(items, frames[index] as Frame) : alone(items, name);
        const attributes = { 'split.index': String, 'split.count': `${items.length}` };
        batch.emitted.addTexts(records, { parents: [batch.id(index)], heirOf: [batch, index], attributes });
        batch.useUp(index);
      });
    },
  }),
});
