const IDEMPOTENT = new Set(['GET', 'HEAD', 'OPTIONS', 'PUT', 'DELETE']);
/** These say that the request was turned away, so any method may be sent again. */
const NOT_HANDLED = new Set([408, 429, 503]);
/** What a server, or a proxy in front of it, answers while it is down or overloaded. */
const UNAVAILABLE = new Set([...NOT_HANDLED, 502, 504]);
const PASSING = new Set([...UNAVAILABLE, 500]);

/** A server that asks for a longer wait is not tried again. */
export const MAX_WAIT_MS = 5 * 60_000;

export function isIdempotent(method: string, headers: Record<string, string>): boolean {
  return IDEMPOTENT.has(method) || 'idempotency-key' in headers;
}

export function isUnavailable(status: number): boolean {
  return UNAVAILABLE.has(status);
}

export function mayRetryStatus(status: number, isRepeatable: boolean): boolean {
  return (isRepeatable ? PASSING : NOT_HANDLED).has(status);
}

/** `Retry-After` is whole seconds or an HTTP date. Undefined for anything else. */
export function retryAfterMs(header: string | undefined, now = Date.now()): number | undefined {
  const text = header?.trim() ?? '';
  if (/^\d+$/.test(text)) return 1000 * Number(text);
  const time = /^[a-z]{3}.*\d\d:\d\d:\d\d/i.test(text) ? Date.parse(text.replace(/( GMT)?$/, ' GMT')) : Number.NaN;
  return Number.isNaN(time) ? undefined : Math.max(0, time - now);
}

/** Doubles with each attempt. The jitter keeps requests that failed together from coming back together. */
export function backOffMs(firstMs: number, attempt: number): number {
  return Math.min(MAX_WAIT_MS, firstMs * 2 ** (attempt - 1) * (1 + Math.random() / 4));
}
