import { defineProcessor, secret, setting, size } from '@millrace/sdk';
import { z } from 'zod';

function isListenable(text: string): boolean {
  const url = URL.parse(text);
  return url?.protocol === 'http:' && !url.search && !url.hash && !url.username;
}

const config = z.strictObject({
  url: setting(
    z
      .string()
      .refine(isListenable, 'Write it like http://127.0.0.1:8420/orders. For https, put a reverse proxy in front.')
      .default('http://127.0.0.1:8420/'),
    'URL',
    'Where senders POST. At 127.0.0.1 only this machine can reach it, and at 0.0.0.0 any can.',
  ),
  token: setting(
    secret().trim().min(12, 'Give a token of at least 12 characters.'),
    'Token',
    'Senders give it as "Authorization: Bearer TOKEN", or else as ?token=TOKEN.',
    { widget: 'secret' },
  ),
  maxSize: setting(
    size().prefault('10MB'),
    'Largest request',
    'A larger body, counted after decompression, gets 413.',
    {
      advanced: true,
    },
  ),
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
    'credentials. Each listener needs a port of its own.',
  keywords: ['ListenHTTP', 'HandleHttpRequest', 'webhook', 'endpoint', 'server', 'receive', 'push', 'POST'],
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
