import type { Chunk, Decoded } from '../../contract/definition.ts';
import type { ReceiveSettings } from './settings.ts';

/** What a source that reads with `receiveMessages` declares. */
export const messageSource = {
  form: 'source',
  category: 'source',
  effects: 'reads',
  relationships: {
    success: 'A record for each message.',
    failure: 'Messages that could not be read, as {"text": ...}, with "base64" if they are not text.',
  },
  endless: (): boolean => true,
  decode: async (chunk: Omit<Chunk, 'position'>, settings: ReceiveSettings): Promise<Decoded> =>
    (await import('./decode.ts')).decodeMessages(chunk, settings),
} as const;

/** What a sink that starts with `sendMessages` declares. */
export const messageSink = {
  form: 'sink' as const,
  category: 'store' as const,
  effects: 'writes' as const,
  relationships: { success: 'Records that the broker has.', failure: 'Records that cannot be sent.' },
  counters: ['sent'],
};
