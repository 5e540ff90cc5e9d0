import { readFileSync } from 'node:fs';
import { z } from 'zod';
import type { Context } from '../../contract/context.ts';
import { Fault } from '../../contract/fault.ts';
import { filePath, secret, setting } from '../../contract/settings.ts';

export const tlsFiles = z.strictObject({
  ca: setting(filePath().optional(), 'CA file', "A PEM file with the authority that signed the server's certificate.", {
    widget: 'filePath',
    placeholder: 'The public authorities',
  }),
  certificate: setting(filePath().optional(), 'Client certificate', 'A PEM file, for a server that demands one.', {
    widget: 'filePath',
  }),
  key: setting(filePath().optional(), 'Client key', "A PEM file with the client certificate's private key.", {
    widget: 'filePath',
    placeholder: 'In the certificate file',
  }),
  passphrase: setting(secret().optional(), 'Key passphrase', 'Needed if the key is encrypted.', { widget: 'secret' }),
});

export interface TlsOptions {
  ca: string | undefined;
  cert: string | undefined;
  key: string | undefined;
  passphrase: string | undefined;
}

/** Undefined if no file is named. `code` is that of the Fault for a file that cannot be read. */
export function readTlsFiles(
  { ca, certificate, key = certificate, passphrase }: z.output<typeof tlsFiles> = {},
  context: Pick<Context, 'resolvePath'>,
  code: string,
): TlsOptions | undefined {
  const read = (file: string | undefined): string | undefined => {
    try {
      return file && readFileSync(context.resolvePath(file), 'utf8');
    } catch (error) {
      const reason = (error as NodeJS.ErrnoException).code;
      const place = file?.includes('-----BEGIN') ? 'given as text (give a path instead)' : file;
      throw new Fault(code, `The TLS file ${place} cannot be read: ${reason}.`);
    }
  };
  return ca || key ? { ca: read(ca), cert: read(certificate ?? key), key: read(key), passphrase } : undefined;
}

/** Whether a connection failed over a certificate or the handshake, which waiting does not fix. */
export function isTlsError({ code, message }: Error & { code?: unknown }): boolean {
  return /CERT|UNABLE_TO_VERIFY|ERR_SSL|ERR_OSSL|ERR_TLS/.test(String(code)) || /SSL routines/.test(message);
}
