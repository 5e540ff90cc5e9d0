import { isUtf8 } from 'node:buffer';
import { getBOMEncoding, normalizeEncoding, TextDecoder } from '@exodus/bytes/encoding.js';

/** The type without its parameters, in lower case. */
export function mediaType(contentType = ''): string {
  return contentType.replace(/;.*/s, '').trim().toLowerCase();
}

/** The encoding that a Content-Type names, if it is a known one. */
export function declaredCharset(contentType = ''): string | undefined {
  return known(/;\s*charset\s*=\s*["']?([\w.:-]+)/i.exec(contentType)?.[1]);
}

function known(label: string | undefined): string | undefined {
  const name = label && normalizeEncoding(label);
  return name && name !== 'replacement' ? name : undefined;
}

function metaCharset(body: Buffer): string | undefined {
  const head = body.toString('latin1', 0, 1024).replace(/<!--.*?-->/gs, '');
  const name = known(/<meta\s[^>]*?charset\s*=\s*["']?\s*([\w.:-]+)/i.exec(head)?.[1]);
  // A page whose tag could be read as ASCII is not in UTF-16, whatever it says.
  return name?.startsWith('utf-16') ? 'utf-8' : name;
}

/** A page as text: by its byte order mark, its header, its `<meta>`, else UTF-8 if valid, else windows-1252. */
export function decodeText(body: Buffer, contentType: string | undefined): string {
  const encoding =
    getBOMEncoding(body) ??
    declaredCharset(contentType) ??
    (mediaType(contentType).includes('html') ? metaCharset(body) : undefined) ??
    (isUtf8(body) ? 'utf-8' : 'windows-1252');
  return new TextDecoder(encoding).decode(body);
}
