import { createHash } from 'node:crypto';
import { STATUS_CODES } from 'node:http';
import { conceal, isSecretName } from '@millrace/flow';
import { listOf, RecordError, stringify } from '@millrace/records';
import { FormatError } from '@millrace/records/formats';
import type { Context } from '@millrace/sdk';
import { NamedHosts } from '@millrace/sdk/kit/http/address-guard';
import { decodeText, HttpClient, HttpError, type HttpRequest, type HttpResponse } from '@millrace/sdk/kit/http/index';
import type { Attributes } from '@millrace/sdk/kit/http/received';
import { isSameParty } from '@millrace/sdk/kit/http/redirect';
import { shownUrl } from '@millrace/sdk/kit/http/request-url';
import { isIdempotent, isUnavailable } from '@millrace/sdk/kit/http/retry';
import { DEFAULT_MAX_PAGES, type FetchConfig } from '../fetch-settings.ts';
import { headerAttributes } from '../message.ts';
import type { HostCookies } from './cookies.ts';
import { FetchFailure } from './fetch-failure.ts';
import { nextPage } from './next-page.ts';
import { absentPagingField, firstPage, type Page, pageRequest, unnamedLists } from './paging.ts';
import { Patience } from './patience.ts';
import { headerValue, type Request, type Subject } from './request.ts';
import { type Content, contentOf } from './response.ts';
import { signed, Tokens } from './sign-in.ts';

/** How much of an error's body is kept, and how much of that its message quotes. */
const KEPT_BYTES = 4096;
const QUOTED_LENGTH = 200;
const WHOLE_ANSWER_MS = 120_000;
/** What a page that was only guessed at may answer to say that there is none. */
const NO_SUCH_PAGE = ['404', '416'];
const IF_IT_ENDS_SO = 'If that is how this API marks its end, set endsOnRepeat in paging';

export interface Fetched extends Content {
  page: Page;
  next: Page | undefined;
  size: number;
  /** It is a further record's share of a response that has been counted. */
  isShared?: boolean;
  attributes: Attributes;
}

type Call = ReturnType<typeof pageRequest>;

/** On demand, since the library brings the list of public suffixes. */
export async function cookiesFor({ cookies }: FetchConfig): Promise<HostCookies | undefined> {
  return cookies ? new (await import('./cookies.ts')).HostCookies() : undefined;
}

/** Makes HttpFetch's requests, and turns whatever is not a good answer into a FetchFailure. */
export class Fetcher {
  readonly client: HttpClient;
  readonly patience: Patience;
  private readonly named: NamedHosts;
  /** The host that every record's request goes to, if there is one. */
  private readonly fixed: NamedHosts;
  private readonly tokens: Tokens | undefined;
  /** Apart from the other, since a token is fetched while a request has the host's turn. */
  private readonly tokenClient: HttpClient | undefined;
  /** Credentials as they are sent, which the flow's own secrets may not spell. */
  private readonly sent = new Set<string>();

  constructor(
    private readonly config: FetchConfig,
    private readonly context: Context,
    private readonly cookies: HostCookies | undefined,
    spread?: 'evenly',
    /** URLs whose hosts may be private, yet get no credentials. */
    reachable: string[] = [],
  ) {
    const { url, auth, timeout, proxy, ca, allowHosts, concurrency, retries } = config;
    const namedUrls = [url.prefix, ...(auth?.type === 'oauth2' ? [auth.tokenUrl] : [])].filter((it) =>
      it.includes('://'),
    );
    const limits = { concurrency, retries, delayMs: config.delay, backOffMs: config.backOff, maxBytes: config.maxSize };
    const times = { idleMs: timeout, totalMs: Math.max(WHOLE_ANSWER_MS, 4 * timeout) };
    const options = { namedUrls, allowHosts: [...allowHosts, ...reachable], proxy, ca, spread, ...limits, ...times };
    this.client = new HttpClient({ ...options, cookies }, context);
    this.patience = new Patience(config, context, this.client.stopped);
    this.named = new NamedHosts([...namedUrls, ...allowHosts]);
    this.fixed = new NamedHosts(namedUrls.filter((it) => it === url.prefix));
    if (auth?.type !== 'oauth2') return;
    this.tokenClient = new HttpClient({ ...options, delayMs: 0 }, context);
    this.tokens = new Tokens(auth, this.tokenClient);
  }

  async close(): Promise<void> {
    await Promise.all([this.client.close(), this.tokenClient?.close()]);
  }

