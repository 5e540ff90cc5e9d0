import { setMaxListeners } from 'node:events';
import { unescape as percentDecode } from 'node:querystring';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Context, Relay } from '../../contract/context.ts';
import { abortable } from '../async/abortable.ts';
import { checkLease } from '../async/lease.ts';
import { ACCEPT_ENCODING, bodyChunks, gather } from './body.ts';
import { type Answer, Exchange } from './exchange.ts';
import { HttpError } from './http-error.ts';
import { type Pace, Pacer } from './pacer.ts';
import { type Hop, nextHop } from './redirect.ts';
import { answerOf } from './relayed.ts';
import { backOffMs, isIdempotent, isUnavailable, MAX_WAIT_MS, mayRetryStatus, retryAfterMs } from './retry.ts';
import { type RouteOptions, Routes } from './routes.ts';

const DEFAULTS = {
  concurrency: Number.POSITIVE_INFINITY,
  delayMs: 0,
  retries: 3,
  /** The wait before the first retry. */
  backOffMs: 1000,
  /** How long a server may be silent. */
  idleMs: 30_000,
  /** The limit on one whole answer, unless it is streamed. */
  totalMs: 120_000,
  /** Counted after decompression. */
  maxBytes: 10 * 1024 * 1024,
  userAgent: 'millrace',
};

/** Keeps what servers set, at every step of a redirect. */
export interface Cookies {
  /** The Cookie header, made of the request's own and what is kept. Empty for none. */
  headerFor(url: URL, given: string | undefined): string;
  keep(url: URL, setCookie: string[]): void;
}

export interface ClientOptions extends RouteOptions, Partial<Pace & typeof DEFAULTS> {
  /** How a cluster's workers share the requests that are not streamed. With `evenly`, `concurrency` is for each. */
  spread?: Parameters<Relay['send']>[1] | undefined;
  cookies?: Cookies | undefined;
}

/** `refused` and `throttled` (429) are what an outage looks like; `served` is any answer that shows there is none. */
export type AttemptOutcome = 'served' | 'refused' | 'throttled' | 'other';

export interface HttpRequest {
  url: URL;
  /** In capitals. Default GET. */
  method?: string;
  /** Names are in lower case. */
  headers?: Record<string, string>;
  body?: Uint8Array | string;
  /** Whether to follow a redirect. If not, the redirect is the response. Default: always. */
  follow?(to: URL, status: number): boolean | Promise<boolean>;
  /** Whether it may be sent again although the server may have acted on it. Default: by its method. */
  isRepeatable?: boolean;
  /** The value of its `authorization` header, for one that expires. It is asked just before each sending. */
  authorization?: (() => Promise<string>) | undefined;
  /** Called at each attempt. What it answers with is told the outcome. */
  onAttempt?: (() => (outcome: AttemptOutcome) => void) | undefined;
  /** These two replace the client's. */
  retries?: number;
  maxBytes?: number;
}

/** Any status is a response: the last one, if it was retried. */
export interface HttpResponse<Body = Buffer> extends Pick<Answer, 'status' | 'headers'> {
  /** After the redirects that were followed. */
  url: URL;
  /** Where a redirect that was not followed leads. */
  redirectTo?: URL;
  /** How long the server asked to be left alone. */
  retryAfterMs?: number;
  attempts: number;
  body: Body;
}

export function basicAuthorization(user: string, password: string): string {
  return `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`;
}

/** Rejects with an HttpError, or with the signal's reason once the context's signal has fired. */
export class HttpClient {
  private readonly options: ClientOptions & typeof DEFAULTS;
  private readonly routes: Routes;
  private readonly pacer: Pacer;
  private readonly underWay = new Set<Exchange>();
  private readonly aborter = new AbortController();
  private readonly closed = new AbortController();
  private readonly onAbort = (): void => void this.close();

  constructor(
    options: ClientOptions,
    private readonly context: Pick<Context, 'signal' | 'resolvePath' | 'relay' | 'leaseLeftMs' | 'answerHttp'>,
  ) {
    const given = Object.entries(options).filter(([, value]) => value !== undefined);
    this.options = { ...DEFAULTS, ...Object.fromEntries(given) };
    this.routes = new Routes(options, context);
    const { concurrency, delayMs, spread } = this.options;
    this.pacer = new Pacer({
      delayMs,
      get concurrency() {
        return concurrency * ((spread === 'evenly' && context.relay?.workers) || 1);
      },
    });
    setMaxListeners(0, this.aborter.signal, this.closed.signal);
    if (context.signal.aborted) this.onAbort();
    else context.signal.addEventListener('abort', this.onAbort);
  }

  /** Reads the whole body, so one that is cut off is retried too. */
  send(request: HttpRequest): Promise<HttpResponse> {
    return this.follow(request, this.options.totalMs, gather);
  }

  /** Resolves once the headers are there. The host's turn lasts until the body has been read or left. */
  stream(request: HttpRequest): Promise<HttpResponse<AsyncIterable<Buffer>>> {
    return this.follow(request, undefined, (chunks) => chunks);
  }

  /** Fires once nothing more is to be sent. */
  get stopped(): AbortSignal {
    return this.aborter.signal;
  }

  /** For a host that asks for a longer delay than the client's own. */
  slowDown(host: string, delayMs: number): void {
    this.pacer.slowDown(host, delayMs);
  }

  /** Lets the requests that are on the wire finish, and rejects all others. */
  stopSending(): void {
    this.aborter.abort(this.context.signal.reason);
    this.pacer.close();
  }

