import { stringify } from '@millrace/records';
import { GROUP_ATTRIBUTE, LISTED_PARENTS } from '@millrace/records/batch';
import { defineProcessor, setting } from '@millrace/sdk';
import { attributesOf } from '@millrace/sdk/kit/queries/query';
import { z } from 'zod';

type Progress = { run: string; size: number; parents: string[]; isDone?: boolean };

export const multiplexEnd = defineProcessor({
  type: 'MultiplexEnd',
  category: 'route',
  form: 'stateful',
  effects: 'none',
  icon: 'flag',
  summary: 'Lets what follows run once, after the last batch.',
  description:
    'The records that reach it end here. When the run has nothing else to do, it emits one record: `queries` lists ' +
    "all of the flow's queries, and `counts` has each processor's counts, as `run --report` gives them. After a " +
    'failed batch it waits until the failures are retried or dropped. It also works without Multiplex.',
  keywords: ['finally', 'summary', 'statistics', 'after', 'done', 'Sugarcube'],
  config: z.strictObject({
    continueOnError: setting(
      z.boolean().default(false),
      'Continue after a failed batch',
      'Emits even while failures are held.',
    ),
    emit: setting(
      z.enum(['summary', 'both']).default('summary'),
      'Emit',
      'Later steps that fetch something need the queries as records.',
      {
        labels: { summary: 'The summary', both: 'The summary, and each query' },
      },
    ),
  }),
  relationships: {
    success: "One record with the queries and the run's counts.",
    queries: { description: 'A record for each query.', when: { emit: 'both' } },
  },
  examples: [
    {
      title: 'No data goes on',
      config: {},
      input: [{ id: 1 }, { id: 2 }],
      output: { success: [{ queries: [], counts: {} }] },
    },
  ],
  hasRunState: () => true,
  waitsForRunEnd: () => ({ setting: 'continueOnError', advice: 'Use a source that ends, with a schedule.' }),
  async start({ continueOnError, emit }, context) {
    const { state, runStamp } = context;
    const stored = (await state.get('progress')) as Progress | undefined;
    const progress: Progress = stored?.run === runStamp.id ? stored : { run: runStamp.id, size: 0, parents: [] };
    return {
      onBatch(batch) {
        batch.setAttributeAll(GROUP_ATTRIBUTE, progress.run);
        batch.each((index) => {
          if (progress.size++ < LISTED_PARENTS) progress.parents.push(batch.id(index));
          batch.useUp(index);
        });
        state.set('progress', progress);
      },
      async onRunEnd(batch, _, { clean, counts = {} }) {
        if (progress.isDone || !(clean || continueOnError)) return;
        const queries = await context.queries();
        const { run: id, size, parents } = progress;
        const summary = stringify({ queries: queries.map(({ fields }) => fields), counts });
        batch.emitted.addText(summary, { parents, ...(size > 0 && { group: { id, size } }) });
        for (const query of emit === 'both' ? queries : [])
          batch.emitted.add(query.fields, { relationship: 'queries', attributes: attributesOf(query) });
        progress.isDone = true;
        state.set('progress', progress);
      },
    };
  },
});
