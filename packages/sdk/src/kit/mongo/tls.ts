import { once } from 'node:events';
import { connect } from 'node:tls';
import type { MongoClientOptions, MongoOptions } from 'mongodb';
import { type Context, Fault } from '../../index.ts';
import { readTlsFiles } from '../tls/tls-files.ts';
import type { ConnectionConfig } from './settings.ts';

const PROBE_MS = 2000;

export function tlsOptions(
  { tls = {} }: Pick<ConnectionConfig, 'tls'>,
  context: Pick<Context, 'resolvePath'>,
): MongoClientOptions {
  const files = readTlsFiles(tls, context, 'mongo_tls_file');
  return files ? { tls: true, ...files } : {};
}

async function speaksTls(host: string, port: number): Promise<boolean> {
  const socket = connect({ host, port });
  try {
    await once(socket, 'secureConnect', { signal: AbortSignal.timeout(PROBE_MS) });
    return true;
  } catch (error) {
    // It showed a certificate, even if not one that is trusted by default.
    return /CERT|UNABLE_TO_VERIFY/.test(String((error as NodeJS.ErrnoException).code));
  } finally {
    socket.destroy();
  }
}

/**
 * A server that wants TLS, or another client certificate, just hangs up. So does a proxy whose server is still
 * starting, which is worth waiting for. Only the former completes a handshake.
 */
export async function tlsRefusal(
  { hosts: [first], tls, cert, tlsCertificateKeyFile }: MongoOptions,
  hosts: string,
): Promise<Fault | undefined> {
  if (!first?.host || !first.port || !(await speaksTls(first.host, first.port))) return undefined;
  const advice = !tls
    ? 'It demands TLS. Fill in the TLS settings, or add tls=true to the URI.'
    : cert || tlsCertificateKeyFile
      ? 'It does not accept the client certificate. Check who signed it, and that it has not expired.'
      : 'It seems to demand a client certificate. Give one in the TLS settings.';
  return new Fault('mongo_tls_failed', `MongoDB at ${hosts} hangs up. ${advice}`);
}
