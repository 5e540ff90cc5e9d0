import type { LookupAddress } from 'node:dns';
import type { LookupFunction } from 'node:net';
import ipaddr from 'ipaddr.js';
import { HttpError } from './http-error.ts';

export type Resolver = (hostname: string) => Promise<LookupAddress[]>;

/** Whether an IP address is anything but an ordinary one of the public internet. */
export function isPrivateAddress(text: string): boolean {
  const address = ipaddr.process(text);
  // On a network with NAT64, every IPv4 host appears under this prefix.
  if (address.range() === 'rfc6052') return isPrivateAddress(address.toByteArray().slice(12).join('.'));
  const isGlobal = address.kind() === 'ipv4' || (address.toByteArray()[0] as number) >> 5 === 1;
  return !isGlobal || address.range() !== 'unicast';
}

export function blocked(host: string): HttpError {
  return new HttpError(
    'blocked',
    `${host} is a private address, and the flow does not name it. Add it to allowHosts if it may be reached`,
  );
}

export async function publicAddresses(hostname: string, resolve: Resolver): Promise<LookupAddress[]> {
  const addresses = await resolve(hostname);
  if (addresses.some(({ address }) => isPrivateAddress(address))) throw blocked(hostname);
  return addresses;
}

/** The socket connects to the very addresses that were checked, so a second DNS answer cannot differ. */
export function asLookup(resolve: Resolver): LookupFunction {
  return (hostname, { all }, done) => {
    resolve(hostname).then(
      (addresses) => (all ? done(null, addresses) : done(null, addresses[0]?.address ?? '', addresses[0]?.family)),
      (error) => done(error, ''),
    );
  };
}

function placeOf({ hostname, port, protocol }: URL): string {
  return `${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`;
}

/** The hosts that a flow's author wrote down. A URL or `name:port` stands for one port, and a bare name for all. */
export class NamedHosts {
  private readonly places = new Set<string>();

  constructor(entries: Iterable<string>) {
    for (const entry of entries) {
      const isUrl = entry.includes('://');
      const url = URL.parse(isUrl ? entry : `http://${entry}`);
      if (url) this.places.add(isUrl || /:\d+$/.test(entry) ? placeOf(url) : url.hostname);
    }
  }

  has(url: URL): boolean {
    return this.places.has(url.hostname) || this.places.has(placeOf(url));
  }
}
