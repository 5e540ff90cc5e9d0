import { defineProcessor, duration, setting, valuePath } from '@millrace/sdk';
import { z } from 'zod';
import { keyPlaceOf, TOTAL_KINDS, totalsOf } from './totals.ts';

const paths = () => z.array(valuePath()).default([]);

const window = z.strictObject({
  field: setting(valuePath(), 'Time field', "The record's own time: a date, text that spells one, or a Unix time."),
  size: setting(
    duration().refine((ms) => Number.isInteger(ms) && ms >= 1, 'Give whole milliseconds, at least 1ms.'),
    'Window size',
    'How long each window is, such as 1m or 1d. Days start at midnight UTC.',
    { widget: 'duration' },
  ),
  lateness: setting(
    duration().prefault('0s'),
    'Lateness',
    'How far out of order records of an endless source may come.',
  ),
});

const config = z
  .strictObject({
    key: setting(paths(), 'Group by', 'Records with equal values in these fields are collected together.', {
      placeholder: 'All records together',
    }),
    size: setting(z.int().min(1).optional(), 'Size', 'A collection leaves once it has this many records.', {
      placeholder: 'No limit',
    }),
    wait: setting(
      duration().optional(),
      'Wait',
      'A collection leaves this long after its first record came. Windows close once no record has come for this long.',
      {
        placeholder: 'Until the run ends',
      },
    ),
    gather: setting(
      z.boolean().default(true),
      'Gather the records',
      'Lists them in the field "records". Turn it off if totals are enough: a collection may then be of any size.',
    ),
    sum: setting(paths(), 'Sum of', 'Fields to add up. price gives sum_price.'),
    average: setting(paths(), 'Average of', 'Fields to average. price gives average_price.'),
    min: setting(paths(), 'Lowest of', 'Numbers, dates or text. price gives min_price.'),
    max: setting(paths(), 'Highest of', 'Numbers, dates or text. price gives max_price.'),
    distinct: setting(paths(), 'Distinct values of', 'Counts the different values. city gives distinct_city.'),
    window: setting(window.optional(), 'Window', 'Also groups by a time in the records, into windows of one size.'),
  })
  .superRefine((settings, context) => {
    const taken = new Set(['count', ...(settings.gather ? ['records'] : [])]);
    if (settings.window) taken.add('window_start').add('window_end');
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
    'collections wait until the failures before this step are retried or dropped. Behind an endless source, an edit of the keys or totals first closes those that are open. Open collections take ' +
    'a bounded amount of memory. Past about 130,000, the oldest are read from disk, which is several times slower.\n\n' +
    'An average is the exact quotient, or the nearest double (34 digits for decimals) if that never ends. Distinct ' +
    'values are counted exactly, and are equal as keys are.\n\n' +
    'With a window, a collection also has the dates `window_start` and `window_end`, which is not part of it. In a ' +
    'run that ends, windows close at its end, in their order, so no record is late. Behind an endless source a ' +
    'window closes once a record comes whose time is `lateness` past its end. All close when no record has come ' +
    'for `wait`, which by default is the size plus the lateness. A record whose window has closed goes to `late`. ' +
    'One that is over a day ahead of both the clock and the other records fails, since it would close them all.\n\n' +
    'Any field may be a RecordPath, and is then named by its words: the key `toLowerCase(/city)` is ' +
    '`toLowerCase_city`, and `/items[*]/price` adds every item to `sum_items_price`.',
  keywords: [
    'group by',
    'aggregate',
    'sum',
    'count',
    'average',
    'mean',
    'min',
    'max',
    'distinct',
    'total',
    'batch',
    'window',
    'event time',
    'MergeRecord',
  ],
  keySettings: ['key', 'size', 'wait'],
  config,
  relationships: {
    success: 'A record for each collection.',
    late: { description: 'Records whose window had closed, unchanged.', when: { window: true } },
    failure:
      'Records with a value that cannot be added or compared, or with no time for their window. They are in no total.',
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
      title: 'The average of each minute',
      config: { window: { field: 'at', size: '1m' }, gather: false, average: ['ms'] },
      input: [
        { at: '2026-05-04T10:00:05Z', ms: 20 },
        { at: '2026-05-04T10:00:50Z', ms: 35 },
      ],
      output: {
        success: [
          {
            window_start: { $date: '2026-05-04T10:00:00.000Z' },
            window_end: { $date: '2026-05-04T10:01:00.000Z' },
            count: 2,
            average_ms: 27.5,
          },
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
    [settings.key, ...TOTAL_KINDS.map((kind) => settings[kind]), settings.window?.field ?? []]
      .flat()
      .flatMap((path) => path.reads),
  needsAllInput: true,
  stateSettings: ['key', 'gather', 'window', ...TOTAL_KINDS],
  rounds: 'ends',
  waitsForRunEnd: ({ wait, window }) =>
    wait === undefined && !window
      ? { setting: 'wait', advice: 'Set Wait or a window, so that every collection leaves.' }
      : undefined,
  start: async (settings, context) => (await import('./edited-settings.ts')).startCollecting(settings, config, context),
});
