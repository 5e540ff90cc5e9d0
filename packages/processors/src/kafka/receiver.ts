import { setTimeout as sleep } from 'node:timers/promises';
import type { SourceContext } from '@millrace/sdk';
import type { Inbox } from '@millrace/sdk/kit/messages/inbox';
import type { Receiver } from '@millrace/sdk/kit/messages/receive';
import { KafkaClient } from './client.ts';
import { kafkaFault } from './faults.ts';
import { Fetcher } from './fetcher.ts';
import { GroupReader } from './group-reader.ts';
import type { ReadConfig } from './kafka-read.ts';
import type { KafkaMessage } from './page.ts';

const SAMPLES = 20;
/** For each of the last commit and leaving the group. The engine waits a second in all. */
const CLOSE_MS = 450;

export class KafkaReceiver implements Receiver<KafkaMessage> {
  readonly prefix = 'kafka';
  private client: KafkaClient | undefined;
  private reader: GroupReader | undefined;
  private readonly closed = new AbortController();

  constructor(
    private readonly settings: ReadConfig,
    private readonly context: SourceContext,
  ) {}

  async open(inbox: Inbox<KafkaMessage>, name: string): Promise<void> {
    const { settings, context } = this;
    const { group = name, sessionTimeout } = settings;
    const client = new KafkaClient(settings, context, group, sessionTimeout);
    const fail = (error: unknown): void => inbox.fail(kafkaFault(error, settings));
    this.client = client;
    try {
      await client.connect();
      const partitions = await client.partitions();
      if (context.sampling) return void this.sample(client, partitions, inbox).catch(fail);
      this.reader = new GroupReader(client, inbox, { ...settings, group }, context, name, fail);
      await this.reader.start();
    } catch (error) {
      throw kafkaFault(error, settings);
    }
  }

  attributesOf(messages: KafkaMessage[]) {
    let [lastTime, lastText]: [number?, string?] = [];
    return {
      'kafka.topic': this.settings.topic,
      'kafka.partition': messages.map(({ partition }) => `${partition}`),
      'kafka.offset': messages.map(({ offset }) => `${offset}`),
      'kafka.timestamp': messages.map(({ timestamp = -1 }) => {
        if (timestamp !== lastTime)
          [lastTime, lastText] = [timestamp, timestamp >= 0 ? (new Date(timestamp).toJSON() ?? undefined) : undefined];
        return lastText;
      }),
    };
  }

  onTaken(messages: KafkaMessage[]): () => void {
    return this.reader?.onTaken(messages) ?? (() => {});
  }

  async close(): Promise<void> {
    this.closed.abort();
    await Promise.race([this.reader?.stop().catch(() => {}), sleep(CLOSE_MS, undefined, { ref: false })]);
    await this.client?.close(this.reader && CLOSE_MS);
  }

  /** The latest messages of each partition, read without any group. */
  private async sample(client: KafkaClient, partitions: number[], inbox: Inbox<KafkaMessage>): Promise<void> {
    const [firsts, ends] = await Promise.all([
      client.offsetsAt('earliest', partitions),
      client.offsetsAt('latest', partitions),
    ]);
    const next = new Map(Array.from(ends, ([at, end]) => [at, Math.max(firsts.get(at) ?? 0, end - SAMPLES)]));
    const settings = { ...this.settings, onExpired: 'continue' as const };
    await new Fetcher(client, inbox, settings, { warn() {} }).run(next, this.closed.signal);
  }
}
