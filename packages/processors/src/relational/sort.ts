import { defineProcessor, setting, valuePath } from '@millrace/sdk';
import { z } from 'zod';

const ordering = z.strictObject({
  field: setting(valuePath(), 'Field', 'A field, or a path such as toLowerCase(/name).'),
  order: setting(z.enum(['asc', 'desc']).default('asc'), 'Order', 'Which end comes first.', {
    labels: { asc: 'Lowest first', desc: 'Highest first' },
  }),
});

const config = z.strictObject({
  by: setting(
    z.array(z.union([valuePath(), ordering])).min(1),
    'Sort by',
    'The first field decides, and each further one among records that are equal so far.',
  ),
});

export type SortConfig = z.output<typeof config>;

const orderingsOf = ({ by }: SortConfig): z.output<typeof ordering>[] =>
  by.map((entry) => ('field' in entry ? entry : { field: entry, order: 'asc' }));

export const sort = defineProcessor({
  type: 'Sort',
  category: 'transform',
  form: 'stateful',
  effects: 'none',
  icon: 'arrow-down-up',
  summary: 'Puts all records of a run in order.',
  description:
    'Numbers go by their value, with every digit, and dates by their time. So does text that spells one, such as ' +
    '`9.50` or `2027-03-01T10:00+02:00`; `007` is text. Text goes by Unicode code points, so capitals come first: ' +
    'sort by `toLowerCase(/name)` to ignore case. In a mixed field, booleans come before numbers, dates and text. ' +
    'Absent, null and empty values come last in either order. Equal records stay in the order in which they were ' +
    'read, also after a retry. It waits for the end of the run and for the failures before it, and what does not fit ' +
    'in memory goes to the data folder.',
  keywords: ['order by', 'rank', 'top', 'ascending', 'descending'],
  keySettings: ['by'],
  config,
  relationships: {
    success: 'The records, in order.',
    failure: 'Records with a value that has no clear place, such as the text 4,50 or 12/01/2027.',
  },
  examples: [
    {
      title: 'By city, and the highest total first',
      config: { by: ['city', { field: 'total', order: 'desc' }] },
      input: [
        { city: 'Graz', total: 5 },
        { city: 'Cork', total: 9 },
        { city: 'Cork', total: 10 },
      ],
      output: {
        success: [
          { city: 'Cork', total: 10 },
          { city: 'Cork', total: 9 },
          { city: 'Graz', total: 5 },
        ],
      },
    },
  ],
  reads: (settings) => orderingsOf(settings).flatMap(({ field }) => field.reads),
  isLocal: () => true,
  needsAllInput: true,
  usesOrigins: true,
  rounds: 'ends',
  waitsForRunEnd: () => ({ setting: 'by', advice: 'Use a source that ends, with a schedule.' }),
  start: async (settings, context) => (await import('./sorting.ts')).startSorting(orderingsOf(settings), context),
});
