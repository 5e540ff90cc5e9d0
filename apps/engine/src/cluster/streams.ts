import { Fault } from '@millrace/sdk';
import {
  AckPolicy,
  JetStreamApiCodes,
  JetStreamApiError,
  type JetStreamClient,
  type JetStreamManager,
  jetstreamManager,
  RetentionPolicy,
  type StreamConfig,
} from '@nats-io/jetstream';
import { type NatsConnection, nanos, PermissionViolationError } from '@nats-io/transport-node';
import { NATS_FULL, patiently } from './patiently.ts';

export const WORKERS = 'workers';
const REPLICAS = 3;
const REQUEST_MS = 3000;
/** A ticket that nobody took in this time is of a process that is gone, or has been issued again. */
const TICKET_MS = 600_000;
const LARGEST_MESSAGE = 512 * 1024;
const HEADER_ROOM = 1024;

/** The account's limit or the server's is reached, or a stream's own. */
const FULL =
  /insufficient (storage )?resources|resource limits exceeded|maximum (bytes|messages) exceeded|no space left/i;

type StreamName = 'log' | 'work' | 'leases';

/** A cluster's share of NATS: three streams, under names of its own. */
export class Streams {
  readonly client: JetStreamClient;
  /** Larger things go in pieces of this size. */
  readonly messageBytes: number;

  private constructor(
    readonly connection: NatsConnection,
    readonly manager: JetStreamManager,
    private readonly cluster: string,
  ) {
    this.client = manager.jetstream();
    this.messageBytes = Math.min(LARGEST_MESSAGE, (connection.info?.max_payload ?? 0) - HEADER_ROOM);
  }

  /** Makes what is missing. */
  static async open(connection: NatsConnection, cluster: string, leaseMs: number): Promise<Streams> {
    const manager = await jetstreamManager(connection, { checkAPI: false, timeout: REQUEST_MS });
    const streams = new Streams(connection, manager, cluster);
    await Promise.all([
      streams.ensure('log', { allow_direct: true }),
      streams.ensure('leases', { max_age: nanos(leaseMs), max_msgs_per_subject: 1 }),
      streams.ensure('work', { retention: RetentionPolicy.Workqueue, max_age: nanos(TICKET_MS) }),
    ]);
    const work = streams.name('work');
    await streams.ask(() =>
      manager.consumers.info(work, WORKERS).catch((error) => {
        if (error.code !== JetStreamApiCodes.ConsumerNotFound) throw error;
        const config = { ack_policy: AckPolicy.Explicit, ack_wait: nanos(leaseMs), max_ack_pending: -1 };
        return manager.consumers.add(work, { durable_name: WORKERS, ...config });
      }),
    );
    return streams;
  }

  name(stream: StreamName): string {
    return `millrace-${this.cluster}-${stream}`;
  }

  subject(kind: StreamName | 'post', ...parts: (string | number)[]): string {
    return ['millrace', this.cluster, kind, ...parts].join('.');
  }

  /** Makes a request that is safe to repeat, and waits out an election. Throws a Fault. */
  ask<T>(request: () => Promise<T>): Promise<T> {
    return patiently(() =>
      request().catch((error: Error) => {
        throw this.faultOf(error);
      }),
    );
  }

  /** Only while no process holds a lease. */
  async setLease(leaseMs: number): Promise<void> {
    const { streams, consumers } = this.manager;
    const age = nanos(leaseMs);
    await this.ask(() => streams.update(this.name('leases'), { max_age: age, duplicate_window: age }));
    await this.ask(() => consumers.update(this.name('work'), WORKERS, { ack_wait: age }));
  }

  faultOf(error: Error): Fault {
    if (error.cause instanceof PermissionViolationError) {
      const advice = 'The user needs the subjects millrace.>, $JS.> and _INBOX.>.';
      return new Fault('nats_not_allowed', `NATS does not allow this: ${error.cause.message}. ${advice}`);
    }
    if (error instanceof JetStreamApiError && FULL.test(error.message)) {
      const advice =
        "Raise NATS's max_file_store or the account's max_file, or free its disk. A lower --history-size keeps less there.";
      return new Fault(NATS_FULL, `JetStream's store is full (${error.message}). ${advice}`, { passing: true });
    }
    if (error instanceof JetStreamApiError) {
      const passing = error.status >= 500 || /peers/.test(error.message);
      return new Fault('nats_refused', `JetStream refused a request: ${error.message}.`, { passing });
    }
    const message = `JetStream does not answer (${error.message}). Check that most NATS servers are up, and that their disks are not full: NATS then turns JetStream off.`;
    return new Fault('nats_unreachable', message, { passing: !this.connection.isClosed() });
  }

  private async ensure(stream: StreamName, config: Partial<StreamConfig>): Promise<void> {
    const { streams } = this.manager;
    const name = this.name(stream);
    const num_replicas = this.connection.info?.cluster ? REPLICAS : 1;
    await this.ask(() =>
      streams.info(name).catch((error) => {
        if (error.code !== JetStreamApiCodes.StreamNotFound) throw error;
        return streams.add({ name, subjects: [this.subject(stream, '>')], num_replicas, ...config });
      }),
    );
  }
}
