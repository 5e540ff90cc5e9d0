import { decodeValue, plainText, type Value } from '@millrace/records';
import { compileAnyValue, compiledEntries, defineProcessor, failingAs, serviceId, setting } from '@millrace/sdk';
import { abortable } from '@millrace/sdk/kit/async/abortable';
import { LOOKUP, type LookupService } from '@millrace/sdk/kit/lookup/lookup-service';
import { z } from 'zod';

const attributes = compiledEntries((name, given) => ({ name, key: compileAnyValue(given) }), {
  value: { title: 'Key', widget: 'expression', yields: 'value' },
}).refine((entries) => entries.length > 0, 'Add at least one attribute.');

export const lookupAttribute = defineProcessor({
  type: 'LookupAttribute',
  form: 'step',
  category: 'lookup',
  effects: 'reads',
  reaches: 'services',
  summary: 'Sets attributes to what a lookup service finds.',
  description:
    'The record itself is not changed. A miss leaves its attribute as it was, and a record is matched if at least ' +
    'one of its keys is. A result that is not text is spelled as text, or as JSON.',
  icon: 'tags',
  keywords: ['enrich', 'metadata', 'match', 'reference data', 'dictionary'],
  keySettings: ['service', 'attributes'],
  config: z.strictObject({
    service: setting(serviceId(LOOKUP), 'Lookup service', 'Where the keys are looked up.'),
    attributes: setting(attributes, 'Attributes', 'Each attribute, with its key: a path such as /code, or ${...}.', {
      keyTitle: 'Attribute',
    }),
    storedField: setting(
      z.string().min(1).default('key'),
      'Stored field',
      'The field that keys must equal, for a service that has no key field of its own, such as MongoDB.',
    ),
  }),
  relationships: {
    matched: 'Records with at least one match.',
    unmatched: 'Records with none, unchanged.',
    failure: 'A key could not be computed.',
  },
  counters: ['severalMatches'],
  examples: [
    {
      title: 'Find the depot, to name a file by it later',
      services: { depots: { type: 'SimpleKeyValueLookupService', config: { entries: { BE: 'Leuven' } } } },
      config: { service: 'depots', attributes: { depot: '${country:toUpper()}' } },
      input: [{ country: 'be' }, { country: 'xx' }],
      output: { matched: [{ country: 'be' }], unmatched: [{ country: 'xx' }] },
    },
  ],
  reads: (config) => config.attributes.flatMap(({ key }) => ('reads' in key ? key.reads : [])),
  async start(config, context) {
    const lookUp = (await context.service<LookupService>(config.service)).by([config.storedField]);
    return {
      async onBatch(batch, count) {
        const keys = new Array<Value | undefined>(config.attributes.length * batch.size).fill(undefined);
        batch.each((index) => {
          for (const [at, { name, key }] of config.attributes.entries()) {
            try {
              keys[at * batch.size + index] = 'literal' in key ? key.literal : key.value(batch, index);
            } catch (error) {
              throw failingAs(name, error);
            }
          }
        });
        const matches = await abortable(lookUp([keys]), context.signal);
        batch.each((index) => {
          batch.route(index, 'unmatched');
          for (const [at, { name }] of config.attributes.entries()) {
            const match = matches[at * batch.size + index];
            if (!match) continue;
            batch.setAttribute(index, name, plainText(decodeValue(match.json)));
            batch.route(index, 'matched');
            if (match.several) count('severalMatches', 1);
          }
        });
      },
    };
  },
});
