import { defineProcessor, duration, setting, valuePath } from '@millrace/sdk';
import { z } from 'zod';
import { keyPlaceOf, TOTAL_KINDS, totalsOf } from './totals.ts';

const paths = () => z.array(valuePath()).default([]);

const config = z
  .strictObject({
    key: setting(paths(), 'Group by', 'Records with equal values in these fields are collected together.', {
      placeholder: 'All records together',
    }),
    size: setting(z.int().min(1).optional(), 'Size', 'A collection leaves once it has this many records.', {
      placeholder: 'No limit',
    }),
    wait: setting(duration().optional(), 'Wait', 'A collection leaves this long after its first record came.', {
      placeholder: 'Until the run ends',
    }),
    gather: setting(
      z.boolean().default(true),
      'Gather the records',
      'Lists them in the field "records". Turn it off if totals are enough: a collection may then be of any size.',
    ),
    sum: setting(paths(), 'Sum of', 'Fields to add up. price gives sum_price.'),
    min: setting(paths(), 'Lowest of', 'Numbers, dates or text. price gives min_price.'),
    max: setting(paths(), 'Highest of', 'Numbers, dates or text. price gives max_price.'),
  })
  .superRefine((settings, context) => {
    const taken = new Set(['count', ...(settings.gather ? ['records'] : [])]);
    const clash = (path: string, name: string): void =>
      context.addIssue({ code: 'custom', path: [path], message: `The collection would have "${name}" twice.` });
    for (const { kind, name } of totalsOf(settings)) {
      if (taken.has(name)) clash(kind, name);
      taken.add(name);
    }
    for (const [name] of settings.key.map(keyPlaceOf)) if (taken.has(name)) clash('key', name);
  });

export type CollectConfig = z.output<typeof config>;

export const collect = defineProcessor({
  type: 'Collect',
  category: 'transform',
  form: 'stateful',
  effects: 'none',
  icon: 'group',
  summary: 'Groups records by key, count or time, and totals them.',
  description:
    'A collection is one record: its key fields, `count`, its totals, and `records` (up to 64 MB). It leaves when ' +
    'it is full, when its wait is over, or when the run ends, and survives a crash until then. Sums are exact to ' +
    'the last digit. Text that spells a number counts as that number; null, empty and absent values are skipped. ' +
    'The keys `1`, `1.0` and `"1"` are equal, `"01"` is another, and an absent key is null. At the end of a run, open ' +
    'collections wait until the failures before this step are retried or dropped. Behind an endless source, an edit of the keys or totals first closes those that are open. About 120,000 open collections are kept in ' +
    'memory. Further ones are read from disk, which is several times slower.\n\n' +
    'Any field may be a RecordPath, and is then named by its words: the key `toLowerCase(/city)` is ' +
    '`toLowerCase_city`, and `/items[*]/price` adds every item to `sum_items_price`.',
  keywords: ['group by', 'aggregate', 'sum', 'count', 'min', 'max', 'total', 'batch', 'window', 'MergeRecord'],
  keySettings: ['key', 'size', 'wait'],
  config,
  relationships: {
    success: 'A record for each collection.',
    failure: 'Records with a value that cannot be added or compared. They are in no total.',
  },
  examples: [
    {
      title: 'Sales per city',
      config: { key: ['city'], gather: false, sum: ['total'], max: ['total'] },
      input: [
        { city: 'Cork', total: 0.1 },
        { city: 'Graz', total: 5 },
        { city: 'Cork', total: 0.2 },
      ],
      output: {
        success: [
          { city: 'Cork', count: 2, sum_total: 0.3, max_total: 0.2 },
          { city: 'Graz', count: 1, sum_total: 5, max_total: 5 },
        ],
      },
    },
    {
      title: 'Two at a time',
      config: { size: 2 },
      input: [{ id: 1 }, { id: 2 }, { id: 3 }],
      output: {
        success: [
          { count: 2, records: [{ id: 1 }, { id: 2 }] },
          { count: 1, records: [{ id: 3 }] },
        ],
      },
    },
  ],
  reads: (settings) =>
    [...settings.key, ...TOTAL_KINDS.flatMap((kind) => settings[kind])].flatMap((path) => path.reads),
  needsAllInput: true,
  stateSettings: ['key', 'gather', ...TOTAL_KINDS],
  rounds: 'ends',
  waitsForRunEnd: ({ wait }) =>
    wait === undefined ? { setting: 'wait', advice: 'Set Wait, so that every collection leaves.' } : undefined,
  async start(settings, context) {
    if (context.isEndless) return (await import('./endless.ts')).collectEndlessly(settings, config, context);
    return (await import('./collector.ts')).Collector.start(settings, context);
  },
});
