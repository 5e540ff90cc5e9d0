import { RecordError } from '@millrace/records';
import { formatOfFile, RDF_FORMATS, RDF_MEDIA_TYPES } from '@millrace/records/formats';
import { Graph, parseJsonLd, parseRdf } from '@millrace/records/rdf';
import { Fault, type SourceContext } from '@millrace/sdk';
import { decodeText, HttpClient, HttpError, mediaType } from '@millrace/sdk/kit/http/index';
import { shownUrl } from '@millrace/sdk/kit/http/request-url';
import type { ClientConfig } from '../ldes-client.ts';

const MAX_PAGE_BYTES = 64 * 2 ** 20;
const PASSING = new Set([408, 425, 429, 500, 502, 503, 504]);
const { nquads, trig, ntriples, turtle, jsonld } = RDF_MEDIA_TYPES;
const ACCEPT = `${nquads}, ${trig};q=0.9, ${jsonld};q=0.8, ${ntriples};q=0.7, ${turtle};q=0.6`;

export interface Page {
  /** 200, or 304, 404 or 410 with no statements. */
  status: number;
  /** After redirects. */
  url: string;
  graph: Graph;
  etag: string | undefined;
  isImmutable: boolean;
}

/** Fetches RDF documents. It throws Faults. */
export class PageFetcher {
  private readonly client: HttpClient;
  private readonly origin: string;

  constructor(
    private readonly config: ClientConfig,
    context: SourceContext,
  ) {
    const { url, allowHosts, proxy, ca } = config;
    this.origin = new URL(url).origin;
    this.client = new HttpClient({ namedUrls: [url], allowHosts, proxy, ca, maxBytes: MAX_PAGE_BYTES }, context);
  }

  async fetch(address: string, etag?: string): Promise<Page> {
    const url = URL.parse(address);
    const fault = (code: string, reason: string, passing = false): Fault =>
      new Fault(code, `${url ? shownUrl(url) : address} cannot be read: ${reason}.`, { passing });
    if (!url) throw fault('ldes_invalid', 'it is not a URL');
    const { authorization } = this.config;
    const headers = {
      accept: ACCEPT,
      ...(etag && { 'if-none-match': etag }),
      ...(authorization && url.origin === this.origin && { authorization }),
    };
    try {
      const response = await this.client.send({ url, headers });
      const { status, headers: given } = response;
      if (![200, 304, 404, 410].includes(status))
        throw fault('http_status', `the server answered ${status}`, PASSING.has(status));
      const final = new URL(response.url);
      final.hash = final.username = final.password = '';
      return {
        status,
        url: final.href,
        graph: new Graph(status === 200 ? await this.quadsOf(response.body, given['content-type'], final) : []),
        etag: given.etag,
        isImmutable: /\bimmutable\b/i.test(String(given['cache-control'])),
      };
    } catch (error) {
      if (error instanceof HttpError) throw fault('http_failed', error.message, error.isPassing);
      throw error instanceof RecordError ? fault(error.code, error.message.replace(/\.$/, '')) : error;
    }
  }

  close(): Promise<void> {
    return this.client.close();
  }

  private async quadsOf(body: Buffer, contentType: string | undefined, url: URL): Promise<Graph['quads']> {
    const type = mediaType(contentType);
    if (type === 'text/html') throw new RecordError('not_rdf', 'it is a web page, and not RDF');
    const text = decodeText(body, contentType);
    const format = RDF_FORMATS.find((name) => RDF_MEDIA_TYPES[name] === type) ?? formatOfFile(url.pathname);
    if (format !== 'jsonld' && !type.endsWith('json')) return parseRdf(text, url.href);
    return (await parseJsonLd(text, { baseIri: url.href, fetchContexts: this.config.fetchContexts })).quads;
  }
}
