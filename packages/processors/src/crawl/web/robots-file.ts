// robots.txt as RFC 9309 has it.

export interface Rule {
  isAllowed: boolean;
  /** The pattern's texts between its wildcards, in the spelling of `comparable`. */
  parts: string[];
  isAnchored: boolean;
  length: number;
  line: number;
}

export interface RobotsFile {
  /** For one agent, the strongest first. */
  rules: Rule[];
  delaySeconds: number | undefined;
  sitemaps: string[];
}

/** Escaped, these mean something else than they do bare. */
const DELIMITERS = { path: '/?', query: '&=' };

/**
 * One spelling for a pattern's text and a URL's. An escape and its character are the same, but for delimiters, and for
 * the `*` and `$` that a pattern can only give escaped.
 */
function comparable(text: string, delimiters: string): string {
  return Buffer.from(text)
    .toString('latin1')
    .replace(/%([\da-f]{2})|[^\w.~-]/gi, (found, hex?: string) => {
      const character = hex ? String.fromCharCode(Number.parseInt(hex, 16)) : found;
      const isBare = delimiters.includes(character) ? !hex : /[!"&-)+-~]/.test(character);
      return isBare ? character : `%${character.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`;
    });
}

function splitAtQuery(text: string): [path: string, query: string] {
  const at = text.indexOf('?');
  return at < 0 ? [text, ''] : [text.slice(0, at), text.slice(at)];
}

function ruleOf(pattern: string, isAllowed: boolean, line: number): Rule {
  const isAnchored = pattern.endsWith('$');
  const [path, query] = splitAtQuery(isAnchored ? pattern.slice(0, -1) : pattern);
  const spelled = (text: string, delimiters: string): string =>
    text.replace(/[^*]+/g, (part) => comparable(part, delimiters));
  const whole = spelled(path, DELIMITERS.path) + spelled(query, DELIMITERS.query);
  return { isAllowed, parts: whole.split('*'), isAnchored, length: whole.length + Number(isAnchored), line };
}

function matches({ parts, isAnchored }: Rule, target: string): boolean {
  let at = 0;
  for (const [index, part] of parts.entries()) {
    const isLast = isAnchored && index === parts.length - 1;
    const found = isLast ? target.length - part.length : index === 0 ? 0 : target.indexOf(part, at);
    if (found < at || (index === 0 && found > 0) || !target.startsWith(part, found)) return false;
    at = found + part.length;
  }
  return true;
}

/** The rule that decides about a URL's path and query. */
export function ruleFor(rules: Rule[], reference: string): Rule | undefined {
  const [path, query] = splitAtQuery(reference);
  const start = comparable(path, DELIMITERS.path);
  // A pattern with no `?` is spelled as a path, and can still reach into the query by a wildcard.
  const targets = [...new Set(Object.values(DELIMITERS).map((delimiters) => start + comparable(query, delimiters)))];
  return rules.find((rule) => targets.some((target) => matches(rule, target)));
}

/** All groups that name the agent count together, and those for `*` only if there is none. */
export function parseRobots(lines: string[], agent: string): RobotsFile {
  const byAgent = new Map<string, Omit<RobotsFile, 'sitemaps'>>();
  const sitemaps: string[] = [];
  let group = new Set<Omit<RobotsFile, 'sitemaps'>>();
  let hasRules = false;
  for (const [at, line] of lines.entries()) {
    const [, key = '', rest = ''] = /^\s*([\w-]+)\s*:([^#]*)/.exec(line) ?? [];
    const [name, value] = [key.toLowerCase(), rest.trim()];
    if (name === 'user-agent') {
      // Only a rule ends a group's list of agents. Sitemap and other lines may stand anywhere.
      if (hasRules) group = new Set();
      hasRules = false;
      const named = /^([\w-]+|\*)/.exec(value)?.[0].toLowerCase();
      if (named !== agent && named !== '*') continue;
      const own = byAgent.get(named) ?? { rules: [], delaySeconds: undefined };
      byAgent.set(named, own);
      group.add(own);
    } else if (name === 'allow' || name === 'disallow') {
      hasRules = true;
      if (value) for (const { rules } of group) rules.push(ruleOf(value, name === 'allow', at + 1));
    } else if (name === 'crawl-delay' && /^\d*\.?\d+$/.test(value)) {
      for (const own of group) own.delaySeconds ??= Number(value);
    } else if (name === 'sitemap' && value) sitemaps.push(value);
  }
  const { rules = [], delaySeconds } = byAgent.get(agent) ?? byAgent.get('*') ?? {};
  rules.sort((a, b) => b.length - a.length || Number(b.isAllowed) - Number(a.isAllowed));
  return { rules, delaySeconds, sitemaps };
}
