import type { Context } from '@millrace/sdk';
import type { Message } from '@millrace/sdk/kit/messages/inbox';
import type { Refusal, Sender } from '@millrace/sdk/kit/messages/send';
import { KafkaClient } from './client.ts';
import { causeOf, kafkaFault } from './faults.ts';
import type { WriteConfig } from './kafka-write.ts';

const REFUSALS: Record<string, string> = {
  MESSAGE_TOO_LARGE: 'message_too_large',
  RECORD_LIST_TOO_LARGE: 'message_too_large',
  INVALID_RECORD: 'message_refused',
};
/** A broker hangs up on a request over its default limit, which would look like an outage for ever. */
const MAX_BYTES = 64 * 2 ** 20;

export function kafkaSender(settings: WriteConfig, context: Context): Sender<Message> {
  const client = new KafkaClient(settings, context);

  async function send(messages: Message[]): Promise<(Refusal | undefined)[]> {
    if ((messages[0]?.value?.length ?? 0) > MAX_BYTES)
      return [{ code: 'message_too_large', message: 'It is over the limit of 64 MB. Split it.' }];
    try {
      await client.send(messages, settings.compression);
      return messages.map(() => undefined);
    } catch (error) {
      const { type = '', message } = causeOf(error);
      const code = REFUSALS[type];
      if (!code) throw kafkaFault(error, settings);
      if (messages.length === 1) return [{ code, message: `The topic "${settings.topic}" refuses it: ${message}.` }];
      // The broker does not say which one it refused.
      const half = Math.ceil(messages.length / 2);
      return [...(await send(messages.slice(0, half))), ...(await send(messages.slice(half)))];
    }
  }

  return { send, close: () => client.close() };
}
