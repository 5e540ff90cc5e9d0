import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import type { JsonObject } from '@millrace/records';
import { decodeText, type HttpResponse, mediaType } from '@millrace/sdk/kit/http/index';
import { isHtml, Outline } from '../html/outline.ts';
import { parseHtml } from '../html/parse.ts';
import { directivesIn } from './robots.ts';
import { readSitemap, startsLikeSitemap } from './sitemap.ts';
import type { Normaliser } from './urls.ts';

const TEXT_TYPE = /^text\/|[/+](json|xml|javascript|yaml)$/;

export interface Link {
  url: string;
  isSitemap?: boolean;
  /** When a sitemap says that it last changed. */
  modified?: number;
}

/** What a good answer holds. */
export interface Content {
  isSitemap: boolean;
  contentType: string;
  signature: string;
  links: Link[];
  directives: string[];
  language?: string;
  canonical?: string;
  body?: string | JsonObject;
}

export interface Reading {
  normalise: Normaliser;
  /** The part of a page that counts for its signature, if that is not all of it. */
  compared?(html: string): string;
}

const signatureOf = (data: Buffer | string): string => `sha256:${createHash('sha256').update(data).digest('hex')}`;

function typeOf({ headers, body }: HttpResponse): string {
  const declared = mediaType(headers['content-type']);
  if (declared) return declared;
  if (/^[^<]{0,64}<[a-z!]/i.test(body.toString('latin1', 0, 80))) return 'text/html';
  return isUtf8(body) ? 'text/plain' : 'application/octet-stream';
}

export async function contentOf(response: HttpResponse, isSitemap: boolean, reading: Reading): Promise<Content> {
  const { body, headers, url } = response;
  const { normalise } = reading;
  const contentType = typeOf(response);
  const directives = headers['x-robots-tag'] ? directivesIn(headers['x-robots-tag']) : [];
  if (isSitemap || startsLikeSitemap(body)) {
    const links = (await readSitemap(body)).flatMap(({ location, ...entry }) => {
      const link = normalise(location, url.href);
      return link ? { url: link, ...entry } : [];
    });
    return { isSitemap: true, contentType, signature: signatureOf(body), links, directives: [] };
  }

  const page = { isSitemap: false, contentType, directives, language: headers['content-language'] };
  if (!TEXT_TYPE.test(contentType)) {
    const binary = { $binary: { base64: body.toString('base64'), subType: '00' } };
    return { ...page, signature: signatureOf(body), links: [], body: binary };
  }
  const text = decodeText(body, headers['content-type'] ?? contentType);
  if (!isHtml(contentType)) return { ...page, signature: signatureOf(body), links: [], body: text };

  const outline = new Outline();
  parseHtml(text, { onopentag: (tag, attributes) => outline.open(tag, attributes) });
  const base = outline.baseFor(url.href);
  const links = new Set(Array.from(outline.links, (reference) => normalise(reference, base)));
  for (const name of ['robots', 'millrace']) directives.push(...(outline.meta.get(name) ?? []).flatMap(directivesIn));
  return {
    ...page,
    signature: signatureOf(reading.compared?.(text) || body),
    links: [...links].flatMap((link) => (link ? { url: link } : [])),
    language: outline.language ?? page.language,
    canonical: outline.canonical && normalise(outline.canonical, base),
    body: text,
  };
}
