import { setTimeout as sleep } from 'node:timers/promises';
import type { Wanted } from '../../provenance/arrivals.ts';
import type { FlowStorage } from '../../storage/flow-storage.ts';
import { UserError } from '../../user-error.ts';
import type { Selection } from '../commit/queue-reader.ts';
import { newTaskId } from '../stage/task.ts';

// Only the process that runs a flow may change its queues. Others ask it through the store, which all of them reach.

const ANSWER_POLL_MS = 50;
const REQUEST_POLL_MS = 400;
/** A request that its asker has stopped renewing is not carried out. */
const LAPSES_MS = 30_000;

export type Request =
  | { action: 'retry' | 'drop'; queues: string[]; selection: Selection }
  | { action: 'replay'; processor: string; records: Wanted };

interface Stored {
  request?: Request;
  time: number;
  answer?: unknown;
  error?: Pick<UserError, 'refusal' | 'code' | 'message'>;
}

/** Answers undefined if the flow stopped running before the request was taken. */
export async function ask<Answer>(
  { store, keys }: FlowStorage,
  request: Request,
  isRunElsewhere: () => Promise<boolean>,
): Promise<Answer | undefined> {
  const key = keys.request(newTaskId());
  await store.commit([[key, { request, time: Date.now() } satisfies Stored]]);
  for (let goneAt: number | undefined; ; await sleep(ANSWER_POLL_MS)) {
    if (!(await isRunElsewhere())) goneAt ??= performance.now();
    const stored = await store.get<Stored>(key);
    if (stored?.answer || stored?.error) {
      await store.commit([[key]]);
      if (stored.error) throw new UserError(stored.error.refusal, stored.error.code, stored.error.message);
      return stored.answer as Answer;
    }
    if (stored?.request) {
      const isWithdrawn = goneAt !== undefined && (await store.commit([[key]], [[key, stored]]));
      if (isWithdrawn) return undefined;
      if (Date.now() - stored.time > LAPSES_MS / 3)
        await store.commit([[key, { request, time: Date.now() }]], [[key, stored]]);
    } else if (!stored || (goneAt !== undefined && performance.now() - goneAt > LAPSES_MS / 10)) {
      const message = 'The process that ran the flow ended before it answered. List the failures to see what is left.';
      throw new UserError('failed', 'no_answer', message);
    }
  }
}

/** Carries out what other processes ask of a flow that this one runs. */
export class RequestTaker {
  private timer: NodeJS.Timeout | undefined;
  private taking: Promise<void> | undefined;

  constructor(
    private readonly storage: FlowStorage,
    private readonly perform: (request: Request) => Promise<unknown>,
  ) {}

  start(): void {
    this.timer ??= setInterval(() => {
      // If the store is out of reach, the flow's own work says so.
      this.taking ??= this.takeAll()
        .catch(() => {})
        .finally(() => {
          this.taking = undefined;
        });
    }, REQUEST_POLL_MS).unref();
  }

  /** Resolves once the request under way has been answered. */
  async stop(): Promise<void> {
    clearInterval(this.timer);
    this.timer = undefined;
    await this.taking;
  }

  private async takeAll(): Promise<void> {
    const { store, keys } = this.storage;
    for (const { key, value } of await store.range<Stored>(keys.request(), { limit: 16 })) {
      if (Date.now() - value.time > LAPSES_MS) await store.commit([[key]], [[key, value]]);
      else if (value.request && (await store.commit([[key, { time: Date.now() }]], [[key, value]]))) {
        const outcome = await this.perform(value.request).then(
          (answer) => ({ answer }),
          ({ refusal = 'failed', code = 'unexpected', message }: UserError) => ({ error: { refusal, code, message } }),
        );
        await store.commit([[key, { ...outcome, time: Date.now() }]]);
      }
    }
  }
}
