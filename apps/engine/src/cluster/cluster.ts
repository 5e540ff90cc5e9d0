import { randomBytes } from 'node:crypto';
import { parseDuration } from '@millrace/flow';
import type { WorkerStatus } from '@millrace/flow/api';
import { Fault, type Registry } from '@millrace/sdk';
import type { NatsConnection } from '@nats-io/transport-node';
import { atMost } from '../runtime/signal.ts';
import type { Dispatcher } from '../runtime/threads/dispatcher.ts';
import type { Log, Presence } from '../storage/ports.ts';
import { UserError } from '../user-error.ts';
import { type Agreement, agreementOf, amend } from './agreement.ts';
import { Calls } from './calls.ts';
import { ClusterDispatcher } from './cluster-dispatcher.ts';
import { Members } from './members.ts';
import { connectNats } from './nats-connection.ts';
import { NO_LOCAL_MONGO } from './placement.ts';
import { clusterPresence } from './presence.ts';
import { type ClusterSettings, DEFAULT_LEASE } from './settings.ts';
import { StateStore } from './state-store.ts';
import { StreamLog } from './stream-log.ts';
import { Streams } from './streams.ts';
import { WorkerPool } from './worker-pool.ts';

const LEAVE_MS = 2000;

async function changeLease(streams: Streams, store: StateStore, agreement: Agreement, leaseMs: number): Promise<void> {
  const { state } = await streams.ask(() => streams.manager.streams.info(streams.name('leases')));
  if (state.messages > 0) {
    const advice = 'Leave --lease out, or stop all of its processes first.';
    throw new UserError('invalid', 'other_lease', `The cluster's lease is ${agreement.leaseMs / 1000}s. ${advice}`);
  }
  await streams.setLease(leaseMs);
  await amend(store, { ...agreement, leaseMs });
}

/** One process's connection to a cluster: the second implementation of the runtime's ports. */
export class Cluster {
  readonly members: Members;
  readonly calls: Calls;
  readonly pool: WorkerPool;
  readonly presence: Presence;
  readonly noLocalMongo = new Fault('local_mongo_on_cluster', NO_LOCAL_MONGO);

  private constructor(
    readonly streams: Streams,
    readonly store: StateStore,
    member: string,
    { secret, leaseMs }: Agreement,
  ) {
    this.members = new Members(streams, member, leaseMs);
    this.calls = new Calls(streams, this.members, Buffer.from(secret, 'base64'));
    this.pool = new WorkerPool(this.members);
    this.presence = clusterPresence(this);
  }

  /** Sets the cluster up if it is new. `join` takes this process's lease, which a worker does in its own way. */
  static async connect(
    settings: ClusterSettings,
    join = (cluster: Cluster): Promise<void> => cluster.members.join(),
  ): Promise<Cluster> {
    const member = randomBytes(6).toString('hex');
    let connection: NatsConnection | undefined;
    let store: StateStore | undefined;
    try {
      connection = await connectNats(settings);
      store = await StateStore.open(settings.state, member);
      const agreement = await agreementOf(store, settings.lease ?? (parseDuration(DEFAULT_LEASE) as number));
      const { lease: leaseMs = agreement.leaseMs } = settings;
      const streams = await Streams.open(connection, agreement.id, agreement.leaseMs);
      if (leaseMs !== agreement.leaseMs) await changeLease(streams, store, agreement, leaseMs);
      const cluster = new Cluster(streams, store, member, { ...agreement, leaseMs });
      await join(cluster);
      return cluster;
    } catch (error) {
      await Promise.all([connection?.close(), store?.close()]);
      if (!(error instanceof Fault)) throw error;
      throw new UserError(error.code === 'mongo_uri_invalid' ? 'invalid' : 'failed', error.code, error.message);
    }
  }

  log(flowKey: string, segmentBytes: number): Log {
    return new StreamLog(this.streams, this.store, flowKey, segmentBytes);
  }

  /** `here` runs what must stay in this process. */
  dispatcher(here: Dispatcher, registry: Registry, hasDefaultMongo: boolean): Dispatcher {
    return new ClusterDispatcher(this, here, registry, hasDefaultMongo);
  }

  /** As they last described themselves, oldest first. Flows are named by their keys. */
  async workers(): Promise<WorkerStatus[]> {
    const { members } = this;
    const cards = await Promise.all(
      members.workers().map(async ([id, first]) => ({ id, card: await members.cardOf(id).catch(() => first) })),
    );
    return cards
      .flatMap(({ id, card }) => {
        if (!card) return [];
        const { processors: _processors, services: _services, ...status } = card;
        return { id, ...status };
      })
      .sort((a, b) => a.startedAt.localeCompare(b.startedAt));
  }

  async close(): Promise<void> {
    this.calls.close();
    await atMost(LEAVE_MS, this.members.leave());
    await Promise.all([this.streams.connection.close(), this.store.close()]);
  }
}
