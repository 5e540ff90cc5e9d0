import type { ServerResponse } from 'node:http';
import type { Chunk } from '@millrace/sdk';
import type { Attributes, Received } from '@millrace/sdk/kit/http/received';
import type { Caller } from './callers.ts';
import type { Posted } from './posted-records.ts';
import { BUSY, reply, STOPPING } from './reply.ts';

/** How long a request waits for the flow to take it, and how many bytes may wait. */
const PATIENCE_MS = 1000;
const MAX_WAITING_BYTES = 64 * 2 ** 20;
const CHUNK_RECORDS = 4096;
const CHUNK_BYTES = 2 ** 20;
/** A commit for every request or two would take a whole core, and starve what follows. So they wait for company. */
const SHORTEST_ROUND_MS = 7;
/** After a stop, the engine commits what it has taken within this time or never. */
const LAST_COMMIT_MS = 3500;

export interface Delivery extends Posted {
  attributes: Attributes;
  response: ServerResponse;
  /** Given if it waits for the flow's result. */
  caller?: Caller | undefined;
}

function chunkOf(taken: Delivery[]): Chunk {
  return {
    bytes: Buffer.concat(taken.map(({ lines }) => lines)),
    detail: { messages: taken.map(({ count, attributes }) => [count, attributes]) } satisfies Received,
    position: null,
    counts: { requests: taken.length },
  };
}

/** Requests that wait to be committed. Those that arrive during one commit share the next. */
export class Inbox {
  private waiting: (Delivery & { since: number })[] = [];
  private waitingBytes = 0;
  private committing: Delivery[] | undefined;
  /** Those that were taken and wait for a result, and whether they are committed. */
  private readonly asking = new Map<Caller, { response: ServerResponse; isAccepted: boolean }>();
  private resting: { untilWaiting: number; timer: NodeJS.Timeout } | undefined;
  /** A request has waited in vain, and the flow has not asked for more since. */
  private isStalled = false;
  private isClosed = false;
  private wake = (): void => {};
  private readonly timer = setInterval(() => this.turnAwayOverdue(), PATIENCE_MS / 4);

  /** Why a request would be turned away now, which saves reading it. */
  get refusal(): typeof BUSY | undefined {
    if (this.isClosed) return STOPPING;
    return this.isStalled || this.waitingBytes > MAX_WAITING_BYTES ? BUSY : undefined;
  }

  add(delivery: Delivery): void {
    if (this.refusal) throw this.refusal;
    this.waiting.push({ ...delivery, since: performance.now() });
    this.waitingBytes += delivery.lines.length;
    if (this.waiting.length >= (this.resting?.untilWaiting ?? 0)) this.endRest();
  }

  /** Undefined once it is closed. */
  async next(): Promise<Chunk | undefined> {
    while (!this.isClosed && (this.committing || this.resting || this.waiting.length === 0)) {
      if (!this.committing) this.isStalled = false;
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    }
    if (this.isClosed) return undefined;
    const [first] = this.waiting;
    if (first?.caller) return this.chunkAlone(first, first.caller);
    let [records, bytes] = [0, 0];
    const taken = this.takeWhile(({ count, lines }) => {
      const hasRoom = records < CHUNK_RECORDS && bytes < CHUNK_BYTES;
      [records, bytes] = [records + count, bytes + lines.length];
      return hasRoom;
    });
    this.committing = taken;
    const since = performance.now();
    return {
      ...chunkOf(taken),
      onCommitted: () => {
        for (const { response, count } of taken) reply(response, { accepted: count });
        this.rest(since, taken.length);
      },
    };
  }

  /** Calls `done` once every request has had its answer. */
  close(done: () => void): void {
    this.isClosed = true;
    clearInterval(this.timer);
    for (const { response } of this.takeWhile(() => true)) reply(response, STOPPING);
    this.wake();
    setTimeout(() => {
      for (const { response } of this.committing ?? []) reply(response, STOPPING);
      for (const [caller, { response, isAccepted }] of this.asking) {
        if (isAccepted) caller.giveUp('has stopped');
        else reply(response, STOPPING);
      }
      setImmediate(done);
    }, LAST_COMMIT_MS).unref();
  }

  /** In a chunk of its own, so that no other request's slow or failed record bears on its answer. */
  private chunkAlone(delivery: Delivery, caller: Caller): Chunk {
    const progress = { response: delivery.response, isAccepted: false };
    if (!delivery.response.closed) this.asking.set(caller, progress);
    delivery.response.once('close', () => this.asking.delete(caller));
    return {
      ...chunkOf(this.takeWhile(({ response }) => response === delivery.response)),
      onCommitted: () => {
        progress.isAccepted = true;
        caller.onAccepted();
      },
      onHandled: ({ failed }) => caller.onHandled(failed),
    };
  }

  /** Senders that wait for their answers end the rest by coming back, and a lone one never causes any. */
  private rest(since: number, answered: number): void {
    const restMs = since + SHORTEST_ROUND_MS - performance.now();
    this.committing = undefined;
    if (this.waiting.length + answered > 1 && restMs >= 1)
      this.resting = { untilWaiting: this.waiting.length + answered, timer: setTimeout(() => this.endRest(), restMs) };
    else this.wake();
  }

  private endRest(): void {
    clearTimeout(this.resting?.timer);
    this.resting = undefined;
    this.wake();
  }

  private takeWhile(test: (delivery: Inbox['waiting'][number]) => boolean): Delivery[] {
    const end = this.waiting.findIndex((delivery) => !test(delivery));
    const taken = this.waiting.splice(0, end < 0 ? this.waiting.length : end);
    for (const { lines } of taken) this.waitingBytes -= lines.length;
    return taken;
  }

  private turnAwayOverdue(): void {
    const overdue = this.takeWhile(({ since }) => performance.now() - since > PATIENCE_MS);
    for (const { response } of overdue) reply(response, BUSY);
    this.isStalled ||= overdue.length > 0;
    // The flow may be waiting in `next` all the same, if it was the event loop that stood still.
    this.wake();
  }
}
