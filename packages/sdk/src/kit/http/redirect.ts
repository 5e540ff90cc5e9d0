import { HttpError } from './http-error.ts';

const MAX_HOPS = 10;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
/** Any other header may hold a credential under a name of the API's own, so it stays with its origin. */
const HARMLESS = /^(accept(-encoding|-language)?|user-agent|content-type|range)$/;

export interface Hop {
  url: URL;
  method: string;
  headers: Record<string, string>;
  body?: Uint8Array | string;
}

function keep(headers: Hop['headers'], wanted: (name: string) => boolean): Hop['headers'] {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => wanted(name)));
}

/** The headers that may go from one URL to another. An upgrade to https on the same host counts as the same origin. */
export function headersFor(to: URL, from: URL, headers: Hop['headers']): Hop['headers'] {
  return isSameParty(to, from) ? headers : keep(headers, (name) => HARMLESS.test(name));
}

export function isSameParty(to: URL, from: URL): boolean {
  return to.origin === from.origin || (to.protocol === 'https:' && to.host === from.host && !to.port);
}

/** A URL from a header, whose bytes arrive as Latin-1 while servers write paths in UTF-8. */
export function escapedReference(text: string): string {
  return text.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);
}

/** The request that an answer redirects to, if it does. `hops` is how many redirects came before. With `hasNewCookies`, the same URL may answer otherwise. */
export function nextHop(
  from: Hop,
  status: number,
  location: string | undefined,
  hops: number,
  hasNewCookies = false,
): Hop | undefined {
  if (!REDIRECTS.has(status) || location === undefined) return undefined;
  const url = URL.parse(escapedReference(location), from.url.href);
  if (!url) throw new HttpError('invalid', 'it redirects to something that is not a URL');
  if (hops >= MAX_HOPS) throw new HttpError('redirect-loop', `it redirects more than ${MAX_HOPS} times`);
  url.hash = '';
  const becomesGet = status === 303 ? from.method !== 'HEAD' : status < 303 && from.method === 'POST';
  const headers = keep(
    headersFor(url, from.url, from.headers),
    (name) => !name.startsWith('if-') && !(becomesGet && name.startsWith('content-')),
  );
  if (!becomesGet && !hasNewCookies && url.href === from.url.href)
    throw new HttpError('redirect-loop', 'it redirects to itself');
  return becomesGet ? { url, method: 'GET', headers } : { ...from, url, headers };
}
