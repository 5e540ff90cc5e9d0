// The address that a request was made to, which a proxy in front tells in headers. Only a proxy or a program can set
// those: a page of another origin would need a preflight, which is never granted.

import type { IncomingMessage } from 'node:http';

/** Each proxy of a chain adds its own, and the first is the browser's. */
function forwarded({ headers }: IncomingMessage, what: 'host' | 'port' | 'proto'): string | undefined {
  return headers[`x-forwarded-${what}`]?.toString().split(',', 1)[0]?.trim() || undefined;
}

/** The hosts that the request names, perhaps with ports. The browser's is first. */
export function hostsOf(request: IncomingMessage): string[] {
  return [forwarded(request, 'host') ?? [], request.headers.host ?? ''].flat();
}

/** A proxy may leave the port out of the host, and give it apart. */
function withPort(host: string, request: IncomingMessage): string {
  const port = forwarded(request, 'port');
  return port && /^\d{1,5}$/.test(port) && !/:\d+$/.test(host) ? `${host}:${port}` : host;
}

/** Whether a page with this `Origin` was loaded from where the request goes. */
export function isOwnOrigin(origin: string, request: IncomingMessage): boolean {
  const page = URL.parse(origin);
  const hosts = hostsOf(request).flatMap((host) => [host, withPort(host, request)]);
  return page !== null && hosts.some((host) => URL.parse(`${page.protocol}//${host}`)?.host === page.host);
}

export function publicOrigin(request: IncomingMessage): string {
  const protocol = 'encrypted' in request.socket || forwarded(request, 'proto') === 'https' ? 'https' : 'http';
  const [host] = hostsOf(request) as [string];
  return (URL.parse(`${protocol}://${withPort(host, request)}`) ?? new URL(`${protocol}://${host}`)).origin;
}