  /** Aborts what is under way. */
  async close(): Promise<void> {
    this.context.signal.removeEventListener('abort', this.onAbort);
    this.stopSending();
    this.closed.abort(this.context.signal.reason);
    for (const exchange of this.underWay) exchange.abort(new Error('The request was aborted.'));
    await this.routes.close();
  }

  private async follow<Body>(
    request: HttpRequest,
    totalMs: number | undefined,
    read: (chunks: AsyncIterable<Buffer>) => Body | Promise<Body>,
  ): Promise<HttpResponse<Body>> {
    const { url, method = 'GET', body, retries = this.options.retries, maxBytes = this.options.maxBytes } = request;
    const headers = {
      'user-agent': this.options.userAgent,
      'accept-encoding': ACCEPT_ENCODING,
      ...(url.username && {
        authorization: basicAuthorization(percentDecode(url.username), percentDecode(url.password)),
      }),
      ...request.headers,
    };
    const { cookies } = this.options;
    let hop: Hop = { url, method, headers, body };
    for (let hops = 0, attempts = 1; ; ) {
      const isRepeatable = request.isRepeatable || isIdempotent(hop.method, hop.headers);
      let waitMs = backOffMs(this.options.backOffMs, attempts);
      let tell: ((outcome: AttemptOutcome) => void) | undefined;
      const onSending = (): void => {
        tell = request.onAttempt?.();
      };
      try {
        const { status, headers, raw } = await this.exchange(hop, totalMs, maxBytes, onSending, request.authorization);
        tell?.(outcomeOf(status));
        tell = undefined;
        const newCookies = cookies && headers['set-cookie']?.split('\n');
        if (newCookies) cookies?.keep(hop.url, newCookies);
        const askedMs = status === 429 || status === 503 ? retryAfterMs(headers['retry-after']) : undefined;
        waitMs = askedMs ?? waitMs;
        const isPatient = waitMs <= MAX_WAIT_MS;
        if (isPatient && (askedMs !== undefined || status === 429)) this.pacer.pause(hop.url.host, waitMs);

        if (isPatient && attempts <= retries && mayRetryStatus(status, isRepeatable)) raw.destroy();
        else {
          if (status >= 300 && status < 400 && headers.location !== undefined) raw.destroy();
          const next = nextHop(hop, status, headers.location, hops, newCookies !== undefined);
          if (next && ((await request.follow?.(next.url, status)) ?? true)) {
            hop = next;
            hops++;
            continue;
          }
          const isEmpty = hop.method === 'HEAD' || status === 204 || (status >= 300 && status < 400);
          if (isEmpty) raw.destroy();
          const body = await read(isEmpty ? nothing() : bodyChunks(raw, headers['content-encoding'], maxBytes));
          return { url: hop.url, status, headers, redirectTo: next?.url, retryAfterMs: askedMs, attempts, body };
        }
      } catch (error) {
        tell?.(error instanceof HttpError && error.isPassing ? 'refused' : 'other');
        this.aborter.signal.throwIfAborted();
        if (!(error instanceof HttpError)) throw error;
        error.attempts = attempts;
        if (attempts > retries || !error.isPassing || (error.wasSent && !isRepeatable)) throw error;
      }
      attempts++;
      const { signal } = this.aborter;
      await sleep(this.context.answerHttp ? 0 : waitMs, undefined, { signal }).catch(() => signal.throwIfAborted());
    }
  }

  private withCookies(hop: Hop): Hop {
    const cookie = this.options.cookies?.headerFor(hop.url, hop.headers.cookie);
    return cookie ? { ...hop, headers: { ...hop.headers, cookie } } : hop;
  }

  private async exchange(
    unsigned: Hop,
    totalMs: number | undefined,
    maxBytes: number,
    onSending: () => void,
    authorization: HttpRequest['authorization'],
  ): Promise<Answer> {
    const { idleMs, spread, namedUrls, allowHosts, proxy } = this.options;
    const { relay, answerHttp } = this.context;
    const { url, headers } = unsigned;
    // A redirect to another origin has taken the header off.
    const sign =
      authorization && 'authorization' in headers
        ? async (): Promise<Hop> => ({ ...unsigned, headers: { ...headers, authorization: await authorization() } })
        : undefined;
    this.aborter.signal.throwIfAborted();
    if (answerHttp) return answerOf(answerHttp((await sign?.()) ?? unsigned));
    const route = await this.routes.to(url);
    const endTurn = await this.pacer.turn(url.host);
    // Not at once: the answer may ask for a pause, which the next in line must not slip past.
    const endTurnSoon = (): unknown => setImmediate(endTurn);
    this.aborter.signal.throwIfAborted();
    const giveUpTurn = (error: unknown): never => {
      endTurn();
      throw error;
    };
    const hop = this.withCookies(sign ? await this.pacer.prepare(url.host, sign).catch(giveUpTurn) : unsigned);
    this.aborter.signal.throwIfAborted();
    checkLease(this.context);
    onSending();
    if (relay && spread && totalMs) {
      const network = { namedUrls, allowHosts, proxy };
      const sending = relay.send({ ...hop, url: hop.url.href, network, idleMs, totalMs, maxBytes }, spread);
      return answerOf(await abortable(sending, this.closed.signal).finally(endTurnSoon));
    }
    const exchange = new Exchange(totalMs, () => {
      this.underWay.delete(exchange);
      endTurnSoon();
    });
    this.underWay.add(exchange);
    return exchange.send(route, { ...hop, idleMs });
  }
}

function outcomeOf(status: number): AttemptOutcome {
  if (isUnavailable(status)) return status === 429 ? 'throttled' : 'refused';
  return status < 300 || (status >= 400 && status < 500) ? 'served' : 'other';
}

async function* nothing(): AsyncIterable<Buffer> {}
