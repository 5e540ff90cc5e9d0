import { quote, RecordError } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import { type Context, defineProcessor, setting, template } from '@millrace/sdk';
import { messageSink } from '@millrace/sdk/kit/messages/declarations';
import type { Message } from '@millrace/sdk/kit/messages/inbox';
import { checkFormat, sendSettings } from '@millrace/sdk/kit/messages/settings';
import { z } from 'zod';
import { accessSettings, connection, url } from './settings.ts';

/** A broker hangs up on a topic with any of these. */
const FORBIDDEN = /[+#\p{Cc}\p{Cs}\p{Noncharacter_Code_Point}]/u;
const MAX_TOPIC_BYTES = 65_535;

const config = z
  .strictObject({
    url,
    topic: setting(template(), 'Topic', 'Such as alerts/${room}. A field fills one level, so it may have no slash.'),
    retain: setting(z.boolean().default(false), 'Retain', "Later subscribers get each topic's last message."),
    ...sendSettings,
    ...accessSettings,
  })
  .superRefine(checkFormat)
  .superRefine(({ topic, format, subject }, context) => {
    if (topic.source === '' || topic.parts.some((part) => typeof part === 'string' && FORBIDDEN.test(part)))
      context.addIssue({ code: 'custom', path: ['topic'], message: 'Give a topic, with no + or # in it.' });
    if (format === 'avro' && !subject)
      context.addIssue({ code: 'custom', path: ['subject'], message: "Give the registry's name for the schema." });
  });

export type WriteConfig = z.output<typeof config>;

export interface Publication extends Message {
  topic: string;
}

function address({ topic: template }: WriteConfig, batch: StepBatch, index: number): Publication {
  const refuse = (reason: string): never => {
    throw new RecordError('invalid_topic', `${template.source} gives no topic for it: ${reason}.`);
  };
  // A topic that is one expression, such as ${mqtt.topic}, is meant to have all the levels.
  const levels = (text: string): string => {
    if (text === '') refuse('a value is empty');
    if (FORBIDDEN.test(text) || (template.parts.length > 1 && text.includes('/')))
      refuse(`${quote(text)} has a wildcard, a slash or a control character`);
    return text;
  };
  const topic = template.text(batch, index, levels);
  return Buffer.byteLength(topic) > MAX_TOPIC_BYTES ? refuse('it is over 64 KB long') : { topic };
}

export const mqttWrite = defineProcessor<WriteConfig>({
  type: 'MqttWrite',
  ...messageSink,
  summary: 'Publishes each record to an MQTT topic.',
  description:
    'Publishes with QoS 1, in order. A record counts as sent once the broker has acknowledged it, and after a crash or ' +
    'an outage some may be sent again. A message that the broker refuses fails alone.',
  icon: 'send',
  keywords: ['PublishMQTT', 'publish', 'IoT', 'Mosquitto', 'events'],
  keySettings: ['topic'],
  config,
  connection,
  examples: [
    {
      title: 'Publish an alert for each room',
      config: { url: 'mqtt://broker.example', topic: 'alerts/${room}' },
      meanwhile: 'The broker takes the message.',
      input: [{ room: 'cellar', celsius: 31 }],
      output: { success: [{ room: 'cellar', celsius: 31 }] },
    },
  ],
  async preview(batch, settings) {
    const { previewMessages } = await import('@millrace/sdk/kit/messages/send');
    const messages = previewMessages(batch, settings, address.bind(undefined, settings));
    return { target: settings.topic.source, text: messages.map(({ topic, value }) => `${topic}\t${value}\n`).join('') };
  },
  async start(settings: WriteConfig, context: Context) {
    const { sendMessages } = await import('@millrace/sdk/kit/messages/send');
    const { MqttSender } = await import('./sender.ts');
    return sendMessages(settings, context, {
      address: address.bind(undefined, settings),
      sender: new MqttSender(settings, context),
    });
  },
});
