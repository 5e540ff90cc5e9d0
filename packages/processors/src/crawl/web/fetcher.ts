import { STATUS_CODES } from 'node:http';
import { unescape as percentDecode } from 'node:querystring';
import { RecordError } from '@millrace/records';
import { isGzip } from '@millrace/records/formats';
import type { Context } from '@millrace/sdk';
import type { Failure } from '@millrace/sdk/kit/crawl/crawl-run';
import { originOf } from '@millrace/sdk/kit/crawl/database';
import type { Item } from '@millrace/sdk/kit/crawl/rows';
import { basicAuthorization, HttpClient, HttpError, type HttpResponse } from '@millrace/sdk/kit/http/index';
import { MAX_WAIT_MS } from '@millrace/sdk/kit/http/retry';
import type { CrawlConfig } from '../crawl-settings.ts';
import { type Content, contentOf, type Reading } from './content.ts';
import { Robots } from './robots.ts';
import { looksLikeSitemap, type Rules } from './rules.ts';
import { MAX_SITEMAP_BYTES, mayServeAsSitemap } from './sitemap.ts';

const ROBOTS_BYTES = 512 * 1024;
const ROBOTS_KEPT_MS = 24 * 3_600_000;

export interface Page {
  is: 'page';
  httpStatus: number;
  content: Content;
  etag?: string;
  lastModified?: string;
  /** Where a temporary redirect led. */
  finalUrl?: string;
}

export type Answer =
  | Page
  /** Without a status, it was not due. */
  | { is: 'unchanged'; httpStatus?: number }
  | { is: 'moved'; httpStatus: number; to: string; reason: string }
  | { is: 'missing'; httpStatus: number; reason: string }
  | { is: 'forbidden'; reason: string }
  /** `host` says what it means for the other pages of its host. */
  | { is: 'failed'; failure: Failure; host?: 'suspect' | 'down' };

/** How much is needed: nothing but leave from robots.txt, the page if it has changed, or the page. */
export type Ask = 'nothing' | 'ifChanged' | 'page';

type Failed = Extract<Answer, { is: 'failed' }>;

const statusText = (status: number): string => `${status} ${STATUS_CODES[status] ?? ''}`.trim();
const tries = (attempts: number): string => (attempts > 1 ? `, after ${attempts} attempts.` : '.');
const isPermanent = (status: number): boolean => status === 301 || status === 308;

function failureOf(error: unknown): Failed {
  if (error instanceof RecordError) return { is: 'failed', failure: { kind: 'parse', message: error.message } };
  if (!(error instanceof HttpError)) throw error;
  const { kind, attempts, message } = error;
  const failure: Failure = {
    kind: kind === 'invalid' || kind === 'blocked' ? 'network' : kind,
    attempts,
    message: `It could not be read: ${message}${tries(attempts)}`,
  };
  return { is: 'failed', failure, host: error.isPassing || kind === 'tls' ? 'suspect' : undefined };
}

function refusalOf({ status, attempts, retryAfterMs = 0 }: HttpResponse): Failed {
  const isLeft = retryAfterMs > MAX_WAIT_MS;
  const wait = isLeft ? ` and asked for a pause of ${Math.ceil(retryAfterMs / 60_000)} minutes` : '';
  const message = `The server answered ${statusText(status)}${wait}${tries(attempts)}`;
  const failure: Failure = { kind: 'http', httpStatus: status, attempts, message };
  return { is: 'failed', failure, host: isLeft ? 'down' : 'suspect' };
}

/** Asks sites for pages, politely. It knows nothing of the database, so its calls may overlap. */
export class Fetcher {
  /** The robots.txt files that have been read since someone last took them from here. */
  readonly newRobots: [origin: string, robots: Robots][] = [];
  private readonly client: HttpClient;
  private readonly robots = new Map<string, { readAt: number; answer: Promise<Robots | Failed> }>();
  /** By the seeds' origins, the only ones that get them. */
  private readonly ownHeaders = new Map<string, Record<string, string>>();

