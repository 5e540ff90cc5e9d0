import { defineProcessor, duration, secret, setting, size } from '@millrace/sdk';
import { z } from 'zod';
import { METHODS, mayLackBody } from './listen/methods.ts';

function isListenable(text: string): boolean {
  const url = URL.parse(text);
  return url?.protocol === 'http:' && !url.search && !url.hash && !url.username;
}

const signingSecret = setting(secret().trim().min(1), 'Secret', 'The one that the sender signs with.', {
  widget: 'secret',
});

const signature = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('github'), secret: signingSecret }).meta({ title: 'GitHub' }),
  z
    .strictObject({
      type: z.literal('stripe'),
      secret: signingSecret,
      tolerance: setting(duration().prefault('5m'), 'Tolerance', "How far the signature's time may be from now."),
    })
    .meta({ title: 'Stripe' }),
]);

const config = z
  .strictObject({
    url: setting(
      z
        .string()
        .refine(isListenable, 'Write it like http://127.0.0.1:8420/orders. For https, put a reverse proxy in front.')
        .default('http://127.0.0.1:8420/'),
      'URL',
      'Where senders POST. At 127.0.0.1 only this machine can reach it, and at 0.0.0.0 any can. /* at its end takes all paths below.',
    ),
    token: setting(
      secret().trim().min(12, 'Give a token of at least 12 characters.').optional(),
      'Token',
      'Senders give it as "Authorization: Bearer TOKEN", or else as ?token=TOKEN.',
      { widget: 'secret' },
    ),
    signature: setting(signature.optional(), 'Signature', 'Checks an HMAC of the body. It then needs no token.', {
      placeholder: 'None',
    }),
    answer: setting(
      z.enum(['accepted', 'record', 'list']).default('accepted'),
      'Answer',
      'That the records are on disk, or what HttpRespond makes of them.',
      { labels: { accepted: 'Accepted, at once', record: "The flow's result", list: "A list of the flow's results" } },
    ),
    timeout: setting(duration().prefault('30s'), 'Timeout', 'A caller that has no result by then gets 504.', {
      showWhen: { answer: ['record', 'list'] },
    }),
    methods: setting(
      z.array(z.enum(METHODS)).min(1).default(['POST', 'PUT']),
      'Methods',
      'A GET or DELETE with no body is one record, of its query parameters.',
      { advanced: true, labels: Object.fromEntries(METHODS.map((name) => [name, name])) },
    ),
    maxSize: setting(
      size().prefault('10MB'),
      'Largest request',
      'A larger body, counted after decompression, gets 413.',
      { advanced: true },
    ),
  })
  .refine(({ token, signature }) => token !== undefined || signature !== undefined, {
    path: ['token'],
    message: 'Give a token or a signature, so that not everyone can send records.',
  })
  .refine(({ token, signature, methods }) => token !== undefined || !signature || !methods.some(mayLackBody), {
    path: ['methods'],
    message: 'A signature covers only the body, so GET and DELETE need a token.',
  });

export type ListenConfig = z.output<typeof config>;

export const httpListen = defineProcessor({
  type: 'HttpListen',
  category: 'source',
  form: 'source',
  effects: 'reads',
  icon: 'webhook',
  summary: 'Receives records that other programs POST to it.',
  description:
    'Takes JSON, JSON Lines, CSV, TSV or a form, also with files, and answers 200 only once the records are on disk. A request is ' +
    'accepted whole or not at all: a bad body gets 400 with the reason, and a large one 413. While the flow is full ' +
    'or stopping, senders get 503 with `Retry-After`. Records get `http.header.NAME` and `http.query.NAME`, but for ' +
    'credentials. It can check the signatures of GitHub and Stripe, and with HttpRespond it answers with the ' +
    "flow's result. Each listener needs a port of its own.",
  keywords: [
    'ListenHTTP',
    'HandleHttpRequest',
    'webhook',
    'endpoint',
    'server',
    'receive',
    'push',
    'POST',
    'HMAC',
    'API',
  ],
  keySettings: ['url'],
  config,
  relationships: { success: "Each request's records." },
  counters: ['requests'],
  examples: [
    {
      title: 'Receive orders',
      config: { url: 'http://127.0.0.1:8420/orders', token: '#{webhook_token}' },
      meanwhile: 'A program POSTs [{"id": 1}, {"id": 2}].',
      input: [],
      output: { success: [{ id: 1 }, { id: 2 }] },
    },
  ],
  // Senders need to know its address.
  isLocal: () => true,
  rereadable: () => false,
  endless: () => true,
  async *read(settings, context) {
    yield* (await import('./listen/listen.ts')).listen(settings, context);
  },
  decode: async (chunk) => (await import('@millrace/sdk/kit/http/received')).decodeReceived(chunk),
});
