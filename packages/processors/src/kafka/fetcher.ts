import { setTimeout as sleep } from 'node:timers/promises';
import { type Context, Fault } from '@millrace/sdk';
import type { Inbox } from '@millrace/sdk/kit/messages/inbox';
import { FETCH_WAIT_MS, type KafkaClient, type Offsets } from './client.ts';
import { causeOf } from './faults.ts';
import type { ReadConfig } from './kafka-read.ts';
import { type KafkaMessage, messagesOf } from './page.ts';

/** Enough for a partition's leader to change. */
const TRIES = 5;

/** Reads partitions into the inbox, with one request at a time to each of their leaders. */
export class Fetcher {
  private failures = 0;

  constructor(
    private readonly client: KafkaClient,
    private readonly inbox: Inbox<KafkaMessage>,
    private readonly settings: ReadConfig,
    private readonly context: Pick<Context, 'warn'>,
    private readonly mayRead: () => boolean = () => true,
  ) {}

  /** Goes on from these offsets, which it moves, until the signal fires. */
  async run(next: Offsets, signal: AbortSignal): Promise<void> {
    while (!signal.aborted && next.size > 0) {
      const round = new AbortController();
      const isOver = (): boolean => signal.aborted || round.signal.aborted;
      try {
        const leaders = this.client.leadersOf([...next.keys()]);
        if (leaders.flatMap(([, led]) => led).length < next.size) throw new Error('A partition has no leader');
        await Promise.all(leaders.map(([broker, led]) => this.follow(broker, led, next, isOver)));
      } catch (error) {
        round.abort();
        const cause = causeOf(error);
        if (cause.type === 'OFFSET_OUT_OF_RANGE' && (await this.skipExpired(next, signal))) continue;
        if (cause instanceof Fault || ++this.failures >= TRIES) throw error;
        await sleep(FETCH_WAIT_MS * this.failures, undefined, { signal });
        await this.client.partitions();
      }
    }
  }

  private async follow(broker: string, partitions: number[], next: Offsets, isOver: () => boolean): Promise<void> {
    const { client, inbox } = this;
    let rounds = 0;
    while (!isOver()) {
      const startedAt = performance.now();
      const pages = await client.fetch(
        broker,
        partitions.map((partition) => [partition, next.get(partition) as number]),
      );
      await inbox.room();
      if (isOver()) return;
      if (++rounds > TRIES) this.failures = 0;
      const found = this.mayRead() ? pages.map((page) => messagesOf(page, next.get(page.partition) as number)) : [];
      for (const messages of found) {
        const last = messages.at(-1);
        if (last) next.set(last.partition, last.offset + 1);
        inbox.add(messages);
      }
      const idleMs = FETCH_WAIT_MS / 5 - (performance.now() - startedAt);
      if (idleMs > 0 && found.every((messages) => messages.length === 0)) await sleep(idleMs);
    }
  }

  /** Whether it has moved an offset that the topic no longer has. It throws unless the settings allow that. */
  private async skipExpired(next: Offsets, signal: AbortSignal): Promise<boolean> {
    const { topic, onExpired } = this.settings;
    const firsts = await this.client.offsetsAt('earliest', [...next.keys()]);
    const ends = await this.client.offsetsAt('latest', [...next.keys()]);
    signal.throwIfAborted();
    for (const [partition, offset] of next) {
      const [first = offset, end = offset] = [firsts.get(partition), ends.get(partition)];
      if (offset >= first && offset <= end) continue;
      const place = `Partition ${partition} of "${topic}"`;
      const message =
        offset < first
          ? `${place} has deleted the offsets ${offset} to ${first - 1} before they were read.`
          : `${place} ends at offset ${end}, but was read up to ${offset}. It was cut short or made anew.`;
      if (onExpired === 'stop') {
        const remedy = { label: 'Go on from the oldest message', setting: ['onExpired'], value: 'continue' };
        const advice = 'To go on from its oldest message, set onExpired to "continue".';
        throw new Fault('offset_expired', `${message} ${advice}`, { remedy });
      }
      this.context.warn('offset_expired', `${message} Reading goes on at ${first}.`);
      next.set(partition, first);
      this.inbox.add([{ partition, offset: first - 1 }]);
      return true;
    }
    return false;
  }
}
