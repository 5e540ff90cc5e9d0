import { isUtf8 } from 'node:buffer';
import { legacyHookDecode, normalizeEncoding } from '@exodus/bytes/encoding.js';
import htmlEncoding from 'html-encoding-sniffer';

/** The type without its parameters, in lower case. */
export function mediaType(contentType = ''): string {
  return contentType.replace(/;.*/s, '').trim().toLowerCase();
}

/** The encoding that a Content-Type names, if it is a known one. */
export function declaredCharset(contentType = ''): string | undefined {
  const name = normalizeEncoding(/;\s*charset\s*=\s*["']?([\w.:-]+)/i.exec(contentType)?.[1] ?? '');
  return name && name !== 'replacement' ? name : undefined;
}

/**
 * A body as a browser reads it: by its byte order mark, else its label, else as UTF-8. Only a web page has more to go
 * by: its `<meta>`, and the HTML standard's own default for a page that is not UTF-8.
 */
export function decodeText(
  body: Buffer,
  contentType: string | undefined,
  label = declaredCharset(contentType),
): string {
  if (!mediaType(contentType).includes('html')) return legacyHookDecode(body, label);
  const defaultEncoding = isUtf8(body) ? 'utf-8' : 'windows-1252';
  return legacyHookDecode(body, htmlEncoding(body, { transportLayerEncodingLabel: label, defaultEncoding }));
}
