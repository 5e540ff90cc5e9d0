import { Outline } from './outline.ts';
import { parseHtml } from './parse.ts';
import { ReadableText, tidy } from './readable-text.ts';

export interface PageFacts {
  title?: string;
  description?: string;
  author?: string;
  language?: string;
  published?: string;
  modified?: string;
  text: string;
  /** Resolved when it is read, which takes time. */
  readonly links: string[];
  /** What the page's relative URLs start from. */
  base?: string;
}

type Linked = { [key: string]: unknown };

/** The things that a page describes in JSON-LD. Many pages get it wrong, which must not cost them the rest. */
function linkedData(scripts: string[]): Linked[] {
  const isThing = (value: unknown): value is Linked => typeof value === 'object' && value !== null;
  return scripts.flatMap((script) => {
    try {
      return [JSON.parse(script)]
        .flat()
        .flatMap((thing) => [thing, thing?.['@graph']].flat())
        .filter(isThing);
    } catch {
      return [];
    }
  });
}

function nameIn(value: unknown): string | undefined {
  const names = [value].flat().map((one) => (typeof one === 'string' ? one : (one as Linked | null)?.name));
  return names.filter((name) => typeof name === 'string').join(', ') || undefined;
}

export function absolute(reference: string, base: string | undefined): string {
  return URL.parse(reference, base)?.href ?? reference.trim();
}

function webLinks(references: Iterable<string>, base: string | undefined): string[] {
  const links = new Set<string>();
  for (const reference of references) {
    const link = reference.startsWith('#') ? '' : (absolute(reference, base).split('#', 1)[0] as string);
    if (link !== '' && /^(https?:|(?![a-z][\w+.-]*:))/i.test(link)) links.add(link);
  }
  return [...links];
}

/** Reads a page in one pass, without building its tree. */
export function factsOf(html: string, url: string | undefined): PageFacts {
  const outline = new Outline();
  const readable = new ReadableText();
  const captured = new Map<string, string[]>();
  let capture: { tag: string; name: string; text: string } | undefined;
  let time: string | undefined;

  const nameOf = (tag: string, { type, rel, itemprop }: Record<string, string>): string | undefined => {
    if (tag === 'script') return type === 'application/ld+json' ? 'data' : undefined;
    if (readable.isHidden) return undefined;
    if (tag === 'title' || tag === 'h1') return tag;
    return (tag === 'a' && rel === 'author') || (itemprop === 'author' && tag !== 'meta') ? 'author' : undefined;
  };
  parseHtml(html, {
    onopentag(tag, attributes) {
      const name = !capture && nameOf(tag, attributes);
      if (name) capture = { tag, name, text: '' };
      if (tag === 'time' && (attributes.itemprop === 'datePublished' || 'pubdate' in attributes)) {
        time ??= attributes.datetime;
      }
      outline.open(tag, attributes);
      readable.open(tag, attributes);
    },
    ontext(text) {
      readable.add(text);
      if (capture) capture.text += text;
    },
    onclosetag(tag) {
      readable.close(tag);
      if (tag !== capture?.tag) return;
      if (!captured.get(capture.name)?.push(capture.text)) captured.set(capture.name, [capture.text]);
      capture = undefined;
    },
  });

  const shown = (name: string): string | undefined => tidy(captured.get(name)?.[0] ?? '') || undefined;
  const things = linkedData(captured.get('data') ?? []);
  const linked = (key: string): string | undefined => things.map((thing) => nameIn(thing[key])).find(Boolean);
  const base = outline.baseFor(url);
  return {
    title: shown('title') ?? outline.first('og:title', 'twitter:title') ?? shown('h1'),
    description: outline.first('description', 'og:description', 'twitter:description') ?? linked('description'),
    author:
      outline.first('author', 'dc.creator') ?? linked('author') ?? shown('author') ?? outline.first('article:author'),
    language: outline.language,
    published:
      outline.first(
        'article:published_time',
        'datepublished',
        'dcterms.issued',
        'dcterms.created',
        'dc.date',
        'date',
      ) ??
      linked('datePublished') ??
      time,
    modified:
      outline.first('article:modified_time', 'datemodified', 'dcterms.modified', 'og:updated_time', 'last-modified') ??
      linked('dateModified'),
    text: readable.content(),
    get links() {
      return webLinks(outline.links, base);
    },
    base,
  };
}
