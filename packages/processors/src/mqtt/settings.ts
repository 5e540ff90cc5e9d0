import { defineConnection, secret, setting } from '@millrace/sdk';
import { registrySetting } from '@millrace/sdk/kit/messages/settings';
import { tlsFiles } from '@millrace/sdk/kit/tls/tls-files';
import { z } from 'zod';

export const url = setting(
  z
    .string()
    .trim()
    .refine(
      (text) => /^mqtts?:\/\/[^/]/.test(text) && URL.canParse(text),
      'Write it like mqtts://broker.example.com:8883.',
    ),
  'URL',
  'mqtt://host:port, or mqtts:// for TLS.',
  { widget: 'uri' },
);

export const accessSettings = {
  username: setting(z.string().min(1).optional(), 'User', 'If the broker wants one.'),
  password: setting(secret().optional(), 'Password', "That user's.", { showWith: 'username' }),
  version: setting(
    z.enum(['5', '3.1.1']).default('5'),
    'MQTT version',
    'In 3.1.1 a broker cannot say that it refuses a message.',
    { advanced: true },
  ),
  tls: setting(tlsFiles.optional(), 'TLS files', 'Giving any of these turns TLS on.', { advanced: true }),
};

const connectionSettings = z.object({ url, ...accessSettings, registry: registrySetting() });

export type ConnectionSettings = z.output<typeof connectionSettings>;

export const connection = defineConnection({
  config: connectionSettings,
  check: async (settings, context) => (await import('./client.ts')).check(settings, context),
});
