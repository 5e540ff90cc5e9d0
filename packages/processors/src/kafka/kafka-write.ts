import { RecordError } from '@millrace/records';
import type { StepBatch } from '@millrace/records/batch';
import { byFieldName, type Context, defineProcessor, setting, template } from '@millrace/sdk';
import { messageSink } from '@millrace/sdk/kit/messages/declarations';
import type { Message } from '@millrace/sdk/kit/messages/inbox';
import { checkFormat, sendSettings } from '@millrace/sdk/kit/messages/settings';
import { z } from 'zod';
import { accessSettings, brokers, connection, topic } from './settings.ts';

const config = z
  .strictObject({
    brokers,
    topic,
    key: setting(template().optional(), 'Key', 'Such as ${id}. Messages with one key go to one partition, in order.', {
      widget: 'expression',
      yields: 'text',
    }),
    ...sendSettings,
    ...accessSettings,
    headers: setting(byFieldName(template()).optional(), 'Headers', 'By name. A value may have ${...} in it.', {
      advanced: true,
    }),
    compression: setting(z.enum(['none', 'gzip', 'snappy']).default('none'), 'Compression', 'Of each request.', {
      advanced: true,
      labels: { none: 'None', gzip: 'Gzip', snappy: 'Snappy' },
    }),
    onEmptyKey: setting(
      z.enum(['fail', 'send']).default('fail'),
      'If the key is empty',
      'To copy a topic in which only some messages have a key, send them.',
      { advanced: true, labels: { fail: 'Fail the record', send: 'Send it with no key' } },
    ),
    onRemoved: setting(
      z.enum(['tombstone', 'send']).default('tombstone'),
      'If a record is marked removed',
      'Sources set the attribute change to "removed" for what is gone. A tombstone needs a key.',
      { advanced: true, labels: { tombstone: 'Send a tombstone', send: 'Send it like any other' } },
    ),
  })
  .superRefine(checkFormat);

export type WriteConfig = z.output<typeof config>;

function address({ key, headers = {}, onEmptyKey, onRemoved }: WriteConfig, batch: StepBatch, index: number): Message {
  const text = key?.text(batch, index);
  const isTombstone = onRemoved === 'tombstone' && batch.attribute(index, 'change') === 'removed';
  if (text === '' && (onEmptyKey === 'fail' || isTombstone))
    throw new RecordError('key_missing', `Its key, ${key?.source}, is empty.`);
  if (isTombstone && !key)
    throw new RecordError('key_missing', 'It is marked removed, and a tombstone needs a key. Set key or onRemoved.');
  return {
    key: text ? Buffer.from(text) : null,
    value: isTombstone ? null : undefined,
    headers: Object.entries(headers).map(([name, value]) => [name, Buffer.from(value.text(batch, index))]),
  };
}

function keyOf({ key }: WriteConfig, batch: StepBatch, index: number): string | undefined {
  try {
    return key?.text(batch, index) || undefined;
  } catch (error) {
    if (error instanceof RecordError) return undefined;
    throw error;
  }
}

export const kafkaWrite = defineProcessor<WriteConfig>({
  type: 'KafkaWrite',
  ...messageSink,
  summary: 'Sends each record to a Kafka topic.',
  description:
    'A record counts as sent once all in-sync replicas have it. After a crash or an outage some may be sent again, in ' +
    "their order. Keys go to the partitions that Java's client would choose. A message that the topic refuses, such " +
    'as one that is too large, fails alone.',
  icon: 'send',
  keywords: ['PublishKafka', 'producer', 'topic', 'stream', 'events', 'publish', 'avro', 'Redpanda', 'Confluent'],
  keySettings: ['topic', 'key'],
  config,
  connection,
  examples: [
    {
      title: 'Publish orders by customer',
      config: { brokers: ['kafka.example:9092'], topic: 'orders', key: '${customer}' },
      meanwhile: 'The broker takes the message.',
      input: [{ id: 1, customer: 'c-17' }],
      output: { success: [{ id: 1, customer: 'c-17' }] },
    },
  ],
  keysOf: (batch, settings) => settings.key && batch.map((index) => keyOf(settings, batch, index)),
  async preview(batch, settings) {
    const { previewMessages } = await import('@millrace/sdk/kit/messages/send');
    const messages = previewMessages(batch, settings, address.bind(undefined, settings));
    const lines = messages.map(({ key, value }) => `${key ? `${key}\t` : ''}${value ?? '(tombstone)'}\n`);
    return { target: settings.topic, text: lines.join('') };
  },
  async start(settings: WriteConfig, context: Context) {
    const { sendMessages } = await import('@millrace/sdk/kit/messages/send');
    const { kafkaSender } = await import('./sender.ts');
    return sendMessages(settings, context, {
      subject: `${settings.topic}-value`,
      address: address.bind(undefined, settings),
      sender: kafkaSender(settings, context),
    });
  },
});
