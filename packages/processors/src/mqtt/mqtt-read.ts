import { defineProcessor, setting } from '@millrace/sdk';
import { messageSource } from '@millrace/sdk/kit/messages/declarations';
import { checkFormat, formatSettings } from '@millrace/sdk/kit/messages/settings';
import { z } from 'zod';
import { accessSettings, connection, url } from './settings.ts';

const isFilter = (text: string): boolean =>
  text.split('/').every((level, at, all) => /^([^+#\0]*|\+)$/.test(level) || (level === '#' && at === all.length - 1));

const config = z
  .strictObject({
    url,
    topic: setting(
      z.string().min(1).refine(isFilter, 'A + stands alone between slashes, and a # alone at the end.'),
      'Topic',
      'Such as sensors/+/temperature. A + stands for one level, and a # at the end for all below.',
    ),
    ...formatSettings,
    ...accessSettings,
    clientId: setting(z.string().min(1).optional(), 'Client id', 'Names its session. No other client may use it.', {
      advanced: true,
      placeholder: 'One of its own',
    }),
  })
  .superRefine(checkFormat);

export type ReadConfig = z.output<typeof config>;

export const mqttRead = defineProcessor<ReadConfig>({
  type: 'MqttRead',
  ...messageSource,
  summary: 'Receives the messages of an MQTT topic.',
  description:
    'Subscribes with QoS 1 in a lasting session, so the broker keeps messages while the flow is stopped. A message is ' +
    'acknowledged once its record is on disk, and after a crash the last ones may come again. Records get the ' +
    'attributes `mqtt.topic`, `mqtt.retained` and, for user properties, `mqtt.header.NAME`.',
  icon: 'radio-tower',
  keywords: ['ConsumeMQTT', 'subscribe', 'IoT', 'sensor', 'Mosquitto', 'stream', 'events'],
  keySettings: ['topic'],
  config,
  connection,
  subscription: {
    kind: 'session',
    describe: async (settings, context) => (await import('./receiver.ts')).describeSession(settings, context),
    drop: async (settings, context) => (await import('./receiver.ts')).dropSession(settings, context),
  },
  examples: [
    {
      title: 'Receive temperatures',
      config: { url: 'mqtt://broker.example', topic: 'sensors/+/temperature' },
      meanwhile: 'A sensor publishes {"celsius": 21.5}.',
      input: [],
      output: { success: [{ celsius: 21.5 }] },
    },
  ],
  // A message of QoS 0 is sent only once.
  rereadable: () => false,
  async *read(settings, context) {
    const { receiveMessages } = await import('@millrace/sdk/kit/messages/receive');
    const { MqttReceiver } = await import('./receiver.ts');
    yield* receiveMessages(settings, context, new MqttReceiver(settings, context));
  },
});
