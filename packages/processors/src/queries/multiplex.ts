import { defineProcessor, setting } from '@millrace/sdk';
import { BATCH_QUERIES_ATTRIBUTE, QUERY_ATTRIBUTE } from '@millrace/sdk/kit/queries/query';
import { frontOf, openShelf, runPrefix, type Shelved, shelved } from '@millrace/sdk/kit/state/shelf';
import { z } from 'zod';

export const multiplex = defineProcessor({
  type: 'Multiplex',
  category: 'route',
  form: 'stateful',
  effects: 'none',
  icon: 'layers',
  summary: 'Runs what follows once for each batch of queries.',
  description:
    'It waits for all of its input, then lets a batch go whenever the one before has been handled to the end. ' +
    'Collect and Unite after it close with each batch. A batch has failed while the run holds a failure: the rest ' +
    'then wait, and go on once the failures are retried or dropped. An interrupted run resumes in its batch. ' +
    'Records get the attribute `multiplex.batch`, from 1. They need not be queries.',
  keywords: ['batch', 'loop', 'one at a time', 'for each', 'Split In Batches', 'Sugarcube'],
  keySettings: ['size'],
  config: z.strictObject({
    size: setting(z.int().min(1).max(100_000).default(1), 'Size', 'How many queries make a batch.'),
    continueOnError: setting(
      z.boolean().default(false),
      'Continue after a failed batch',
      'The failures are still held, and the run still reports them.',
    ),
    inEveryBatch: setting(
      z.array(z.string().min(1)).default([]),
      'In every batch',
      'Types of query that are not shared out, but added to each batch.',
      { advanced: true },
    ),
  }),
  relationships: { success: 'The records, a batch at a time.' },
  counters: ['batches'],
  examples: [
    {
      title: 'Two at a time',
      config: { size: 2 },
      input: [{ id: 1 }, { id: 2 }, { id: 3 }],
      output: { success: [{ id: 1 }, { id: 2 }, { id: 3 }] },
    },
  ],
  hasRunState: () => true,
  rounds: 'starts',
  continuesAfterFailure: ({ continueOnError }) => continueOnError,
  waitsForRunEnd: () => ({ setting: 'size', advice: 'Use a source that ends, with a schedule.' }),
  async start({ size, continueOnError, inEveryBatch }, context) {
    const { state } = context;
    const shelf = await openShelf(context);
    const prefix = await runPrefix(context);
    const [sharedKey, numberKey] = [`${prefix}shared`, `${prefix}number`];
    const shared = async (): Promise<Shelved[]> => ((await state.get(sharedKey)) ?? []) as Shelved[];
    return {
      async onBatch(batch) {
        const added: Shelved[] = [];
        for (const [index, text] of batch.texts().entries()) {
          const item = shelved(batch, index, text);
          if (inEveryBatch.includes(item.attributes['query.type'] ?? '')) added.push(item);
          else shelf.push(item);
        }
        if (added.length > 0) state.set(sharedKey, [...(await shared()), ...added]);
      },
      async onRunEnd(batch, count, { clean }) {
        const next = await frontOf(shelf, size);
        const done = Number((await state.get(numberKey)) ?? 0);
        const items = [...next, ...(await shared())];
        // With nothing but the queries of every batch, there is still one batch.
        if (next.length === 0 && (done > 0 || items.length === 0)) return;
        if (!clean && !continueOnError) {
          const message = `Batch ${done + 1} and any after it have not run, since records have failed. Retry or drop those to go on.`;
          return context.warn('batches_waiting', message);
        }
        const queries = items.flatMap(({ attributes }) => attributes[QUERY_ATTRIBUTE] ?? []);
        const about = {
          'multiplex.batch': `${done + 1}`,
          [BATCH_QUERIES_ATTRIBUTE]: queries.length > 0 ? `[${queries.join()}]` : undefined,
        };
        for (const { text, attributes, parents } of items)
          batch.emitted.addText(text, { parents, attributes: { ...attributes, ...about } });
        shelf.shift(next.length);
        state.set(numberKey, done + 1);
        count('batches', 1);
      },
    };
  },
});
