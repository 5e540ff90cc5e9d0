/** A path on a server. It is not a URL: `?`, `#`, `%` and spaces in it mean themselves. */
const REMOTE = /^(s3|sftp):\/\/([^/]*)\/?(.*)$/s;

export interface Address {
  scheme: 's3' | 'sftp';
  /** The bucket, or `user@host:port`. */
  authority: string;
  /** With no slash before it. */
  key: string;
}

export const isRemote = (file: string): boolean => file.startsWith('s3://') || file.startsWith('sftp://');

export function addressOf(file: string): Address {
  const [, scheme, authority = '', key = ''] = REMOTE.exec(file) ?? [];
  return { scheme: scheme as Address['scheme'], authority, key };
}

/** Paths with the same server share a connection, and a file can be moved between them. It is empty for this machine. */
export function serverOf(file: string): string {
  if (!isRemote(file)) return '';
  const { scheme, authority } = addressOf(file);
  return scheme === 's3' ? scheme : authority;
}

export function accountOf(file: string): { user: string; host: string; port: number } | undefined {
  const [, user, host, port = 22] =
    /^([^:]+)@([\w.-]+|\[[\da-f:.]+\])(?::(\d+))?$/i.exec(addressOf(file).authority) ?? [];
  if (!user || !host || Number(port) < 1 || Number(port) > 65_535) return undefined;
  return { user: user.replace(/(%[\da-f]{2})+/gi, fromHex), host: host.replace(/[[\]]/g, ''), port: Number(port) };
}

const fromHex = (escapes: string): string => Buffer.from(escapes.replaceAll('%', ''), 'hex').toString();
