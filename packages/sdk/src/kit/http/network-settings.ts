import { z } from 'zod';
import { filePath, setting } from '../../contract/settings.ts';

const advanced = { advanced: true };

/** The settings that every processor with an HTTP client has. */
export const networkSettings = {
  allowHosts: setting(
    z.array(z.string().min(1)).default([]),
    'Allowed private hosts',
    'Hosts, as "name" or "name:port", that a URL from a record, a response or a page may reach although their address is private.',
    advanced,
  ),
  proxy: setting(
    z
      .string()
      .regex(/^((https?|socks5):\/\/.+|none)$/, 'Write it like http://proxy.example.com:3128, or "none".')
      .optional(),
    'Proxy',
    'The URL of a proxy, or "none". By default HTTP_PROXY, HTTPS_PROXY and NO_PROXY apply.',
    advanced,
  ),
  ca: setting(
    filePath().optional(),
    'CA certificates',
    'A PEM file of authorities to trust besides the usual ones.',
    advanced,
  ),
};

export type NetworkConfig = z.output<z.ZodObject<typeof networkSettings>>;
