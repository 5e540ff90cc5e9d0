import { matchesPart } from '@millrace/records/languages';
import type { CrawlConfig } from '../crawl-settings.ts';
import { type Normaliser, normaliser } from './urls.ts';

const LOOKS_LIKE_SITEMAP = /sitemap[^/]*$|\.(xml|rss|atom)(\.gz)?$|\/(feed|rss|atom)\/?$/i;

type Pattern = { text: string; finds(url: string): boolean };

function patternOf(text: string): Pattern {
  return { text, finds: (url) => matchesPart(url, text) };
}

/** The host and the path of a normalised URL. */
function partsOf(url: string): [host: string, path: string] {
  const start = url.indexOf('//') + 2;
  const slash = url.indexOf('/', start);
  const query = url.indexOf('?', slash);
  return [url.slice(start, slash), query < 0 ? url.slice(slash) : url.slice(slash, query)];
}

export function looksLikeSitemap(url: string): boolean {
  return LOOKS_LIKE_SITEMAP.test(partsOf(url)[1]);
}

/** What the settings say about a URL, whatever the site says. */
export class Rules {
  readonly normalise: Normaliser;
  readonly seeds: ReadonlySet<string>;
  /** Per host, the folders that the crawl stays in. */
  private readonly folders = new Map<string, string[]>();
  private readonly include: Pattern[];
  private readonly exclude: Pattern[];
  private readonly priorities: [Pattern, number][];

  constructor(private readonly config: CrawlConfig) {
    this.normalise = normaliser(config);
    this.seeds = new Set(config.seeds.map((seed) => this.normalise(seed) as string));
    for (const seed of this.seeds) {
      const [host, path] = partsOf(seed);
      const folder = config.scope === 'host' || looksLikeSitemap(seed) ? '/' : path.replace(/[^/]*$/, '');
      this.folders.set(host, [...(this.folders.get(host) ?? []), folder]);
    }
    this.include = config.include.map(patternOf);
    this.exclude = config.exclude.map(patternOf);
    this.priorities = Object.entries(config.priorities).map(([text, priority]) => [patternOf(text), priority]);
  }

  /** Why a URL is not crawled however it is reached. A sitemap only has to be on one of the hosts. */
  refusal(url: string, isSitemap = false): string | undefined {
    if (this.seeds.has(url)) return undefined;
    const { maxUrlLength, maxSegmentRepeats } = this.config;
    if (url.length > maxUrlLength) return `It is longer than ${maxUrlLength} characters (maxUrlLength).`;
    const [host, path] = partsOf(url);
    const folders = this.folders.get(host) ?? (this.isOtherHost(host) ? ['/'] : undefined);
    if (!folders) return `Its host, ${host}, is neither a seed's nor one of the other hosts (hosts).`;
    const excluding = this.exclude.find(({ finds }) => finds(url));
    if (excluding) return `It matches the exclude pattern ${excluding.text}`;
    if (isSitemap) return undefined;
    if (!folders.some((folder) => path.startsWith(folder))) {
      return `It is outside the seeds' folder ${folders.slice(0, 3).join(' and ')} (scope).`;
    }
    if (this.include.length > 0 && !this.include.some(({ finds }) => finds(url))) {
      return 'It matches none of the include patterns.';
    }
    const segments = path.split('/').slice(1);
    const repeated =
      segments.length > maxSegmentRepeats
        ? segments.find((segment) => segments.filter((other) => other === segment).length > maxSegmentRepeats)
        : undefined;
    if (repeated === undefined) return undefined;
    return `Its path has "${repeated}" more than ${maxSegmentRepeats} times, as in an endless loop (maxSegmentRepeats).`;
  }

  tooDeep(depth: number): string | undefined {
    const limit = this.config.depth;
    return depth > limit ? `It is at depth ${depth}, and the crawl stops at ${limit} (depth).` : undefined;
  }

  priorityOf(url: string): number | undefined {
    return this.priorities.find(([{ finds }]) => finds(url))?.[1];
  }

  private isOtherHost(host: string): boolean {
    return this.config.hosts.some((other) => (other.startsWith('*.') ? host.endsWith(other.slice(1)) : host === other));
  }
}
