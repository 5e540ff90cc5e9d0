import { byFieldName, defineProcessor, placePath, serviceId, setting, valuePath } from '@millrace/sdk';
import { abortable } from '@millrace/sdk/kit/async/abortable';
import { LOOKUP, type LookupService } from '@millrace/sdk/kit/lookup/lookup-service';
import { conversionSettings, typesSetting } from '@millrace/sdk/kit/values/field-types';
import { z } from 'zod';
import { isTypeOf, LookupStep } from './lookup-step.ts';

const config = z
  .strictObject({
    service: setting(serviceId(LOOKUP), 'Lookup service', 'Where the keys are looked up.'),
    keys: setting(
      byFieldName(valuePath()).refine((keys) => Object.keys(keys).length > 0, 'Add at least one key.'),
      'Keys',
      'Each stored field, with the field of the record that it must equal. All of them must match.',
      { keyTitle: 'Stored field' },
    ),
    result: setting(z.enum(['insert', 'merge', 'replace']).default('insert'), 'Result', 'What is done with a match.', {
      labels: { insert: 'Put it at the result path', merge: 'Merge its fields', replace: "Put it in the key's place" },
    }),
    resultPath: setting(
      placePath().optional(),
      'Result path',
      'Where the result goes in the record, such as /city. A value that is already there is replaced. With none, the lookup only routes, or merges into the record itself.',
      { widget: 'fieldPath', creates: true, placeholder: 'None', showWhen: { result: ['insert', 'merge'] } },
    ),
    rootPath: setting(
      placePath().optional(),
      'For each of',
      'A list, such as items, or the parts that a RecordPath selects. Each is looked up, and the other paths start there.',
      { widget: 'fieldPath', advanced: true, placeholder: 'The record itself' },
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
  .superRefine(({ keys, types, result }, context) => {
    const paths = Object.values(keys);
    if (result === 'replace' && (paths.length > 1 || paths.some(({ kind }) => kind !== 'place'))) {
      const message = "To put the result in the key's place, give one key, and let it be a field.";
      context.addIssue({ code: 'custom', path: ['keys'], message });
    }
    for (const field of Array.isArray(types) ? types : []) {
      if (Object.entries(keys).some((key) => isTypeOf(field, key))) continue;
      const message = `"${field.name}" is not a key. Choose from ${Object.keys(keys).join(', ')}.`;
      context.addIssue({ code: 'custom', path: ['types', field.name], message });
    }
  });

export type LookupConfig = z.output<typeof config>;

export const lookupRecord = defineProcessor({
  type: 'LookupRecord',
  form: 'step',
  category: 'lookup',
  effects: 'reads',
  reaches: 'services',
  summary: 'Adds a value that a lookup service finds by key.',
  description:
    'Reads a key from each record, asks the service, and puts the answer at the result path. ' +
    'A record with no match passes unchanged and is counted; so does one whose key is absent, null, a list or an object. ' +
    'Of several matches the first is used, and `severalMatches` counts the records that had more. ' +
    "Merging leaves the record's key as it is, and gives the record no `_id`. In the key's place, each item of a list " +
    'is looked up by itself. A record with several lookups is matched only if all are, but keeps the results that it got. ' +
    'While the service cannot be reached, records wait: none is called unmatched.',
  icon: 'search',
  keywords: ['enrich', 'join', 'vlookup', 'match', 'reference data', 'mongodb'],
  keySettings: ['service', 'resultPath'],
  config,
  relationships: {
    success: { description: 'Every record, with the result if it had a match.', when: { routing: 'success' } },
    matched: { description: 'Records with a match, and its result.', when: { routing: 'matched' } },
    unmatched: { description: 'Records with a key that has no match.', when: { routing: 'matched' } },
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
    {
      title: 'Add its product to each line, from a file',
      services: { products: { type: 'FileLookupService', config: { path: 'products.csv' } } },
      files: { 'products.csv': 'sku,name\n7,Assam\n' },
      config: { service: 'products', rootPath: 'lines', keys: { sku: 'sku' }, result: 'merge' },
      input: [{ lines: [{ sku: 7 }, { sku: 9 }] }],
      output: { success: [{ lines: [{ sku: 7, name: 'Assam' }, { sku: 9 }] }] },
    },
    {
      title: 'Spell out a list of codes',
      services: { days: { type: 'SimpleKeyValueLookupService', config: { entries: { 1: 'Monday', 5: 'Friday' } } } },
      config: { service: 'days', keys: { key: 'open' }, result: 'replace' },
      input: [{ open: [1, 5] }],
      output: { success: [{ open: ['Monday', 'Friday'] }] },
    },
  ],

  // Under a root path, keys are not fields of the record.
  reads: ({ keys, rootPath }) => (rootPath ? [rootPath] : Object.values(keys)).flatMap((path) => path.reads),
  async start(settings, context) {
    const lookUp = (await context.service<LookupService>(settings.service)).by(Object.keys(settings.keys));
    return new LookupStep(settings, (columns) => abortable(lookUp(columns), context.signal));
  },
});
