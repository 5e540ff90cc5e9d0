import { UNIT } from '@millrace/flow';
import { type FieldPath, getIn, isObject, type Value, type ValueObject } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import { defineProcessor, fieldPath, type Query, setting } from '@millrace/sdk';
import { ownQuery, queriesInForce } from '@millrace/sdk/kit/queries/query';
import { presetSetting } from '@millrace/sdk/kit/units/rules';
import { matchKey } from '@millrace/sdk/kit/values/value-key';
import { z } from 'zod';

/** Objects merge, lists are joined, and anything else in `added` wins. */
function joined(current: Value | undefined, added: Value): Value {
  if (Array.isArray(current) && Array.isArray(added)) return [...current, ...added];
  if (!isObject(current) || !isObject(added)) return added;
  const result = new Map(current);
  for (const [name, value] of added) result.set(name, joined(current.get(name), value));
  return result;
}

/** A table's column may be headed with the whole path. */
function fieldOf({ fields }: Query, path: FieldPath): Value | undefined {
  return getIn(fields, path) ?? fields.get(path.join('.')) ?? undefined;
}

const nameOf = (query: ValueObject): string => matchKey([query.get('type') ?? null, query.get('term') ?? null]);

/** Finds the queries that a unit's own list names, in the queries' order. A term that is an object names none. */
function listedIn(queries: Query[]): (batch: StepBatch, index: number) => Query[] {
  const places = new Map<string, number[]>();
  for (const [at, { term, fields }] of queries.entries())
    if (!isObject(term) && !places.get(nameOf(fields))?.push(at)) places.set(nameOf(fields), [at]);
  return (batch, index) => {
    const names = new Set([batch.get(index, [UNIT.queries])].flat().filter(isObject).map(nameOf));
    const found = [...names].flatMap((name) => places.get(name) ?? []);
    return found.sort((a, b) => a - b).map((at) => queries[at] as Query);
  };
}

export const mergeQuery = defineProcessor({
  type: 'MergeQuery',
  category: 'transform',
  form: 'step',
  effects: 'none',
  icon: 'git-merge',
  summary: 'Copies fields of a query into the records that it produced.',
  description:
    'A field that the record has stays, even if it is `""`, 0 or false; null is filled. A value that the query ' +
    'lacks, or that is null, is skipped. When overwriting, objects merge and lists are joined. Of several queries ' +
    'the later wins.',
  keywords: ['annotate', 'tag', 'case', 'copy', 'workflow_merge_query', 'Sugarcube'],
  keySettings: ['fields', 'overwrite'],
  config: z.strictObject({
    fields: setting(
      z.array(fieldPath().meta({ widget: 'fieldPath', creates: true })).min(1),
      'Fields',
      'The fields of the query to copy, such as case.code.',
    ),
    overwrite: setting(z.boolean().default(false), 'Overwrite', 'Also changes fields that the record has.'),
    preset: presetSetting(
      'Takes every query that a unit lists as its own, and not only the one that the record remembers.',
    ),
  }),
  relationships: {
    success: 'Every record.',
    failure: 'Records in which a field has no place, since its parent is no object.',
  },
  examples: [
    {
      title: 'File each page under its case',
      config: { fields: ['case', 'title'] },
      attributes: { 'query.json': '{"type":"url","term":"/a","case":"C-12","title":"Unknown"}' },
      input: [{ title: 'Weir' }],
      output: { success: [{ title: 'Weir', case: 'C-12' }] },
    },
  ],
  async start({ fields, overwrite, preset }, context) {
    const listed = preset && (await queriesInForce(context, listedIn));
    return {
      onBatch: (batch) =>
        batch.each((index) => {
          const queries = listed ? listed(batch, index)(batch, index) : [ownQuery(batch, index) ?? []].flat();
          const open = fields.filter((path) => overwrite || (batch.get(index, path) ?? null) === null);
          for (const query of queries) {
            for (const path of open) {
              const value = fieldOf(query, path);
              if (value === undefined) continue;
              // A parent that is null is filled like any other field.
              const empty = path.findIndex((_, at) => batch.get(index, path.slice(0, at + 1) as never) === null);
              if (empty >= 0 && empty < path.length - 1) batch.set(index, path.slice(0, empty + 1) as never, {});
              batch.set(index, path, joined(batch.get(index, path), value));
            }
          }
        }),
    };
  },
});