  /** Reads each page whole, from this one on. */
  async *pages(
    subject: Subject | undefined,
    from = firstPage(this.config),
    waitsOutOutages = false,
  ): AsyncIterable<Fetched> {
    const { config, context } = this;
    const { paging } = config;
    const endsOnRepeat = typeof paging === 'object' && 'endsOnRepeat' in paging && paging.endsOnRepeat;
    const asked = new Set<string>();
    let lastDigest: string | undefined;
    for (let page: Page | undefined = from; page; ) {
      const call = pageRequest(config, subject, page);
      const identity = `${call.url} ${page.value}`;
      if (asked.has(identity)) {
        if (endsOnRepeat) return;
        const advice = typeof paging === 'object' && 'cursor' in paging ? `. ${IF_IT_ENDS_SO}` : '';
        const reason = `it is named again as page ${page.number}, so paging would never end${advice}`;
        throw this.failure(call, 'paging_loop', reason);
      }
      if (page.number > (config.maxPages ?? DEFAULT_MAX_PAGES)) {
        const reason = `there are more than ${page.number - 1} pages. Raise maxPages to read them`;
        if (config.maxPages === undefined) throw this.failure(call, 'too_many_pages', reason, {}, true);
        return context.warn('page_limit', `Paging stopped at ${shownUrl(call.url)}: ${reason}.`);
      }
      asked.add(identity);
      const { isGuess } = page;
      const isPatient = waitsOutOutages && !context.answerHttp && this.fixed.has(call.url);
      const send = (onAttempt?: HttpRequest['onAttempt']): Promise<HttpResponse> =>
        this.send(call, (request) => this.client.send({ ...request, onAttempt }));
      const response = await (isPatient ? this.patience.with(send) : send()).catch((error) => {
        if (isGuess && error instanceof FetchFailure && NO_SUCH_PAGE.includes(`${error.attributes['http.status']}`))
          return undefined;
        throw error;
      });
      if (!response) return;
      const fetched: Fetched = await this.read(call, response, page);
      if (fetched.records.length > 0 && (page.value ?? fetched.next?.value) !== undefined) {
        const digest = createHash('sha256').update(stringify(fetched.records)).digest('hex');
        if (digest === lastDigest) {
          if (endsOnRepeat) return;
          const advice = typeof paging === 'object' && 'lastRecord' in paging ? '' : `. ${IF_IT_ENDS_SO}`;
          const reason = `it gives the same records as the page before. Check the paging parameter's name, and recordsPath`;
          throw this.failure(call, 'paging_loop', reason + advice);
        }
        lastDigest = digest;
      }
      yield fetched;
      page = fetched.next;
    }
  }

  /** Signs in, sends, and lets only a 2xx through. */
  async send<Body extends Buffer | AsyncIterable<Buffer>>(
    call: Call,
    transmit: (request: HttpRequest) => Promise<HttpResponse<Body>>,
  ): Promise<HttpResponse<Body>> {
    const { safeToRepeat, followRedirects } = this.config;
    const { tokens } = this;
    for (let isRenewed = false; ; isRenewed = true) {
      let token: string | undefined;
      const authorization = async (): Promise<string> => {
        token = await (tokens as Tokens).get();
        this.sent.add(token);
        return headerValue('Authorization', `Bearer ${token}`.trim());
      };
      const request = {
        ...this.withCredentials(call),
        authorization: tokens && isSameParty(call.url, call.home) ? authorization : undefined,
        isRepeatable: safeToRepeat,
        follow: () => followRedirects,
      };
      const response = await transmit(request).catch((error) => Promise.reject(this.explain(call, error)));
      if (response.status < 300) return response;
      const refusal = await this.refusal(call, response);
      if (response.status !== 401 || token === undefined || isRenewed) throw refusal;
      tokens?.forget(token);
    }
  }

  async read(call: Call, response: HttpResponse, page: Page): Promise<Fetched> {
    const attributes = this.attributesOf(response);
    try {
      const content = await contentOf(response, this.config, page.number > 1);
      const next = nextPage(page, response, content, this.config);
      if (page.number === 1) this.warnAboutPaging(content);
      if (content.error)
        this.context.warn('response_error', `${attributes['http.url']} gave records, but ${content.error}.`);
      return { ...content, page, attributes, size: response.body.length, next };
    } catch (error) {
      throw this.explain(call, error, { ...attributes, 'http.body': this.excerpt(response.body, response) });
    }
  }

  attributesOf({ status, url, headers }: HttpResponse<unknown>): Attributes {
    return {
      'http.status': `${status}`,
      'http.url': this.conceal(shownUrl(url)),
      ...headerAttributes(headers, this.conceal),
    };
  }

