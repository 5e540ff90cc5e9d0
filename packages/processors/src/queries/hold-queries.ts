import { defineProcessor } from '@millrace/sdk';
import { QUERY_ATTRIBUTE } from '@millrace/sdk/kit/queries/query';
import { frontOf, openShelf, shelved } from '@millrace/sdk/kit/state/shelf';

/** How much the hook emits at a time. */
const AT_ONCE = { records: 5000, characters: 2 ** 21 };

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
    const shelf = await openShelf(context);
    return {
      onBatch(batch) {
        for (const [index, text] of batch.texts().entries())
          if (text === batch.attribute(index, QUERY_ATTRIBUTE)) shelf.push(shelved(batch, index, text));
      },
      async onRunEnd(batch) {
        const items = await frontOf(shelf, AT_ONCE.records, AT_ONCE.characters);
        for (const { text, ...about } of items) batch.emitted.addText(text, { ...about, relationship: 'queries' });
        shelf.shift(items.length);
      },
    };
  },
});
