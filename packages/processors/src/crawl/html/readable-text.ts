const words = (text: string): ReadonlySet<string> => new Set(text.split(' '));

const UNSEEN = words('script style template noscript svg title iframe object select textarea');
const FURNITURE = words('nav aside dialog button');
const FURNITURE_ROLES = words('navigation banner contentinfo complementary search dialog');
const BLOCKS = words(
  'address article blockquote br caption dd details div dl dt fieldset figcaption figure footer form h1 h2 h3 h4 h5 ' +
    'h6 header hr legend li main nav ol p pre section summary table tr ul',
);

const [HIDDEN, AROUND, MAIN, ARTICLE, PRE] = [1, 2, 4, 8, 16];

export function tidy(text: string): string {
  return text.replace(/\s{2,}|[^\S ]/g, ' ').trim();
}

/** Gathers what a reader sees, a line for each block, and tells a page's content from what is around it. */
export class ReadableText {
  private readonly lines: { text: string; place: number }[] = [];
  private readonly outer: number[] = [];
  private place = 0;
  private line = '';

  get isHidden(): boolean {
    return (this.place & HIDDEN) !== 0;
  }

  open(tag: string, { role = '', hidden, style }: Record<string, string | undefined>): void {
    let { place } = this;
    if (UNSEEN.has(tag) || hidden !== undefined || (style && /display\s*:\s*none/i.test(style))) place |= HIDDEN;
    if (tag === 'main' || role === 'main') place |= MAIN;
    else if (tag === 'article') place |= ARTICLE;
    else if (tag === 'pre') place |= PRE;
    else if (FURNITURE.has(tag) || FURNITURE_ROLES.has(role)) place |= AROUND;
    else if ((tag === 'header' || tag === 'footer') && !(place & (MAIN | ARTICLE))) place |= AROUND;
    this.outer.push(this.place);
    this.move(tag, place);
  }

  close(tag: string): void {
    this.move(tag, this.outer.pop() ?? 0);
  }

  add(text: string): void {
    if (!this.isHidden) this.line += text;
  }

  /** The text of `<main>` if there is any, and never of menus, banners and footers unless there is nothing else. */
  content(): string {
    this.endLine();
    const inner = this.lines.filter(({ place }) => !(place & AROUND));
    const main = inner.filter(({ place }) => place & MAIN);
    const [chosen = this.lines] = [main, inner].filter((lines) => lines.length > 0);
    return chosen.map(({ text }) => text).join('\n');
  }

  all(): string {
    this.endLine();
    return this.lines.map(({ text }) => text).join('\n');
  }

  private move(tag: string, place: number): void {
    if (!((place | this.place) & HIDDEN)) {
      if (BLOCKS.has(tag) || place !== this.place) this.endLine();
      else if (tag === 'td' || tag === 'th') this.line += ' ';
    }
    this.place = place;
  }

  private endLine(): void {
    if (this.line === '') return;
    const text = this.place & PRE ? this.line.replace(/^\r?\n/, '').trimEnd() : tidy(this.line);
    if (text !== '') this.lines.push({ text, place: this.place });
    this.line = '';
  }
}
