import { defineProcessor, duration, setting } from '@millrace/sdk';
import { z } from 'zod';
import { Pace } from './pace.ts';
import { ThrottleStep } from './throttle-step.ts';

export const throttle = defineProcessor({
  type: 'Throttle',
  category: 'route',
  form: 'stateful',
  effects: 'none',
  icon: 'gauge',
  summary: 'Lets records through at a steady rate.',
  description:
    'Records keep their order and are spread evenly: 120 per minute is one every half second. Those that wait stay ' +
    'in the queue on disk, which pauses the source when it is full. The pace is kept across runs and restarts, and ' +
    'a pause earns no burst. Previews and flow tests do not wait.',
  keywords: ['ControlRate', 'rate limit', 'delay', 'slow', 'pace', 'wait', 'quota'],
  config: z.strictObject({
    records: setting(z.int().min(1), 'Records', 'The most that pass in any one period.'),
    per: setting(
      duration()
        .refine((ms) => ms > 0, 'Give a period longer than 0, such as 1s.')
        .prefault('1s'),
      'Per',
      'The period.',
    ),
  }),
  relationships: { success: 'The records, unchanged.' },
  examples: [
    {
      title: 'Ten a second',
      config: { records: 10, per: '1s' },
      input: [{ id: 1 }, { id: 2 }],
      output: { success: [{ id: 1 }, { id: 2 }] },
    },
  ],
  inParts: true,
  // On a worker, answers could overtake each other on their way to the commit.
  isLocal: () => true,
  async start({ records, per }, { state, answerHttp }) {
    const isFlowTest = answerHttp !== undefined;
    if (isFlowTest) return { onBatch() {} };
    const { at = 0, count = 0 } = ((await state.get('last')) ?? {}) as { at?: number; count?: number };
    const leftMs = Math.min(count / records, 1) * per - Math.max(0, Date.now() - at);
    return new ThrottleStep(new Pace(records, per, performance.now() + leftMs), state);
  },
});
