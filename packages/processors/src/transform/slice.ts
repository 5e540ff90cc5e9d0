import { defineProcessor, setting } from '@millrace/sdk';
import { z } from 'zod';

export const slice = defineProcessor({
  type: 'Slice',
  category: 'route',
  form: 'stateful',
  effects: 'none',
  icon: 'scissors',
  summary: 'Tells the first records of a run, or of each chunk of it, from the rest.',
  description:
    'Records get the attribute `slice.offset`, the number of records before their chunk, so that WriteFile with ' +
    'the path `part-${slice.offset}.json` writes a file for each chunk. The source is still read to its end.',
  keywords: ['limit', 'first', 'head', 'take', 'top', 'chunk', 'page'],
  config: z
    .strictObject({
      limit: setting(z.int().min(0).optional(), 'Limit', 'How many records of each chunk go to success.', {
        placeholder: 'All',
      }),
      chunkSize: setting(z.int().min(1).optional(), 'Chunk size', 'How many records make a chunk.', {
        placeholder: 'The whole run',
      }),
    })
    .refine(({ limit, chunkSize }) => limit !== undefined || chunkSize !== undefined, {
      path: ['limit'],
      message: 'Give a limit, a chunk size or both.',
    }),
  relationships: { success: 'Records within the limit.', rest: 'Records past the limit.' },
  examples: [
    {
      title: 'The first two',
      config: { limit: 2 },
      input: [{ id: 1 }, { id: 2 }, { id: 3 }],
      output: { success: [{ id: 1 }, { id: 2 }], rest: [{ id: 3 }] },
    },
  ],
  hasRunState: () => true,
  stateSettings: ['limit', 'chunkSize'],
  // All records compete for the same places.
  keysOf: (batch, { limit }) => (limit === undefined ? undefined : batch.map(() => '')),
  firstGoesTo: 'success',
  async start({ limit = Number.POSITIVE_INFINITY, chunkSize = Number.POSITIVE_INFINITY }, { state, run }) {
    const stored = (await state.get('seen')) as [run: number, seen: number] | undefined;
    let seen = stored?.[0] === run ? stored[1] : 0;
    return {
      onBatch(batch) {
        batch.each((index) => {
          const place = seen % chunkSize;
          batch.setAttribute(index, 'slice.offset', `${seen++ - place}`);
          if (place >= limit) batch.route(index, 'rest');
        });
        state.set('seen', [run, seen]);
      },
    };
  },
});
