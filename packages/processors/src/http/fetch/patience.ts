import { setTimeout as sleep } from 'node:timers/promises';
import { type Context, Fault } from '@millrace/sdk';
import type { HttpRequest, HttpResponse } from '@millrace/sdk/kit/http/index';
import { MAX_WAIT_MS } from '@millrace/sdk/kit/http/retry';
import type { FetchConfig } from '../fetch-settings.ts';
import { FetchFailure } from './fetch-failure.ts';
import { Outages, type Trial } from './outages.ts';

/** With no other request to compare it with, a refused record is tried for this many first back-offs. */
const LONE_BACK_OFFS = 30;
const SENT_AGAIN =
  'Requests that got 502 or 504 while the server was down are sent again, though it may have acted on them. An Idempotency-Key header lets it tell.';

/** What becomes of a request that has had its retries: a failed record, more tries, or a Fault that the engine waits out. */
export class Patience {
  private readonly outages = new Outages();

  constructor(
    private readonly config: FetchConfig,
    private readonly context: Context,
    private readonly stopped: AbortSignal,
  ) {}

  /** Fails the record only if the server's refusals are about it. If the server is down, it throws a Fault. */
  async with(send: (onAttempt: HttpRequest['onAttempt']) => Promise<HttpResponse>): Promise<HttpResponse> {
    const { outages, config, stopped } = this;
    const trial: Trial = {};
    const giveUpAt = performance.now() + LONE_BACK_OFFS * config.backOff;
    for (;;) {
      const roundStart = outages.now();
      const failure = await send(() => outages.sending(trial)).catch((error) => {
        if (error instanceof FetchFailure && error.outage) return error;
        throw error;
      });
      if (!(failure instanceof FetchFailure)) return failure;
      const { outage: { isUnreachable, retryAfterMs = 0 } = {}, mayAskAgain } = failure;
      // One that may not simply be repeated waits for news as long as its retries would have taken.
      const patienceMs = mayAskAgain ? 0 : Math.min(MAX_WAIT_MS, config.backOff * (2 ** config.retries - 1));
      const verdict = isUnreachable ? 'outage' : await outages.judge(trial, roundStart, patienceMs, stopped);
      const isTooLong = retryAfterMs > MAX_WAIT_MS;
      const mayTryOn = mayAskAgain && !isTooLong && performance.now() < giveUpAt;
      if (verdict === 'record' || (verdict === 'unknown' && !mayTryOn)) throw failure;
      if (!mayAskAgain) this.context.warn('sent_again', SENT_AGAIN);
      if (verdict === 'outage' || isTooLong) throw await this.faultOf(failure);
      await sleep(config.backOff, undefined, { signal: stopped });
    }
  }

  /** The Fault by which the engine asks again, once the pause that the server asked for is over. */
  async faultOf({ code, message, outage }: FetchFailure): Promise<Fault> {
    const passing = outage !== undefined && outage.retryAfterMs <= MAX_WAIT_MS && !this.context.answerHttp;
    if (passing) await sleep(outage.retryAfterMs, undefined, { signal: this.stopped });
    return new Fault(code, message, { passing });
  }
}
