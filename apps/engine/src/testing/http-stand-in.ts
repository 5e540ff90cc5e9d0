import type { FlowTest } from '@millrace/flow/test-file';
import { type Json, parseValue, sameValue, stringify, toValue } from '@millrace/records';
import type { AnswerHttp } from '@millrace/sdk';

type Exchange = NonNullable<FlowTest['http']>[number];

/** Neither the order of a query nor the spelling of its escapes tells two requests apart. */
function requestLine(method: string, address: string | URL): string {
  const url = new URL(address);
  url.searchParams.sort();
  return `${method.toUpperCase()} ${url.origin}${url.pathname}${url.search}`;
}

function isSame(wanted: Json, sent: string): boolean {
  if (typeof wanted === 'string') return wanted === sent;
  try {
    return sameValue(toValue(wanted), parseValue(sent));
  } catch {
    return false;
  }
}

/** Answers a test's requests from its list, with no connection. Entries that fit are used in turn; the last repeats. */
export class HttpStandIn {
  /** Requests that no entry fits. They got 404. */
  readonly unanswered = new Set<string>();
  private readonly waiting: Set<Exchange>;

  constructor(private readonly exchanges: Exchange[]) {
    this.waiting = new Set(exchanges);
  }

  get unused(): string[] {
    return Array.from(this.waiting, ({ method = 'GET', url }) => requestLine(method, url));
  }

  answer: AnswerHttp = (request) => {
    const line = requestLine(request.method, request.url);
    const sent = Buffer.from(request.body ?? '').toString();
    const fitting = this.exchanges.filter(
      ({ method = 'GET', url, requestBody }) =>
        requestLine(method, url) === line && (requestBody === undefined || isSame(requestBody, sent)),
    );
    const exchange = fitting.find((it) => this.waiting.delete(it)) ?? fitting.at(-1);
    if (!exchange) this.unanswered.add(`${line} ${sent.slice(0, 300)}`.trim());
    const { status = 200, headers = {}, body = '' } = exchange ?? { status: 404 };
    const isText = typeof body === 'string';
    const type = !isText
      ? 'application/json'
      : `text/${/^\s*<(!doctype html|html)/i.test(body) ? 'html' : 'plain'}; charset=utf-8`;
    const named = Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]);
    return {
      head: { status, headers: { 'content-type': type, ...Object.fromEntries(named) } },
      body: [Buffer.from(isText ? body : stringify(body))],
    };
  };
}
