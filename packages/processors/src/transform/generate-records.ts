import { stringify } from '@millrace/records';
import { defineProcessor, jsonObject, setting } from '@millrace/sdk';
import { z } from 'zod';

const CHUNK_RECORDS = 1000;
const CHUNK_CHARACTERS = 2 ** 20;

export const generateRecords = defineProcessor({
  type: 'GenerateRecords',
  category: 'source',
  form: 'source',
  effects: 'none',
  icon: 'sparkles',
  summary: 'Emits records that you type in.',
  description:
    'Use it to try a flow, or with a schedule to set one off. With a count, it goes through the records again and ' +
    'again until it has emitted that many. An interrupted run goes on where it stopped.',
  keywords: ['sample', 'test', 'mock', 'inject', 'trigger', 'constant', 'GenerateFlowFile'],
  keySettings: ['count', 'records'],
  config: z
    .strictObject({
      records: setting(z.array(jsonObject()).default([{}]), 'Records', 'A list of objects, such as [{"id": 1}].', {
        widget: 'json',
      }),
      count: setting(
        z.int().min(0).optional(),
        'Count',
        'How many records to emit in all, repeating the list as needed.',
        {
          placeholder: 'Each record once',
        },
      ),
    })
    .refine(({ records, count }) => records.length > 0 || !count, {
      path: ['records'],
      message: 'Give at least one record to repeat.',
    }),
  relationships: { success: 'The records.' },
  examples: [
    {
      title: 'Repeat two records until there are three',
      config: { records: [{ size: 'S' }, { size: 'L' }], count: 3 },
      input: [],
      output: { success: [{ size: 'S' }, { size: 'L' }, { size: 'S' }] },
    },
  ],
  async *read({ records, count = records.length }, context) {
    const lines = records.map((record) => `${stringify(record)}\n`);
    for (let done = Number(context.position ?? 0); done < count; ) {
      const last = Math.min(count, done + CHUNK_RECORDS);
      let text = '';
      while (done < last && text.length < CHUNK_CHARACTERS) text += lines[done++ % lines.length];
      yield { bytes: new TextEncoder().encode(text), position: done };
    }
  },
});
