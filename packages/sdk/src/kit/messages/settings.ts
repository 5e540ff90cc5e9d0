import { z } from 'zod';
import { filePath, jsonValue, secret, setting } from '../../contract/settings.ts';

const forAvro = { showWhen: { format: ['avro'] } };
const labels = { json: 'JSON', text: 'Text', avro: 'Avro, with a schema registry' };

const registry = z.strictObject({
  url: setting(
    z
      .string()
      .regex(/^https?:\/\/[^/?#@]+(\/[^?#]*)?$/, 'Write it like https://registry.example.com, with no password.'),
    'URL',
    "A registry with Confluent's API.",
  ),
  username: setting(z.string().optional(), 'User', 'Or the API key.'),
  password: setting(secret().optional(), 'Password', 'Or the API secret.'),
  ca: setting(filePath().optional(), 'CA file', 'A PEM file of authorities to trust besides the usual ones.'),
});

export const registrySetting = () =>
  setting(registry.optional(), 'Schema registry', 'Where the Avro schemas are.', forAvro);

export const formatSettings = {
  format: setting(
    z.enum(['json', 'text', 'avro']).default('json'),
    'Format',
    'A message is one record. Text is the field "text".',
    { labels },
  ),
  registry: registrySetting(),
};

export const sendSettings = {
  ...formatSettings,
  subject: setting(z.string().min(1).optional(), 'Subject', "The registry's name for the schema.", {
    ...forAvro,
    placeholder: 'TOPIC-value',
  }),
  schema: setting(jsonValue().optional(), 'Schema', 'An Avro schema, which is registered under the subject.', {
    ...forAvro,
    placeholder: "The subject's latest",
  }),
};

export type RegistrySettings = z.output<typeof registry>;
export type SendSettings = z.output<z.ZodObject<typeof sendSettings>>;
export type ReceiveSettings = z.output<z.ZodObject<typeof formatSettings>> & {
  /** For a broker whose messages have keys. */
  keyFormat?: 'text' | 'avro';
  keyField?: string;
};

/** For a `superRefine`. */
export function checkFormat({ format, keyFormat, registry }: ReceiveSettings, context: z.RefinementCtx): void {
  if (registry || (format !== 'avro' && keyFormat !== 'avro')) return;
  context.addIssue({ code: 'custom', path: ['registry'], message: 'Avro messages need the URL of a schema registry.' });
}
