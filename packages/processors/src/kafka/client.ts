// The only file that knows kafkajs. Its consumer keeps the place in the group and reads nothing: when it reads, it
// skips past an offset that has expired and commits that, and it cannot read without joining a group.

import { connect, isIP, type Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
import type { Context } from '@millrace/sdk';
import type { Message } from '@millrace/sdk/kit/messages/inbox';
import { readTlsFiles } from '@millrace/sdk/kit/tls/tls-files';
import kafkajs, { type Assigner, type Cluster, type Consumer, type ISocketFactory, type Producer } from 'kafkajs';
import { gzip, snappy, unsupported, zstd } from './codecs.ts';
import type { Page } from './page.ts';
import type { ConnectionSettings } from './settings.ts';

const { AssignerProtocol, CompressionCodecs, CompressionTypes, Kafka, logLevel, Partitioners } = kafkajs;
CompressionCodecs[CompressionTypes.GZIP] = () => gzip;
CompressionCodecs[CompressionTypes.Snappy] = () => snappy;
CompressionCodecs[CompressionTypes.LZ4] = () => unsupported('LZ4');
CompressionCodecs[CompressionTypes.ZSTD] = () => zstd;

const COMPRESSIONS = { none: CompressionTypes.None, gzip: CompressionTypes.GZIP, snappy: CompressionTypes.Snappy };
const CONNECT_MS = 10_000;
export const FETCH_WAIT_MS = 250;
const FETCH_BYTES = 2 ** 20;

export type Offsets = Map<number, number>;

/** A group's next offset in a partition, and the note that was committed with it. */
export interface GroupOffset {
  partition: number;
  offset: number;
  note: string;
}

export interface GroupListener {
  onRebalancing(): void;
  onAssigned(partitions: number[]): void;
  onHeartbeat(): void;
  onCrash(error: unknown): void;
}

/** The library's own gives every member the leader's topics, whatever the member asked for. */
function roundRobin(cluster: Cluster, onJoining: () => void): Assigner {
  const [name, version, userData] = ['roundrobin', 0, Buffer.of()];
  return {
    name,
    version,
    protocol({ topics }) {
      onJoining();
      return { name, metadata: AssignerProtocol.MemberMetadata.encode({ version, topics, userData }) };
    },
    async assign({ members }) {
      const shares = members
        .toSorted((a, b) => a.memberId.localeCompare(b.memberId))
        .map(({ memberId, memberMetadata }) => {
          const topics = AssignerProtocol.MemberMetadata.decode(memberMetadata)?.topics ?? [];
          return { memberId, topics, assignment: Object.create(null) as Record<string, number[]> };
        });
      const topics = [...new Set(shares.flatMap((share) => share.topics))];
      await cluster.addMultipleTargetTopics(topics);
      for (const topic of topics) {
        const takers = shares.filter((share) => share.topics.includes(topic));
        const partitions = cluster.findTopicPartitionMetadata(topic).map(({ partitionId }) => partitionId);
        for (const [at, { assignment }] of takers.entries())
          assignment[topic] = partitions.filter((partition) => partition % takers.length === at);
      }
      return shares.map(({ memberId, assignment }) => ({
        memberId,
        memberAssignment: AssignerProtocol.MemberAssignment.encode({ version, assignment, userData }),
      }));
    },
  };
}

/** The connections for one topic. Methods throw the library's errors, for `kafkaFault`. */
export class KafkaClient {
  private readonly kafka: InstanceType<typeof Kafka>;
  private readonly consumer: Consumer;
  private readonly sockets = new Set<Socket>();
  private readonly topic: string;
  private cluster!: Cluster;
  private producer: Producer | undefined;
  private listener: GroupListener | undefined;
  private isClosed = false;

  /** The group is joined only by `join`. */
  constructor(
    { brokers, topic, useTls, tls, username, password = '', mechanism }: ConnectionSettings,
    context: Pick<Context, 'resolvePath'>,
    private readonly groupId = 'none',
    sessionTimeout = 10_000,
  ) {
    const files = readTlsFiles(tls, context, 'kafka_tls_file') ?? (useTls ? {} : undefined);
    const socketFactory: ISocketFactory = ({ host, port, onConnect }) => {
      if (this.isClosed) throw new Error('The client is closed.');
      const socket = files
        ? connectTls({ host, port, ...(!isIP(host) && { servername: host }), ...files }, onConnect)
        : connect({ host, port }, onConnect);
      this.sockets.add(socket.once('close', () => this.sockets.delete(socket)));
      return socket.setKeepAlive(true, 60_000).setNoDelay(true);
    };
    this.topic = topic;
    this.kafka = new Kafka({
      clientId: 'millrace',
      brokers,
      socketFactory,
      ...(username && { sasl: { mechanism: mechanism as 'plain', username, password } }),
      connectionTimeout: CONNECT_MS,
      // A request to join is answered only when the other members have joined or timed out.
      requestTimeout: 3 * Math.max(sessionTimeout, CONNECT_MS) + CONNECT_MS,
      // Enough to try each broker. The engine does the waiting.
      retry: { retries: brokers.length + 1, initialRetryTime: 50, maxRetryTime: 500 },
      logLevel: logLevel.NOTHING,
    });
    this.consumer = this.kafka.consumer({
      groupId,
      sessionTimeout,
      rebalanceTimeout: 3 * sessionTimeout,
      heartbeatInterval: Math.min(1000, sessionTimeout / 6),
      maxWaitTimeInMs: FETCH_WAIT_MS / 2,
      metadataMaxAge: 30_000,
      allowAutoTopicCreation: false,
      retry: { retries: 8, initialRetryTime: 50, maxRetryTime: 1000, restartOnFailure: async () => false },
      partitionAssigners: [
        ({ cluster }) => {
          this.cluster = cluster;
          return roundRobin(cluster, () => this.listener?.onRebalancing());
        },
      ],
    });
  }

  async connect(): Promise<void> {
    await this.consumer.connect();
  }

  async partitions(): Promise<number[]> {
    await this.cluster.addTargetTopic(this.topic);
    await this.cluster.refreshMetadata();
    return this.cluster.findTopicPartitionMetadata(this.topic).map(({ partitionId }) => partitionId);
  }

  async clusterId(): Promise<string> {
    const metadata = await (await this.coordinator()).metadata([this.topic]);
    return (metadata as { clusterId?: string }).clusterId ?? '';
  }

  /** The partitions by the broker that leads them. */
  leadersOf(partitions: number[]): [broker: string, partitions: number[]][] {
    return Object.entries(this.cluster.findLeaderForPartitions(this.topic, partitions));
  }

  async offsetsAt(end: 'earliest' | 'latest', partitions: number[]): Promise<Offsets> {
    const asked = partitions.map((partition) => ({ partition }));
    const [found] = await this.cluster.fetchTopicsOffset([
      { topic: this.topic, partitions: asked, fromBeginning: end === 'earliest' },
    ]);
    return new Map(found?.partitions.map(({ partition, offset }) => [partition, Number(offset)]));
  }

  async fetch(nodeId: string, from: [partition: number, offset: number][]): Promise<Page[]> {
    const partitions = from.map(([partition, at]) => ({ partition, fetchOffset: `${at}`, maxBytes: FETCH_BYTES }));
    const broker = await this.cluster.findBroker({ nodeId });
    const request = { maxWaitTime: FETCH_WAIT_MS, maxBytes: FETCH_BYTES, topics: [{ topic: this.topic, partitions }] };
    return (await broker.fetch(request)).responses[0]?.partitions ?? [];
  }

  /** Of the partitions that have one. */
  async groupOffsets(partitions: number[]): Promise<Map<number, GroupOffset>> {
    const topics = [{ topic: this.topic, partitions: partitions.map((partition) => ({ partition, offset: '' })) }];
    const { responses } = await (await this.coordinator()).offsetFetch({ groupId: this.groupId, topics });
    const found = (responses[0]?.partitions ?? []) as { partition: number; offset: string; metadata?: string }[];
    const known = found.filter(({ offset }) => Number(offset) >= 0);
    return new Map(
      known.map(({ partition, offset, metadata }) => [partition, { partition, offset: +offset, note: metadata ?? '' }]),
    );
  }

  async join(listener: GroupListener): Promise<void> {
    const { consumer, topic } = this;
    this.listener = listener;
    consumer.on('consumer.group_join', ({ payload }) => listener.onAssigned(payload.memberAssignment[topic] ?? []));
    consumer.on('consumer.heartbeat', () => listener.onHeartbeat());
    consumer.on('consumer.crash', ({ payload }) => listener.onCrash(payload.error));
    await consumer.subscribe({ topics: [topic] });
    consumer.run({ autoCommit: false }).catch((error) => listener.onCrash(error));
    consumer.pause([{ topic }]);
  }

  commit(offsets: GroupOffset[]): Promise<void> {
    const { topic } = this;
    return this.consumer.commitOffsets(
      offsets.map(({ partition, offset, note }) => ({ topic, partition, offset: `${offset}`, metadata: note })),
    );
  }

  /** Returns once all in-sync replicas have them. */
  async send(messages: Message[], compression: keyof typeof COMPRESSIONS): Promise<void> {
    if (!this.producer) {
      // Its own retry leaves out the messages of a partition that has moved to a broker which had already answered.
      this.producer = this.kafka.producer({
        retry: { retries: 0 },
        createPartitioner: Partitioners.DefaultPartitioner,
      });
      await this.producer.connect();
    }
    await this.producer.send({
      topic: this.topic,
      acks: -1,
      compression: COMPRESSIONS[compression],
      messages: messages.map(({ key = null, value = null, headers = [] }) => ({
        key,
        value,
        headers: Object.fromEntries(headers) as Record<string, Buffer>,
      })),
    });
  }

  /** Leaves the group, but waits for no broker longer than this. */
  async close(patienceMs = 0): Promise<void> {
    const cutOff = (): void => {
      this.isClosed = true;
      for (const socket of this.sockets) socket.destroy(new Error('The client is closed.'));
    };
    const timer = setTimeout(cutOff, patienceMs);
    await Promise.allSettled([this.consumer.disconnect(), this.producer?.disconnect()]);
    clearTimeout(timer);
    cutOff();
  }

  private coordinator() {
    return this.cluster.findGroupCoordinator({ groupId: this.groupId });
  }
}
