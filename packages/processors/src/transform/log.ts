import { defineProcessor, setting } from '@millrace/sdk';
import { z } from 'zod';

const LONGEST_LINE = 2000;

/** JSON lets these through, and a terminal would obey some of them. */
const CONTROLS = /[\u007f-\u009f]/g;

function printable(json: string): string {
  const shown = json.length > LONGEST_LINE ? `${json.slice(0, LONGEST_LINE)}… (${json.length} characters)` : json;
  return shown.replace(CONTROLS, (control) => `\\u00${control.charCodeAt(0).toString(16)}`);
}

export const log = defineProcessor({
  type: 'Log',
  category: 'store',
  form: 'sink',
  effects: 'none',
  icon: 'scroll-text',
  summary: 'Prints records, and passes them on.',
  description:
    "Prints each record to the engine's log (standard error), with the reason if it has failed. It can end a flow or " +
    `sit in the middle of one. It prints up to a limit in each run, and up to ${LONGEST_LINE} characters of a record. ` +
    'To get all the data on standard output, use WriteFile with the path `-`.',
  keywords: ['print', 'debug', 'console', 'show', 'inspect', 'tap', 'LogAttribute', 'LogMessage'],
  keySettings: ['message'],
  config: z.strictObject({
    message: setting(z.string().default(''), 'Message', 'Text to print before each record.'),
    limit: setting(z.int().min(0).default(100), 'Limit', 'The most records to print in one run. All are passed on.'),
    attributes: setting(z.boolean().default(false), 'Print attributes', 'Also prints attributes, such as file.line.'),
  }),
  relationships: { success: 'Every record, unchanged.' },
  examples: [
    {
      title: 'Look at what passes',
      config: { message: 'Order' },
      input: [{ id: 1 }],
      output: { success: [{ id: 1 }] },
    },
  ],
  canStartOver: () => true,
  start({ message, limit, attributes }, context) {
    let seen = 0;
    return {
      onBatch(batch) {
        for (let index = 0; index < batch.size && seen + index < limit; index++) {
          const about = attributes ? batch.attributesOf(index) : batch.attribute(index, 'error.message');
          const parts = [message, printable(batch.text(index)), about && printable(JSON.stringify(about))];
          context.log(parts.filter(Boolean).join(' '));
        }
        if (seen <= limit && seen + batch.size > limit)
          context.log(`Further records are not printed: limit is ${limit}.`);
        seen += batch.size;
      },
    };
  },
});
