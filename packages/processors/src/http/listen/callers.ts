import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { withinTimerLimit } from '@millrace/sdk/kit/async/timer-limit';
import type { ListenConfig } from '../http-listen.ts';
import { Refusal, reply } from './reply.ts';

export const REQUEST_ATTRIBUTE = 'http.request.id';

const MAX_ANSWER_BYTES = 64 * 2 ** 20;
const WITHOUT_BODY = new Set([204, 205, 304]);

/** What HttpRespond has made of one record. */
export interface Result {
  status: number;
  headers: Record<string, string>;
  body: string | Uint8Array;
}

/** By request id. Both HttpListen and HttpRespond run in the thread that started the flow, also in a cluster. */
const waiting = new Map<string, Caller>();

export const callerOf = (id: string): Caller | undefined => waiting.get(id);

/** A request that waits for the flow's result. */
export class Caller {
  readonly id = randomUUID();
  readonly wantsList: boolean;
  /** By delivery, since a stage that starts again gives a record twice. */
  private readonly results = new Map<string, Result>();
  private bytes = 0;

  constructor(
    private readonly response: ServerResponse,
    private readonly config: ListenConfig,
    private readonly warn: (code: string, message: string) => void,
  ) {
    this.wantsList = config.answer === 'list';
    response.setHeader('x-request-id', this.id);
    if (response.closed) return;
    waiting.set(this.id, this);
    response.once('close', () => waiting.delete(this.id));
  }

  /** Its records are on disk, so from now on it must not be told to send them again. */
  onAccepted(): void {
    if (!waiting.has(this.id)) return;
    const timer = setTimeout(() => this.giveUp('did not finish in time'), withinTimerLimit(this.config.timeout));
    this.response.once('close', () => clearTimeout(timer));
    timer.unref();
  }

  add(delivery: string, result: Result): void {
    if (!this.results.has(delivery)) this.bytes += Buffer.byteLength(result.body);
    this.results.set(delivery, result);
    if (this.bytes > MAX_ANSWER_BYTES)
      this.refuse(500, 'answer_too_large', `The answer would be over ${MAX_ANSWER_BYTES / 2 ** 20} MB.`);
  }

  /** Why a record failed is not told, since that may show what the caller should not see. */
  onHandled(failed: number): void {
    const results = [...this.results.values()];
    if (failed > 0) this.refuse(500, 'flow_failed', 'The flow failed on a record of the request, and holds it.');
    else if (this.wantsList) this.send(listOf(results));
    else if (results.length <= 1) this.send(results[0] ?? { status: 204, headers: {}, body: '' });
    else this.refuse(500, 'several_results', 'The flow gave several results. For all of them, set answer to "list".');
  }

  giveUp(reason: string): void {
    this.refuse(504, 'no_answer', `The flow ${reason}. It has accepted the records, and will still handle them.`);
  }

  private refuse(status: number, code: string, message: string): void {
    if (!waiting.delete(this.id)) return;
    this.warn(code, `A request got ${status}: ${message}`);
    reply(this.response, new Refusal(status, code, message));
  }

  private send({ status, headers, body }: Result): void {
    if (!waiting.delete(this.id) || this.response.headersSent) return;
    const content = WITHOUT_BODY.has(status) ? undefined : Buffer.from(body);
    const length = content && { 'content-length': content.length };
    this.response.writeHead(status, { 'x-content-type-options': 'nosniff', ...headers, ...length }).end(content);
  }
}

/** The highest status counts, so that an error is not hidden among good results. */
function listOf(results: Result[]): Result {
  const none = { status: 200, headers: { 'content-type': 'application/json' } };
  const head = results.reduce((a, b) => (b.status > a.status ? b : a), results[0] ?? none);
  return { ...head, body: `[${results.map(({ body }) => body).join()}]` };
}
