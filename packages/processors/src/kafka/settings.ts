import { defineConnection, secret, setting } from '@millrace/sdk';
import { registrySetting } from '@millrace/sdk/kit/messages/settings';
import { tlsFiles } from '@millrace/sdk/kit/tls/tls-files';
import { z } from 'zod';

const broker = z
  .string()
  .trim()
  .regex(/^[\w.-]+:\d{1,5}$/, 'Write each broker as host:port, such as kafka.example.com:9092.');

export const brokers = setting(z.array(broker).min(1), 'Brokers', 'One or more as host:port. They name the others.');

export const topic = setting(
  z.string().regex(/^[\w.-]{1,249}$/, 'A topic has up to 249 letters, digits, dots, dashes and underscores.'),
  'Topic',
  'The name of one topic.',
);

export const accessSettings = {
  useTls: setting(z.boolean().default(false), 'Use TLS', 'Hosted Kafka needs it.'),
  username: setting(z.string().min(1).optional(), 'User', 'For SASL: a user, or an API key.'),
  password: setting(secret().optional(), 'Password', 'Or the API secret.', { showWith: 'username' }),
  mechanism: setting(
    z.enum(['plain', 'scram-sha-256', 'scram-sha-512']).default('plain'),
    'SASL mechanism',
    'PLAIN sends the password as it is, so use it with TLS.',
    {
      showWith: 'username',
      labels: { plain: 'PLAIN', 'scram-sha-256': 'SCRAM-SHA-256', 'scram-sha-512': 'SCRAM-SHA-512' },
    },
  ),
  tls: setting(tlsFiles.optional(), 'TLS files', 'Giving any of these turns TLS on.', { advanced: true }),
};

const connectionSettings = z.object({ brokers, topic, ...accessSettings, registry: registrySetting() });

export type ConnectionSettings = z.output<typeof connectionSettings>;

export const connection = defineConnection({
  config: connectionSettings,
  check: async (settings, context) => (await import('./inspect.ts')).check(settings, context),
});
