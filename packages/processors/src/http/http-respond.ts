import { Template } from '@millrace/records/languages';
import { compiled, defineProcessor, setting, template } from '@millrace/sdk';
import { z } from 'zod';
import { bodyShape, headerTemplates } from './fetch-settings.ts';

const status = z
  .preprocess((given) => (typeof given === 'number' ? `${given}` : given), z.string())
  .refine((text) => /^[2-5]\d\d$|\$\{/.test(text), 'Give a status from 200 to 599, or an expression.')
  .transform((text, context) => compiled(() => new Template(text), context));

const config = z.strictObject({
  status: setting(status.prefault('200'), 'Status', 'Such as 201, or ${code}.', {
    widget: 'expression',
    yields: 'text',
  }),
  body: setting(
    bodyShape().optional(),
    'Body',
    'JSON such as {"total": "${total}"}, in which a lone ${...} keeps its type, or text in quotes.',
    { widget: 'json', placeholder: 'The record, as JSON' },
  ),
  contentType: setting(template().optional(), 'Content type', 'Values in a text body are escaped for it.', {
    widget: 'expression',
    yields: 'text',
    placeholder: 'By the body',
  }),
  headers: setting(headerTemplates().optional(), 'Headers', 'Further headers of the answer.', { keyTitle: 'Header' }),
});

export type RespondConfig = z.output<typeof config>;

export const httpRespond = defineProcessor({
  type: 'HttpRespond',
  category: 'store',
  form: 'sink',
  effects: 'writes',
  icon: 'reply',
  summary: 'Answers the request that a record came from.',
  description:
    'For an HttpListen whose `answer` is `record` or `list`. The answer is sent once each record of the request has ' +
    'come here or left the flow; steps after this one are not waited for. A record whose caller has gone, as after ' +
    'a time-out or a restart, goes on to `success` and is counted as `unanswered`.',
  keywords: ['HandleHttpResponse', 'Respond to Webhook', 'reply', 'response', 'answer', 'API', 'endpoint'],
  keySettings: ['status'],
  config,
  relationships: { success: 'The records, unchanged.' },
  counters: ['unanswered'],
  examples: [
    {
      title: 'Confirm an order',
      config: { status: '201', body: { order: '${id}' } },
      attributes: { 'http.request.id': '3f2b8c1e-5a47-4d90-b6e2-0c9d1f7a8e54' },
      input: [{ id: 1 }],
      output: { success: [{ id: 1 }] },
    },
  ],
  // The caller's connection is there.
  isLocal: () => true,
  repliesToSource: true,
  start: async (settings, context) => (await import('./listen/respond.ts')).responder(settings, context),
  preview: async (batch, settings) => (await import('./listen/respond.ts')).describeResponses(batch, settings),
});
