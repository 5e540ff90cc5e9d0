import { compileFunction } from 'node:vm';
import { defineProcessor, duration, setting, size } from '@millrace/sdk';
import { z } from 'zod';
import { SCRIPT_PARAMETERS } from './driver.ts';

const OWN_RELATIONSHIPS = ['success', 'dropped', 'failure'];

/** The code is only parsed here, and never run outside the sandbox. */
function mistakeIn(code: string): string | undefined {
  try {
    compileFunction(`'use strict'; ${code}`, SCRIPT_PARAMETERS, { filename: 'script' });
  } catch (error) {
    const { stack = '', message } = error as Error;
    return `Line ${/^script:(\d+)/.exec(stack)?.[1] ?? 1}: ${message}.`;
  }
  if (/\breturn\b/.test(code)) return undefined;
  return 'The script returns nothing, so it would drop every record. End it with "return record;".';
}

const config = z.strictObject({
  code: setting(
    z.string().superRefine((code, context) => {
      const mistake = mistakeIn(code);
      if (mistake) context.addIssue(mistake);
    }),
    'JavaScript',
    'Runs for each record, with record, attributes and route(name). Return a record, a list of them, or null to drop it.',
    { widget: 'code', placeholder: 'record.total = record.price * record.qty;\nreturn record;' },
  ),
  relationships: setting(
    z
      .array(
        z
          .string()
          .min(1)
          .refine((name) => !OWN_RELATIONSHIPS.includes(name), 'Every script has this one already.'),
      )
      .refine((names) => new Set(names).size === names.length, 'Give each name once.')
      .default([]),
    'More relationships',
    'The names that the script may give to route(name).',
  ),
  timeLimit: setting(
    duration()
      .refine((ms) => ms >= 1 && ms <= 3_600_000, 'Give from 1ms to 1h.')
      .prefault('1s'),
    'Time limit',
    'How long one record may take.',
    { advanced: true, widget: 'duration' },
  ),
  memoryLimit: setting(
    size()
      .refine((bytes) => bytes >= 16e6 && bytes <= 2 ** 31, 'Give from 16MB to 2GB.')
      .prefault('128MB'),
    'Memory limit',
    'All the memory that the sandbox may take, in each thread.',
    { advanced: true, widget: 'size' },
  ),
});

export type ScriptConfig = z.output<typeof config>;

export const script = defineProcessor({
  type: 'Script',
  category: 'transform',
  form: 'step',
  effects: 'none',
  icon: 'square-code',
  summary: 'Runs your JavaScript on each record, in a sandbox.',
  description:
    'The code is the body of a function. It may change `record` and `attributes`, call `route(name)` and ' +
    '`console.log`, and throw to fail the record. It runs in QuickJS, with no files, network, timers or modules; ' +
    'globals are not shared between threads and do not last. Values that it leaves alone keep their exact spelling. ' +
    'Integers beyond 2^53 are BigInts, and typed values are objects such as `{$date: "..."}`. In arithmetic, `<` and `==` a ' +
    'decimal acts as the nearest double and a date as its milliseconds, and in a template each is its text. A record whose script ' +
    'throws, passes a limit, or gives NaN fails alone and unchanged.\n\n' +
    'Most of its time goes into handing records over. A script that names its fields, as in `record.total`, and ends ' +
    'with `return record` is given only those, and is quicker than one with `...record`.',
  keywords: ['javascript', 'js', 'code', 'function', 'custom', 'map', 'filter', 'ExecuteScript'],
  keySettings: [],
  config,
  relationshipsFrom: 'relationships',
  relationships: {
    success: 'What the script returned.',
    dropped: 'Records for which it returned nothing, unchanged.',
    failure: 'Records for which it threw or passed a limit, unchanged, with the reason and the line.',
  },
  examples: [
    {
      title: 'Work out a field, and drop empty orders',
      config: { code: 'if (record.qty === 0) return null;\nrecord.total = record.price * record.qty;\nreturn record;' },
      input: [
        { price: 4, qty: 3 },
        { price: 9, qty: 0 },
      ],
      output: { success: [{ price: 4, qty: 3, total: 12 }], dropped: [{ price: 9, qty: 0 }] },
    },
    {
      title: 'Make several records, and choose their way',
      config: {
        code: "if (record.urgent) route('urgent');\nreturn record.to.split(',').map((to) => ({ to }));",
        relationships: ['urgent'],
      },
      input: [{ to: 'sales,stock' }, { to: 'desk', urgent: true }],
      output: { success: [{ to: 'sales' }, { to: 'stock' }], urgent: [{ to: 'desk' }] },
    },
  ],
  start: async (settings, context) => new (await import('./script-step.ts')).ScriptStep(settings, context),
});
