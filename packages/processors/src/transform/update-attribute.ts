import { plainText } from '@millrace/records';
import { compileAnyValue, compiledEntries, defineProcessor, failingAs, setting } from '@millrace/sdk';
import { z } from 'zod';

const set = compiledEntries((name, given) => ({ name, value: compileAnyValue(given) }), {
  value: { title: 'Value', widget: 'expression', yields: 'attribute' },
});

export const updateAttribute = defineProcessor({
  type: 'UpdateAttribute',
  category: 'transform',
  form: 'step',
  effects: 'none',
  icon: 'tag',
  summary: 'Sets attributes: text that travels with a record but is not in it.',
  description:
    'Later steps read an attribute as `${name}`, and sinks do not store it. A value is an expression if it has ' +
    '`${...}` in it, a RecordPath if it starts with `/` or is a function call, and otherwise itself. Every value is ' +
    'computed from the record as it arrived. Null, or a path that selects nothing, removes the attribute.',
  keywords: ['metadata', 'variable', 'tag', 'label', 'expression', 'EvaluateJsonPath'],
  keySettings: ['set'],
  config: z.strictObject({
    set: setting(
      set,
      'Set',
      'Each attribute, with text, a path such as /id, or an expression such as ${id:toUpper()}.',
      {
        keyTitle: 'Attribute',
      },
    ),
  }),
  relationships: { success: 'Records with the attributes.', failure: 'A value could not be computed.' },
  examples: [
    {
      title: 'Note the month, to name a file by it later',
      config: { set: { month: "${placed:format('yyyy-MM')}" } },
      input: [{ id: 1, placed: '2026-03-14T09:30:00Z' }],
      output: { success: [{ id: 1, placed: '2026-03-14T09:30:00Z' }] },
    },
  ],
  reads: (config) => config.set.flatMap(({ value }) => ('reads' in value ? value.reads : [])),
  onRecord(record, { set }) {
    const texts = set.map(({ name, value }) => {
      if ('literal' in value) return value.literal === null ? undefined : plainText(value.literal);
      try {
        return record.text(value);
      } catch (error) {
        throw failingAs(name, error);
      }
    });
    for (const [at, { name }] of set.entries()) record.setAttribute(name, texts[at]);
  },
});
