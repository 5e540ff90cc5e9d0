import { type FieldPath, isScalar, PathError, stringify, type Value } from '@millrace/records';
import type { Batch, StepBatch } from '@millrace/records/batch';
import {
  type Expression,
  type Field,
  ItemField,
  placeOf,
  RecordField,
  type RecordPath,
  type Records,
  remembering,
} from '@millrace/records/languages';
import { compileAnyValue, compiledEntries, compilePlacePath, defineProcessor, failingAs, setting } from '@millrace/sdk';
import { Draft } from '@millrace/sdk/kit/values/draft';
import { applyTypes, conversionSettings, typesSetting } from '@millrace/sdk/kit/values/field-types';
import { z } from 'zod';
import { moveFields } from './move-fields.ts';

interface Assignment {
  target: RecordPath;
  value: Expression | { literal: Value };
}

const set = compiledEntries(
  (target, given): Assignment => ({ target: compilePlacePath(target), value: compileAnyValue(given) }),
  { key: { widget: 'fieldPath' }, value: { title: 'Value', widget: 'expression', yields: 'value' } },
);

const move = compiledEntries(
  (from, to) => {
    if (typeof to === 'string') return { from: compilePlacePath(from), to: compilePlacePath(to) };
    throw new PathError('Give the new name or path as text', 1);
  },
  { key: { widget: 'fieldPath' }, value: { type: 'string', title: 'New name', widget: 'fieldPath', creates: true } },
);

function assign(batch: StepBatch, arrived: Batch, { target, value }: Assignment): void {
  const simple = target.simpleIn(arrived);
  if (simple && 'literal' in value) {
    batch.setAll(simple, value.literal);
    return;
  }
  // Reading the field that is being set is wasted unless the value refers to it.
  const place = 'literal' in value || value.usesCurrent ? undefined : simple;
  const valueFor = (records: Records, index: number, field?: Field): Value | undefined =>
    'literal' in value ? value.literal : value.value(records, index, field);
  const edited = new Set(
    batch
      .fieldNames()
      .concat(arrived.fieldNames())
      .filter((name) => batch.hasChanged(name)),
  );
  const inEachItem = target.inEachItem && !edited.has(target.inEachItem.list[0]) ? target.inEachItem : undefined;
  /** Rewrites the list's text, if it can. */
  const setInItems = (record: Records, index: number, path: NonNullable<typeof inEachItem>): boolean => {
    const spans = arrived.listSpans(index, path.list, path.field);
    const root = new RecordField(record, index);
    const json = spans?.rewrite((current, item) => {
      const result = valueFor(record, index, new ItemField(current, root, path, item));
      return result === undefined ? result : stringify(result);
    });
    if (json !== undefined) batch.setJson(index, path.list, json);
    return spans !== undefined;
  };
  const setOne = (index: number): void => {
    if (place) {
      const result = valueFor(arrived, index);
      if (result !== undefined) batch.set(index, place, result);
      return;
    }
    const record = simple ? arrived : remembering(arrived);
    if (inEachItem && setInItems(record, index, inEachItem)) return;
    const fields = target.select(record, index);
    const results = fields.map((field) => valueFor(record, index, field));
    // What was decoded to select the fields can take the results, unless it is out of date or a part of one of them.
    const isReusable = results.every((result) => isScalar(result ?? null));
    const get = (_: number, path: FieldPath): Value | undefined =>
      (edited.has(path[0]) ? batch : record).get(index, path);
    const draft = simple ? undefined : new Draft(batch, index, isReusable ? { get } : batch);
    results.forEach((result, at) => {
      if (result === undefined) return;
      if (simple) batch.set(index, simple, result);
      else draft?.set(placeOf(fields[at] as Field), result);
    });
    draft?.save();
  };
  batch.each((index) => {
    try {
      setOne(index);
    } catch (error) {
      throw failingAs(target.source, error);
    }
  });
}

export const updateRecord = defineProcessor({
  type: 'UpdateRecord',
  category: 'transform',
  form: 'step',
  effects: 'none',
  icon: 'pencil',
  summary: 'Sets, computes, renames and converts fields.',
  description:
    'A value with `${...}` in it is an expression, and one expression alone keeps its type: `${qty:plus(1)}` is a ' +
    'number. Text that starts with `/`, `./` or `../`, or is a function call, is a RecordPath: `/a` copies a value ' +
    "exactly, and changes nothing if there is none. Anything else is itself; write `${literal('/home')}` for text " +
    'that looks like a path.\n\n' +
    'A field such as `/items[*]/sku` sets many, and there `${field.value}` and `.` are the old value. Every value is ' +
    'computed from the record as it arrived. Fields are moved, then set, then converted.',
  keywords: ['set', 'add field', 'compute', 'calculate', 'formula', 'rename', 'move', 'copy', 'convert', 'cast', 'map'],
  keySettings: ['set', 'move'],
  config: z
    .strictObject({
      set: setting(
        set.optional(),
        'Set',
        'Each field, with a value, a path such as /customer/name, or an expression such as ${qty:plus(1)}.',
        { keyTitle: 'Field' },
      ),
      move: setting(
        move.optional(),
        'Rename or move',
        'Each field, with its new name or path. Within a list: /items[*]/qty to ../quantity.',
        { keyTitle: 'Old name' },
      ),
      types: typesSetting(),
      ...conversionSettings(),
    })
    .refine((it) => it.set?.length || it.move?.length || it.types, {
      path: ['set'],
      message: 'Add a field to set, to move or to convert.',
    }),
  relationships: {
    success: 'The updated records.',
    failure: 'A value could not be computed, placed or converted. The record is unchanged.',
  },
  examples: [
    {
      title: 'Compute, copy and add fields',
      config: { set: { total: '${qty:multiply(${price})}', 'ship.to': '/customer/name', status: 'new' } },
      input: [{ qty: 3, price: 4, customer: { name: 'Ada' } }],
      output: {
        success: [{ qty: 3, price: 4, customer: { name: 'Ada' }, total: 12, ship: { to: 'Ada' }, status: 'new' }],
      },
    },
    {
      title: 'Change every item of a list',
      config: { set: { '/items[*]/sku': '${field.value:toUpper()}' } },
      input: [{ items: [{ sku: 'a-1' }, { sku: 'b-2' }] }],
      output: { success: [{ items: [{ sku: 'A-1' }, { sku: 'B-2' }] }] },
    },
    {
      title: 'Rename and convert',
      config: { move: { zip: 'address.postcode', n: 'count' }, types: { count: 'integer' } },
      input: [{ zip: '02134', n: '7' }],
      output: { success: [{ address: { postcode: '02134' }, count: 7 }] },
    },
  ],
  reads: ({ set: assignments = [], move: moves = [] }) => [
    ...assignments.flatMap(({ value }) => ('reads' in value ? value.reads : [])),
    ...moves.flatMap(({ from }) => from.reads),
  ],
  start: (config) => ({
    onBatch(batch) {
      const arrived = batch.snapshot();
      const { move: moves, set: assignments = [] } = config;
      if (moves) moveFields(batch, arrived, moves);
      for (const assignment of assignments) assign(batch, arrived, assignment);
      applyTypes(batch, config.types, config);
    },
  }),
});
