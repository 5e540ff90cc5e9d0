type Attributes = Record<string, string | undefined>;

export function isHtml(contentType: string): boolean {
  return /^\s*(text\/html|application\/xhtml\+xml)\b/i.test(contentType);
}

/** What a page's tags say about it and about other pages. Feed it every opening tag. */
export class Outline {
  /** As written, each once. */
  readonly links = new Set<string>();
  /** By lower-case name. A name's values are in the page's order. */
  readonly meta = new Map<string, string[]>();
  canonical: string | undefined;
  private base: string | undefined;
  private lang: string | undefined;

  get language(): string | undefined {
    return this.lang || this.first('content-language', 'dc.language', 'og:locale')?.replace('_', '-');
  }

  /** What links resolve against, for a page that was found at this URL. */
  baseFor(url: string | undefined): string | undefined {
    return (this.base && URL.parse(this.base, url)?.href) || url;
  }

  /** The content of the first of these `<meta>` names that has any. */
  first(...names: string[]): string | undefined {
    return names.flatMap((name) => this.meta.get(name) ?? [])[0];
  }

  open(tag: string, attributes: Attributes): void {
    const { href } = attributes;
    switch (tag) {
      case 'a':
      case 'area':
        if (href) this.links.add(href);
        break;
      case 'frame':
      case 'iframe':
        if (attributes.src) this.links.add(attributes.src);
        break;
      case 'link':
        if (href && /(^|\s)canonical(\s|$)/i.test(attributes.rel ?? '')) this.canonical ??= href;
        if (href && /(^|\s)(next|prev)(\s|$)/i.test(attributes.rel ?? '')) this.links.add(href);
        break;
      case 'base':
        this.base ??= href;
        break;
      case 'html':
        this.lang ??= (attributes.lang ?? attributes['xml:lang'])?.trim();
        break;
      case 'meta':
        this.noteMeta(attributes);
    }
  }

  private noteMeta(attributes: Attributes): void {
    const name = (attributes.name ?? attributes.property ?? attributes.itemprop ?? attributes['http-equiv'])
      ?.trim()
      .toLowerCase();
    const content = attributes.content?.trim();
    if (!name || !content) return;
    if (!this.meta.get(name)?.push(content)) this.meta.set(name, [content]);
    const target = name === 'refresh' && /url\s*=\s*['"]?([^'"]+)/i.exec(content)?.[1];
    if (target) this.links.add(target);
  }
}
