import { StringDecoder } from 'node:string_decoder';
import { unpacked } from '@millrace/records/formats';
import { HttpError } from '@millrace/sdk/kit/http/index';
import { Parser } from 'htmlparser2';

export const MAX_SITEMAP_BYTES = 50 * 1024 * 1024;
const MAX_ENTRIES = 50_000;
/** The parser's time grows with the square of the depth. */
const MAX_DEPTH = 200;
const SLICE_BYTES = 64 * 1024;
const WEB_ADDRESS = /^https?:\/\/\S/i;

/** By the root element of a sitemap, an RSS feed or an Atom feed: how deep its entries are, and their name. */
const ENTRIES = new Map<string, [depth: number, name: string]>([
  ['urlset', [1, 'url']],
  ['sitemapindex', [1, 'sitemap']],
  ['rss', [2, 'item']],
  ['RDF', [1, 'item']],
  ['feed', [1, 'entry']],
]);

export interface SitemapEntry {
  location: string;
  modified?: number;
  /** It is another sitemap. */
  isSitemap: boolean;
}

interface Reader {
  write(text: string): void;
  /** Throws unless it was a whole sitemap, since an error page or half a list must not pass for a short one. */
  end(): void;
}

const startsWithElement = (body: Buffer, names: string): boolean =>
  new RegExp(`^[^<]{0,8}(<[?!][^>]*>\\s*)*<(\\w+:)?(${names})[\\s>/]`).test(body.toString('latin1', 0, 2048));

export function startsLikeSitemap(body: Buffer): boolean {
  return startsWithElement(body, 'urlset|sitemapindex');
}

/** A feed or a list of URLs, which is a sitemap only where it is given as one. */
export function mayServeAsSitemap(body: Buffer): boolean {
  return startsWithElement(body, 'rss|feed') || /^\s*https?:\/\/\S+\s*$/i.test(firstLineOf(body));
}

function firstLineOf(body: Buffer): string {
  return body
    .toString('utf8', 0, 4096)
    .trimStart()
    .split(/[\r\n]/, 1)[0] as string;
}

async function* slices(body: Buffer): AsyncIterable<Buffer> {
  for (let at = 0; at < body.length; at += SLICE_BYTES) yield body.subarray(at, at + SLICE_BYTES);
}

async function* bytesOf(body: Buffer): AsyncIterable<Uint8Array> {
  try {
    yield* unpacked(slices(body));
  } catch {
    throw new HttpError('parse', 'the sitemap cannot be unpacked: its gzip data is damaged or cut off');
  }
}

function textReader(add: (entry: SitemapEntry) => void): Reader {
  let text = '';
  return {
    write(more) {
      text += more;
    },
    end() {
      for (const [line] of text.matchAll(/[^\r\n]+/g)) {
        const location = line.trim();
        if (WEB_ADDRESS.test(location)) add({ location, isSitemap: false });
        else if (location && !location.startsWith('#'))
          throw new HttpError('parse', `it is no sitemap: the line "${location.slice(0, 60)}" is not a URL`);
      }
    },
  };
}

function entryOf(name: string, fields: Map<string, string>): SitemapEntry | undefined {
  const [loc, link, guid] = ['loc', 'link', 'guid'].map((field) => fields.get(field)?.trim());
  const location = loc || link || (WEB_ADDRESS.test(guid ?? '') ? guid : undefined);
  const time = ['lastmod', 'updated', 'modified', 'pubDate', 'date'].map((field) => fields.get(field)).find(Boolean);
  if (!location) return undefined;
  return { location, modified: Date.parse(time?.trim() ?? '') || undefined, isSitemap: name === 'sitemap' };
}

function xmlReader(add: (entry: SitemapEntry) => void): Reader {
  const open: string[] = [];
  let [depth, entryName] = [0, ''];
  let fields = new Map<string, string>();
  /** The field whose text is being read. */
  let field: string | undefined;
  let isWhole = false;
  let hasEnded = false;
  const parser = new Parser(
    {
      onopentag(qualified, { href, rel = 'alternate', isPermaLink }) {
        const name = qualified.replace(/^.*:/, '');
        if (open.length === 0) [depth, entryName] = ENTRIES.get(name) ?? [0, ''];
        if (open.push(name) > MAX_DEPTH)
          throw new HttpError('too-large', `a sitemap may be nested at most ${MAX_DEPTH} levels deep`);
        const isField = open.length === depth + 2 && !fields.has(name) && isPermaLink !== 'false';
        field = isField && href === undefined ? name : undefined;
        // Atom gives an entry's page in an attribute, among links to other things.
        if (isField && href !== undefined && rel === 'alternate') fields.set(name, href);
      },
      ontext(text) {
        if (field) fields.set(field, (fields.get(field) ?? '') + text);
      },
      onclosetag() {
        const name = open.pop() as string;
        field = undefined;
        if (open.length === 0 && !hasEnded) isWhole = ENTRIES.has(name);
        if (open.length !== depth) return;
        const entry = name === entryName ? entryOf(name, fields) : undefined;
        if (entry) add(entry);
        fields = new Map();
      },
    },
    { xmlMode: true },
  );
  return {
    write: (text) => parser.write(text),
    end() {
      hasEnded = true;
      parser.end();
      if (!isWhole) throw new HttpError('parse', 'it is not a whole sitemap, RSS feed or Atom feed');
    },
  };
}

/** Reads a sitemap in XML or text, or an RSS or Atom feed. Any may be gzipped. */
export async function readSitemap(body: Buffer): Promise<SitemapEntry[]> {
  const entries: SitemapEntry[] = [];
  const tooLarge = (): HttpError => new HttpError('too-large', 'a sitemap may hold at most 50,000 URLs and 50 MB');
  const add = (entry: SitemapEntry): void => {
    if (entries.push(entry) > MAX_ENTRIES) throw tooLarge();
  };
  const decoder = new StringDecoder();
  let reader: Reader | undefined;
  let size = 0;
  for await (const slice of bytesOf(body)) {
    size += slice.length;
    if (size > MAX_SITEMAP_BYTES) throw tooLarge();
    const text = decoder.write(slice);
    const first = reader ? undefined : /\S/.exec(text)?.[0];
    if (first) reader = first === '<' ? xmlReader(add) : textReader(add);
    reader?.write(text);
  }
  if (!reader) throw new HttpError('parse', 'it is no sitemap: it is empty');
  reader.end();
  return entries;
}
