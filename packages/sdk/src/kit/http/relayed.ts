import { Readable } from 'node:stream';
import { limited } from './body.ts';
import { type Answer, Exchange, type Outgoing } from './exchange.ts';
import { classify, HttpError, type HttpErrorKind } from './http-error.ts';
import type { NetworkConfig } from './network-settings.ts';
import { Routes } from './routes.ts';

/** Connections are kept for this long after their last request. */
const KEPT_MS = 60_000;

/** One request, with no redirects, retries or pacing: those stay with the client that asks. It is plain data. */
export interface RelayedRequest extends Omit<Outgoing, 'url'> {
  url: string;
  network: Partial<Omit<NetworkConfig, 'ca'>> & { namedUrls?: string[] };
  totalMs: number;
  maxBytes: number;
}

/** With both a head and an error, the body was cut off. */
export interface RelayedAnswer {
  head?: Omit<Answer, 'raw'>;
  body: Uint8Array[];
  error?: { kind: HttpErrorKind; message: string; wasSent: boolean };
}

/** Turns it back into what the client would have met, had it made the request itself. */
export function answerOf({ head, body, error }: RelayedAnswer): Answer {
  const failure = error && Object.assign(new HttpError(error.kind, error.message), { wasSent: error.wasSent });
  if (!head) throw failure;
  const raw = Readable.from(body).on('error', () => {});
  return {
    ...head,
    headers: Object.assign(Object.create(null), head.headers),
    raw: failure ? raw.destroy(failure) : raw,
  };
}

/** Makes the requests that other processes relay to this one. */
export class Outlet {
  private readonly kept = new Map<string, { routes: Routes; underWay: number; timer: NodeJS.Timeout }>();

  async send({ network, totalMs, maxBytes, ...request }: RelayedRequest): Promise<RelayedAnswer> {
    const kept = this.routesFor(network);
    const url = new URL(request.url);
    const answer: RelayedAnswer = { body: [] };
    kept.underWay++;
    try {
      const exchange = new Exchange(totalMs, () => {});
      const { raw, ...head } = await exchange.send(await kept.routes.to(url), { ...request, url });
      answer.head = head;
      for await (const chunk of limited(raw, maxBytes)) answer.body.push(chunk);
    } catch (error) {
      const { kind, message, wasSent } = classify(error);
      answer.error = { kind, message, wasSent };
    }
    kept.underWay--;
    kept.timer.refresh();
    return answer;
  }

  /** Aborts what is under way. */
  async close(): Promise<void> {
    await Promise.all(Array.from(this.kept.keys(), (key) => this.drop(key)));
  }

  private routesFor(network: RelayedRequest['network']) {
    const key = JSON.stringify(network);
    const kept = this.kept.get(key) ?? {
      routes: new Routes(network, { resolvePath: (path) => path }),
      underWay: 0,
      timer: setTimeout((): unknown => this.kept.get(key)?.underWay || this.drop(key), KEPT_MS).unref(),
    };
    this.kept.set(key, kept);
    return kept;
  }

  private async drop(key: string): Promise<void> {
    const kept = this.kept.get(key);
    this.kept.delete(key);
    await kept?.routes.close();
  }
}
