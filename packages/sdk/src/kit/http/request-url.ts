import { isCredentialParameter, isSecretName } from '@millrace/flow';
import { quote, RecordError } from '@millrace/records';
import type { Escape, Records, Template } from '@millrace/records/languages';

const IN_HOST = /^\w+:\/\/[^/?#]*$/;

function refuse(value: string, why: string): never {
  throw new RecordError('invalid_url', `The record's value ${quote(value)} ${why}.`);
}

const escapeInUrl: Escape = (value, { before, lastFunction }) => {
  if (before === '') return value;
  if (IN_HOST.test(before)) {
    const isPath = value.startsWith('/') && !before.endsWith('/');
    return isPath || /^[\p{L}\p{N}_.-]+(:\d+)?$/u.test(value)
      ? value
      : refuse(value, "cannot be part of a host's name");
  }
  // Each of these would address the collection, or its parent, in place of one item.
  if (/^[^?#]*\/$/.test(before) && /^\.{0,2}$/.test(value)) {
    refuse(value, "cannot be a step of the URL's path. Check that the record has the field");
  }
  // Through a buffer, so that half a surrogate pair does not throw.
  return lastFunction === 'urlEncode' ? value : encodeURIComponent(Buffer.from(value).toString());
};

export function urlFor(template: Template, records: Records, index: number): URL {
  const text = template.text(records, index, escapeInUrl);
  const url = /^\s*https?:\/\//i.test(text) && URL.parse(text);
  if (!url) throw new RecordError('invalid_url', `${quote(text)} is not a URL that starts with http:// or https://.`);
  url.hash = '';
  return url;
}

/** Sets one parameter, and leaves the others spelled as they are. */
export function withParameter(url: URL, name: string, value: string): URL {
  const changed = new URL(url);
  const others = url.search
    .slice(1)
    .split('&')
    .filter((pair) => pair !== '' && !new URLSearchParams(pair).has(name));
  changed.search = [...others, `${new URLSearchParams([[name, value]])}`.replaceAll('+', '%20')].join('&');
  return changed;
}

export function withoutCredentials(url: string, isCredential: (name: string) => boolean = isSecretName): string {
  const masked = (all: string, before: string, name: string): string =>
    isCredential(name) ? `${before}${name}=***` : all;
  return url.replace(/^(\w+:\/\/)[^/?#]*@/, '$1').replace(/([?&])([^?&=]+)=[^&]*/g, masked);
}

/** A URL as messages and attributes show it. */
export function shownUrl({ origin, pathname, search }: URL): string {
  return withoutCredentials(origin + pathname + search, isCredentialParameter);
}
