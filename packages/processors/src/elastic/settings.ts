import { duration, secret, setting } from '@millrace/sdk';
import { networkSettings } from '@millrace/sdk/kit/http/network-settings';
import { z } from 'zod';

const INDEX_NAME = /^[^\p{Lu}\\/*?"<>|,#:\s_+.-][^\p{Lu}\\/*?"<>|,#:\s]{0,250}$/u;

const hidden = (title: string, description: string) =>
  setting(secret().min(1).optional(), title, description, { widget: 'secret', advanced: true });

export const urlSetting = setting(
  z.url({ protocol: /^https?$/, error: 'Give a URL such as http://localhost:9200.' }),
  'URL',
  'The Elasticsearch or OpenSearch server, such as http://localhost:9200.',
  { widget: 'uri' },
);

export const indexSetting = setting(
  z
    .string()
    .regex(
      INDEX_NAME,
      'An index name is in lower case, starts with a letter or digit, and has no space or any of \\ / * ? " < > | , # :',
    ),
  'Index',
  'The name of an index, or of an alias for one.',
);

export const accessSettings = {
  user: setting(z.string().min(1).optional(), 'User', 'Signs in as this user, in place of any in the URL.', {
    advanced: true,
  }),
  password: hidden('Password', "The user's password, as it is: nothing needs escaping."),
  apiKey: hidden('API key', "Elasticsearch's encoded API key, in place of a user."),
  timeout: setting(duration().prefault('2m'), 'Timeout', 'How long one request may take.', { advanced: true }),
  proxy: networkSettings.proxy,
  ca: networkSettings.ca,
};

export type ServerConfig = z.output<z.ZodObject<typeof accessSettings>> & { url: string; index: string };

/** One server has many names, so the server is left out. */
export const place = <Config extends ServerConfig>({ index }: Config): string => `elastic:${index}`;
