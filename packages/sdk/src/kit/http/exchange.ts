import { Readable } from 'node:stream';
import type { Dispatcher } from 'undici';
import { withinTimerLimit } from '../async/timer-limit.ts';
import { classify, HttpError } from './http-error.ts';
import type { Hop } from './redirect.ts';
import type { Route } from './routes.ts';

export interface Answer {
  status: number;
  /** Names are in lower case, and repeated headers are joined with commas, but Set-Cookie with line breaks. */
  headers: Record<string, string | undefined>;
  /** Destroying it aborts the request. */
  raw: Readable;
}

export interface Outgoing extends Hop {
  /** How long the server may be silent. */
  idleMs: number;
}

type Controller = Dispatcher.DispatchController;

/** One request and its answer. It is written on undici's lowest level, which alone tells whether a request was sent. */
export class Exchange implements Dispatcher.DispatchHandler {
  private readonly answer: Promise<Answer>;
  private resolve!: (answer: Answer) => void;
  private reject!: (error: Error) => void;
  private controller: Controller | undefined;
  private raw: Readable | undefined;
  private isOver = false;
  private readonly timer: NodeJS.Timeout | undefined;

  /** `onOver` is called once, when the connection is no longer in use. */
  constructor(
    totalMs: number | undefined,
    private readonly onOver: () => void,
  ) {
    this.answer = new Promise((resolve, reject) => {
      this.resolve = resolve;
      this.reject = reject;
    });
    const timeUp = (): void => this.abort(new HttpError('timeout', `there was no whole answer within ${totalMs} ms`));
    if (totalMs) this.timer = setTimeout(timeUp, withinTimerLimit(totalMs));
  }

  send({ dispatcher, origin }: Route, { url, method, headers, body, idleMs }: Outgoing): Promise<Answer> {
    const path = url.pathname + url.search;
    // A copy, since the proxy agent writes its host into it.
    const sent = { ...headers };
    dispatcher.dispatch(
      { origin, path, method, headers: sent, body, headersTimeout: idleMs, bodyTimeout: idleMs },
      this,
    );
    return this.answer;
  }

  abort(reason: Error): void {
    if (this.isOver) return;
    this.onResponseError(undefined, reason);
    this.controller?.abort(reason);
  }

  onRequestStart(controller: Controller): void {
    if (this.isOver) controller.abort(new Error('The request was given up.'));
    else this.controller = controller;
  }

  onResponseStart(controller: Controller, status: number, given: Record<string, string | string[] | undefined>): void {
    if (status < 200) return;
    const headers: Answer['headers'] = Object.create(null);
    for (const [name, value] of Object.entries(given))
      headers[name] = Array.isArray(value) ? value.join(name === 'set-cookie' ? '\n' : ', ') : value;
    this.raw = new Readable({
      highWaterMark: 256 * 1024,
      read: () => controller.resume(),
      destroy: (error, done) => {
        if (!this.isOver) this.abort(new Error('The rest of the body is not wanted.'));
        done(error);
      },
    }).on('error', () => {});
    this.resolve({ status, headers, raw: this.raw });
  }

  onResponseData(controller: Controller, chunk: Buffer): void {
    if (!this.raw?.push(chunk)) controller.pause();
  }

  onResponseEnd(): void {
    if (this.end()) this.raw?.push(null);
  }

  onResponseError(_controller: Controller | undefined, error: Error): void {
    if (!this.end()) return;
    if (this.raw) this.raw.destroy(error);
    else this.reject(Object.assign(classify(error), { wasSent: this.controller !== undefined }));
  }

  private end(): boolean {
    if (this.isOver) return false;
    this.isOver = true;
    clearTimeout(this.timer);
    this.onOver();
    return true;
  }
}
