import robotsParser from 'robots-parser';
import { normaliseEscapes } from './urls.ts';

const TOKEN = 'millrace';

type Parsed = ReturnType<typeof robotsParser>;

/** One origin's robots.txt, as it applies to Millrace. */
export class Robots {
  private readonly lines: string[];
  private readonly parsed: Parsed;

  constructor(
    private readonly origin: string,
    readonly text: string,
  ) {
    this.lines = text.split(/\r\n|\r|\n/);
    // The library takes `%62` and `b` for different, so the rules are spelled as URLs are.
    this.parsed = robotsParser(`${origin}/robots.txt`, this.lines.map(normaliseEscapes).join('\n'));
  }

  get delayMs(): number {
    return 1000 * (this.parsed.getCrawlDelay(TOKEN) ?? 0);
  }

  get sitemaps(): string[] {
    return this.parsed.getSitemaps();
  }

  refusal(url: string): string | undefined {
    if (this.text === '' || url === `${this.origin}/robots.txt` || !this.parsed.isDisallowed(url, TOKEN)) return;
    const number = this.parsed.getMatchingLineNumber(url, TOKEN);
    return `robots.txt forbids it in line ${number}: ${this.lines[number - 1]?.trim().slice(0, 200)}`;
  }
}

const NAMED_VALUES = /^(unavailable_after|max-[a-z-]+)$/;

/** The directives of a robots `<meta>` or an `X-Robots-Tag` that are meant for Millrace. */
export function directivesIn(value: string): string[] {
  let isForUs = true;
  return value
    .toLowerCase()
    .split(',')
    .flatMap((part) => {
      const [, agent, rest = part] = /^\s*([a-z_-]+)\s*:(.*)/s.exec(part) ?? [];
      if (agent && !NAMED_VALUES.test(agent)) isForUs = agent === TOKEN;
      return isForUs ? rest.trim().split(/\s+/) : [];
    })
    .flatMap((directive) => (directive === 'none' ? ['noindex', 'nofollow'] : directive));
}