  /** An error of sending or reading as a FetchFailure. Any other is returned as it is. */
  explain(call: Call, error: unknown, attributes: Attributes = {}): unknown {
    if (error instanceof HttpError) {
      const mayAskAgain = !error.wasSent || this.isRepeatable(call);
      const tries = error.attempts > 1 ? `, in ${error.attempts} attempts` : '';
      const advice =
        error.kind === 'too-large' ? '. Raise maxSize' : mayAskAgain ? '' : '. The server may have acted on it';
      const code = `http_${error.kind.replace('-', '_')}`;
      const failure = this.failure(call, code, error.message + tries + advice, attributes, mayAskAgain);
      if (error.isPassing && mayAskAgain) failure.outage = { retryAfterMs: 0, isUnreachable: !error.wasSent };
      return failure;
    }
    if (!(error instanceof RecordError || error instanceof FormatError)) return error;
    const reason = `the response is of no use, as ${error.message.replace(/\.$/, '')}`;
    return this.failure(call, error.code, reason, attributes, this.isRepeatable(call));
  }

  readonly conceal = (text: string): string =>
    conceal(this.context.conceal(text), [...this.sent, ...(this.cookies?.secrets ?? [])]);

  private warnAboutPaging(first: Content): void {
    const { config, context } = this;
    const absent = absentPagingField(first, config);
    if (absent)
      context.warn('paging_field_absent', `The first page has no field ${absent}, so it counts as the only one.`);
    const lists = unnamedLists(first, config);
    if (lists.length === 0) return;
    const advice = `For a record per item, set recordsPath to ${listOf(lists, 'or')}.`;
    context.warn('records_path_unset', `Each page is taken as one record. ${advice}`);
  }

  private isRepeatable({ method, headers }: Request): boolean {
    return this.config.safeToRepeat || isIdempotent(method, headers);
  }

  private withCredentials(call: Call): Request {
    if (!isSameParty(call.url, call.home)) return call;
    const { auth, headers = [], query = [] } = this.config;
    const fixed = [...headers, ...query].filter(([name, { constant }]) => isSecretName(name) && constant);
    if ((auth || fixed.length > 0) && !this.named.has(call.home)) {
      const reason = `the record chose the host, and credentials go only to hosts that the flow names. Add ${call.home.host} to allowHosts`;
      throw this.failure(call, 'http_blocked', reason);
    }
    const request = signed(call, auth);
    const values = [
      ...fixed.map(([, { constant }]) => constant),
      auth && !this.tokens && request.headers.authorization,
    ];
    for (const value of values) if (value) this.sent.add(value.replace(/^\w+ /, ''));
    return request;
  }

  private async refusal(call: Call, response: HttpResponse<Buffer | AsyncIterable<Buffer>>): Promise<FetchFailure> {
    const { status, attempts, redirectTo } = response;
    const body = this.excerpt(await startOf(response.body), response);
    const reason =
      `the server answered ${status} ${STATUS_CODES[status] ?? ''}`.trim() +
      (attempts > 1 ? `, in ${attempts} attempts` : '') +
      (redirectTo ? `, leading to ${shownUrl(redirectTo)}` : '') +
      (body.trim() && `: ${body.replace(/\s+/g, ' ').trim().slice(0, QUOTED_LENGTH).replace(/\.$/, '')}`);
    const attributes = { ...this.attributesOf(response), 'http.body': body };
    const mayAskAgain = status < 500 || status === 503 || this.isRepeatable(call);
    const failure = this.failure(call, 'http_status', reason, attributes, mayAskAgain);
    if (isUnavailable(status)) failure.outage = { retryAfterMs: response.retryAfterMs ?? 0, isUnreachable: false };
    return failure;
  }

  private excerpt(body: Buffer, { headers }: HttpResponse<unknown>): string {
    // Cut after concealing, so that no half of a secret is left.
    return this.conceal(decodeText(body.subarray(0, 2 * KEPT_BYTES), headers['content-type'])).slice(0, KEPT_BYTES);
  }

  private failure(
    { method, url }: Call,
    code: string,
    reason: string,
    attributes: Attributes = {},
    mayAskAgain = false,
  ): FetchFailure {
    const shown = this.conceal(shownUrl(url));
    const message = `${method} ${shown} failed: ${this.conceal(reason)}.`;
    return new FetchFailure(code, message, { 'http.url': shown, ...attributes }, mayAskAgain);
  }
}

/** As much of an error's body as is kept, or as arrives. */
async function startOf(body: Buffer | AsyncIterable<Buffer>): Promise<Buffer> {
  if (Buffer.isBuffer(body)) return body;
  let start = Buffer.of();
  try {
    for await (const chunk of body) {
      start = Buffer.concat([start, chunk]);
      if (start.length > 2 * KEPT_BYTES) break;
    }
  } catch {
    // The status says what went wrong.
  }
  return start;
}