  constructor(
    private readonly config: CrawlConfig,
    private readonly rules: Rules,
    private readonly reading: Reading,
    context: Context,
    private readonly now: () => number,
  ) {
    const { seeds, allowHosts, proxy, ca, concurrency, retries, user, password = '', headers } = config;
    const pace = { concurrency, retries, delayMs: config.delay, idleMs: config.timeout, maxBytes: config.maxPageSize };
    this.client = new HttpClient({ namedUrls: seeds, allowHosts, proxy, ca, spread: 'byHost', ...pace }, context);
    const common = Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));
    if (user !== undefined) common.authorization = basicAuthorization(user, password);
    for (const seed of seeds.map((text) => new URL(text))) {
      const own = this.ownHeaders.get(seed.origin) ?? { ...common };
      if (seed.username)
        own.authorization = basicAuthorization(percentDecode(seed.username), percentDecode(seed.password));
      this.ownHeaders.set(seed.origin, own);
    }
  }

  async visit(item: Item, ask: Ask): Promise<Answer> {
    const robots = await this.robotsOf(originOf(item.id));
    if (!(robots instanceof Robots)) return robots;
    const reason = robots.refusal(item.id);
    if (reason) return { is: 'forbidden', reason };
    if (ask === 'nothing') return { is: 'unchanged' };
    return this.fetch(item, ask === 'ifChanged').catch(failureOf);
  }

  close(): Promise<void> {
    return this.client.close();
  }

  private async fetch({ id, etag, lastModified, sitemap }: Item, isConditional: boolean): Promise<Answer> {
    const headers: Record<string, string> = { accept: 'text/html,*/*;q=0.8', ...this.headersFor(id) };
    if (isConditional && etag) headers['if-none-match'] = etag;
    if (isConditional && lastModified) headers['if-modified-since'] = lastModified;
    const mayBeSitemap = sitemap !== undefined || (this.rules.seeds.has(id) && looksLikeSitemap(id));
    let isTemporary = false;
    let refusal: string | undefined;
    const response = await this.client.send({
      url: new URL(id),
      headers,
      maxBytes: mayBeSitemap ? MAX_SITEMAP_BYTES : undefined,
      follow: async (to, status) => {
        const target = this.rules.normalise(to.href);
        isTemporary ||= !isPermanent(status);
        if (!isTemporary && target && target !== id) return false;
        refusal = target ? await this.refusalOfHop(target, mayBeSitemap) : 'It is not an http or https address.';
        return refusal === undefined;
      },
    });

    const { status: httpStatus, redirectTo, url, attempts } = response;
    if (redirectTo) {
      const to = this.rules.normalise(redirectTo.href) ?? redirectTo.protocol;
      if (!refusal) return { is: 'moved', httpStatus, to, reason: `It has moved to ${to} (${httpStatus}).` };
      const message = `It redirects to ${to}, which is not followed. ${refusal}`;
      return { is: 'failed', failure: { kind: 'http', httpStatus, attempts, message } };
    }
    if (httpStatus === 304 && isConditional && !isTemporary) return { is: 'unchanged', httpStatus };
    if ((httpStatus === 404 || httpStatus === 410) && !isTemporary) {
      return { is: 'missing', httpStatus, reason: `The server answered ${statusText(httpStatus)}.` };
    }
    if (httpStatus !== 200 && httpStatus !== 203) return refusalOf(response);
    const isSitemap =
      sitemap !== undefined ||
      (mayBeSitemap && isGzip(response.body)) ||
      (this.rules.seeds.has(id) && mayServeAsSitemap(response.body));
    const content = await contentOf(response, isSitemap, this.reading);
    if (isTemporary) return { is: 'page', httpStatus, content, finalUrl: this.rules.normalise(url.href) };
    const { headers: given } = response;
    return { is: 'page', httpStatus, content, etag: given.etag, lastModified: given['last-modified'] };
  }

  private async refusalOfHop(url: string, isSitemap: boolean): Promise<string | undefined> {
    const refusal = this.rules.refusal(url, isSitemap);
    if (refusal) return refusal;
    const robots = await this.robotsOf(originOf(url));
    return robots instanceof Robots ? robots.refusal(url) : robots.failure.message;
  }

  private headersFor(url: string): Record<string, string> {
    return this.ownHeaders.get(originOf(url)) ?? {};
  }

  private robotsOf(origin: string): Promise<Robots | Failed> {
    let known = this.robots.get(origin);
    if (!known || this.now() - known.readAt > ROBOTS_KEPT_MS) {
      known = { readAt: this.now(), answer: this.readRobots(origin) };
      this.robots.set(origin, known);
    }
    return known.answer;
  }

  private async readRobots(origin: string): Promise<Robots | Failed> {
    const url = new URL('/robots.txt', origin);
    const unreadable = ({ failure }: Failed): Failed => {
      const message = `Nothing may be fetched without ${url}. ${failure.message}`;
      return { is: 'failed', failure: { ...failure, kind: 'robots', message }, host: 'down' };
    };
    try {
      const response = await this.client.send({ url, headers: this.headersFor(origin), maxBytes: MAX_SITEMAP_BYTES });
      const { status, body } = response;
      if (status >= 500 || status === 429 || status === 408) return unreadable(refusalOf(response));
      const text = status < 300 ? body.toString('utf8', 0, ROBOTS_BYTES) : '';
      // Half a rule would forbid or allow too much.
      const robots = new Robots(origin, body.length > ROBOTS_BYTES ? text.slice(0, text.lastIndexOf('\n') + 1) : text);
      if (robots.delayMs > this.config.delay) this.client.slowDown(url.host, robots.delayMs);
      this.newRobots.push([origin, robots]);
      return robots;
    } catch (error) {
      return unreadable(failureOf(error));
    }
  }
}
