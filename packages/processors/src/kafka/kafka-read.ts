import { defineProcessor, duration, setting } from '@millrace/sdk';
import { messageSource } from '@millrace/sdk/kit/messages/declarations';
import { checkFormat, formatSettings } from '@millrace/sdk/kit/messages/settings';
import { z } from 'zod';
import { accessSettings, brokers, connection, topic } from './settings.ts';

const config = z
  .strictObject({
    brokers,
    topic,
    group: setting(
      z.string().min(1).optional(),
      'Consumer group',
      'Members of one group share the partitions. Choose a new one to read the topic again.',
      { placeholder: 'One of its own' },
    ),
    from: setting(z.enum(['earliest', 'latest']).default('earliest'), 'Begin with', 'Where a new group starts.', {
      labels: { earliest: 'The oldest message', latest: 'The next message' },
    }),
    ...formatSettings,
    keyFormat: setting(z.enum(['text', 'avro']).default('text'), 'Key format', 'How the key becomes kafka.key.', {
      showWith: 'registry',
      labels: { text: 'Text', avro: 'Avro' },
    }),
    ...accessSettings,
    keyField: setting(
      z.string().min(1).default('key'),
      "Field for a tombstone's key",
      'A tombstone is a record with only this field. If its key is a JSON object, it is that object.',
      { advanced: true },
    ),
    onExpired: setting(
      z.enum(['stop', 'continue']).default('stop'),
      'When unread messages were deleted',
      "That happens if the flow falls further behind than the topic's retention.",
      { advanced: true, labels: { stop: 'Stop', continue: 'Warn and go on' } },
    ),
    sessionTimeout: setting(
      duration()
        .prefault('10s')
        .refine((ms) => ms >= 1000 && ms <= 1_800_000, 'Give a time from 1s to 30m. Most brokers want at least 6s.'),
      'Session timeout',
      'How long the group waits for a member that has gone silent, and so how long a start after a crash takes.',
      { advanced: true },
    ),
  })
  .superRefine(checkFormat);

export type ReadConfig = z.output<typeof config>;

export const kafkaRead = defineProcessor<ReadConfig>({
  type: 'KafkaRead',
  ...messageSource,
  summary: 'Reads the messages of a Kafka topic.',
  description:
    'Each message becomes a record, once and in the order of its partition, also after a crash. Records get the attributes ' +
    '`kafka.topic`, `kafka.partition`, `kafka.offset`, `kafka.timestamp`, `kafka.key` and `kafka.header.NAME`. A tombstone is ' +
    'a record with its key, and the attribute `change` set to `removed`. Messages of aborted transactions are left out.',
  icon: 'radio-tower',
  keywords: ['ConsumeKafka', 'consumer', 'topic', 'stream', 'events', 'subscribe', 'avro', 'Redpanda', 'Confluent'],
  keySettings: ['topic', 'group'],
  config,
  connection,
  subscription: {
    kind: 'consumer group',
    describe: async (settings, context) => (await import('./inspect.ts')).describeGroup(settings, context),
  },
  examples: [
    {
      title: 'Read orders',
      config: { brokers: ['kafka.example:9092'], topic: 'orders', group: 'warehouse' },
      meanwhile: 'A program sends {"id": 1, "total": 12.5} to the topic.',
      input: [],
      output: { success: [{ id: 1, total: 12.5 }] },
    },
  ],
  async *read(settings, context) {
    const { receiveMessages } = await import('@millrace/sdk/kit/messages/receive');
    const { KafkaReceiver } = await import('./receiver.ts');
    yield* receiveMessages(settings, context, new KafkaReceiver(settings, context));
  },
});
