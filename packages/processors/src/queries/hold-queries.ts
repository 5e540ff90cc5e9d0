import { defineProcessor } from '@millrace/sdk';
import { QUERY_ATTRIBUTE } from '@millrace/sdk/kit/queries/query';
import { Shelf } from '@millrace/sdk/kit/state/shelf';

export const holdQueries = defineProcessor({
  type: 'HoldQueries',
  category: 'route',
  form: 'stateful',
  effects: 'none',
  icon: 'hourglass',
  summary: 'Holds queries back until the steps before it have finished.',
  description:
    'Use it where a query must see what the same run has stored. Connect both the queries and the last step to wait ' +
    'for. Other records pass at once. After Multiplex it waits for the current batch only.',
  keywords: ['wait', 'after', 'barrier', 'sequence', 'order', 'Sugarcube'],
  relationships: {
    success: 'Records that are no queries, at once.',
    queries: 'The queries, once all else has passed.',
  },
  examples: [
    {
      title: 'The query leaves last',
      config: {},
      attributes: { 'query.json': '{"type":"city","term":"Cork"}' },
      input: [{ type: 'city', term: 'Cork' }, { id: 1 }],
      output: { success: [{ id: 1 }], queries: [{ type: 'city', term: 'Cork' }] },
    },
  ],
  hasRunState: () => true,
  rounds: 'ends',
  async start(_, context) {
    const shelf = await Shelf.open(context);
    return {
      onBatch(batch) {
        for (const [index, text] of batch.texts().entries())
          if (text === batch.attribute(index, QUERY_ATTRIBUTE)) shelf.add(Shelf.take(batch, index, text));
      },
      onRunEnd: (batch) => shelf.release(batch, 'queries'),
    };
  },
});
