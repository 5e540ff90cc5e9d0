import { parseRobots, type RobotsFile, ruleFor } from './robots-file.ts';

const TOKEN = 'millrace';

/** One origin's robots.txt, as it applies to Millrace. */
export class Robots {
  private readonly lines: string[];
  private readonly parsed: RobotsFile;

  constructor(
    private readonly origin: string,
    readonly text: string,
  ) {
    this.lines = text.split(/\r\n|\r|\n/);
    this.parsed = parseRobots(this.lines, TOKEN);
  }

  get delayMs(): number {
    return 1000 * (this.parsed.delaySeconds ?? 0);
  }

  get sitemaps(): string[] {
    return this.parsed.sitemaps;
  }

  /** `url` is a normalised one of this origin. */
  refusal(url: string): string | undefined {
    const { rules } = this.parsed;
    const reference = url.slice(this.origin.length);
    const rule = rules.length === 0 || reference === '/robots.txt' ? undefined : ruleFor(rules, reference);
    if (!rule || rule.isAllowed) return undefined;
    return `robots.txt forbids it in line ${rule.line}: ${this.lines[rule.line - 1]?.trim().slice(0, 200)}`;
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
