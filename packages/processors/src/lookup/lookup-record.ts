import { type ConvertOptions, convert, decodeValue, type FieldPath, formatPath, RecordError } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import { z } from 'zod';
import { abortable } from '../abortable.ts';
import { defineProcessor } from '../define.ts';
import { fieldPath, serviceId, setting } from '../settings.ts';
import { conversionSettings, type TypedField, type Types, typesSetting } from '../types.ts';
import { type KeyColumn, LOOKUP, type LookupService } from './lookup-service.ts';

type Key = [storedField: string, path: FieldPath];

function isTypeOf({ name, path }: TypedField, [storedField, keyPath]: Key): boolean {
  return name === storedField || formatPath(path) === formatPath(keyPath);
}

/** A key is converted for the lookup only: the record keeps its own. */
function keyColumn(batch: StepBatch, key: Key, types: Types | undefined, options: ConvertOptions): KeyColumn {
  const [, path] = key;
  const values = batch.column(path);
  const type = types === 'infer' ? types : types?.find((field) => isTypeOf(field, key))?.type;
  if (type === undefined) return values;
  batch.each((index) => {
    const value = values[index];
    try {
      if (value !== undefined) values[index] = convert(value, type, options);
    } catch (error) {
      values[index] = undefined;
      throw error instanceof RecordError ? new RecordError(error.code, `${formatPath(path)}: ${error.message}`) : error;
    }
  });
  return values;
}

const config = z
  .strictObject({
    service: setting(serviceId(LOOKUP), 'Lookup service', 'Where the keys are looked up.'),
    keys: setting(
      z.record(z.string().min(1), fieldPath()).refine((keys) => Object.keys(keys).length > 0, 'Add at least one key.'),
      'Keys',
      'Each stored field, with the field of the record that it must equal. All of them must match.',
      { keyTitle: 'Stored field' },
    ),
    resultPath: setting(
      fieldPath().optional(),
      'Result path',
      'Where the result goes in the record, such as /city. A value that is already there is replaced.',
      { widget: 'fieldPath', creates: true, placeholder: 'Add nothing, only route' },
    ),
    routing: setting(
      z.enum(['success', 'matched']).default('success'),
      'Routing',
      'Where records go after the lookup.',
      {
        labels: { success: 'All to success', matched: 'To matched or unmatched' },
      },
    ),
    types: typesSetting(
      'Converts keys before they are looked up, such as text to a date. The record keeps its own.',
    ).meta({ advanced: true }),
    ...conversionSettings(),
  })
  .superRefine(({ keys, types }, context) => {
    for (const field of Array.isArray(types) ? types : []) {
      if (Object.entries(keys).some((key) => isTypeOf(field, key))) continue;
      const message = `"${field.name}" is not a key. Choose from ${Object.keys(keys).join(', ')}.`;
      context.addIssue({ code: 'custom', path: ['types', field.name], message });
    }
  });

export const lookupRecord = defineProcessor({
  type: 'LookupRecord',
  form: 'step',
  category: 'lookup',
  effects: 'reads',
  summary: 'Adds a value that a lookup service finds by key.',
  description:
    'Reads a key from each record, asks the service, and puts the answer at the result path. ' +
    'A record with no match passes unchanged and is counted; so does one whose key is absent, null, a list or an object. ' +
    'Of several matches the first is used, and `severalMatches` counts the records that had more. ' +
    'While the service cannot be reached, records wait: none is called unmatched.',
  icon: 'search',
  keywords: ['enrich', 'join', 'vlookup', 'match', 'reference data', 'mongodb'],
  keySettings: ['service', 'resultPath'],
  config,
  relationships: {
    success: { description: 'Every record, with the result if it had a match.', when: { routing: 'success' } },
    matched: { description: 'Records with a match, and its result.', when: { routing: 'matched' } },
    unmatched: { description: 'Records with no match, unchanged.', when: { routing: 'matched' } },
    failure: 'The key does not fit its declared type, or the result has no place in the record.',
  },
  counters: ['matched', 'unmatched', 'severalMatches'],
  examples: [
    {
      title: "Add each order's city from MongoDB",
      services: {
        stores: { type: 'MongoDBLookupService', config: { collection: 'stores', lookupValueField: 'address_city' } },
      },
      collections: { stores: [{ id_store: 1, address_city: 'Paris' }] },
      config: { service: 'stores', keys: { id_store: '/id_store' }, resultPath: '/city' },
      input: [{ id_store: 1 }, { id_store: 9 }],
      output: { success: [{ id_store: 1, city: 'Paris' }, { id_store: 9 }] },
    },
    {
      title: 'Tell known codes from unknown ones',
      services: { countries: { type: 'SimpleKeyValueLookupService', config: { entries: { BE: 'Belgium' } } } },
      config: { service: 'countries', keys: { key: 'code' }, resultPath: 'country.name', routing: 'matched' },
      input: [{ code: 'BE' }, { code: 'XX' }],
      output: { matched: [{ code: 'BE', country: { name: 'Belgium' } }], unmatched: [{ code: 'XX' }] },
    },
  ],

  reads: ({ keys }) => Object.values(keys),
  async start(settings, context) {
    const { resultPath, routing, types } = settings;
    const keys = Object.entries(settings.keys);
    const lookUp = (await context.service<LookupService>(settings.service)).by(keys.map(([field]) => field));
    return {
      async onBatch(batch, count) {
        const matches = await abortable(
          lookUp(keys.map((key) => keyColumn(batch, key, types, settings))),
          context.signal,
        );
        let [matched, unmatched, several] = [0, 0, 0];
        batch.each((index) => {
          const match = matches[index];
          if (routing === 'matched') batch.route(index, match ? 'matched' : 'unmatched');
          if (!match) {
            unmatched++;
            return;
          }
          if (resultPath?.length === 1) batch.setText(index, resultPath[0], match.json);
          else if (resultPath) batch.set(index, resultPath, decodeValue(match.json));
          matched++;
          if (match.several) several++;
        });
        count('matched', matched);
        count('unmatched', unmatched);
        count('severalMatches', several);
      },
    };
  },
});
