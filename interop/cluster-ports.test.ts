import { builtIn } from '@millrace/processors';
import { TestContext } from '@millrace/processors/testing';
import { Batch, StepBatch } from '@millrace/records/layout';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Cluster } from '../apps/engine/src/cluster/cluster.ts';
import { ClusterWorker } from '../apps/engine/src/cluster/cluster-worker.ts';
import { textOfKey } from '../apps/engine/src/cluster/key-text.ts';
import { Leases } from '../apps/engine/src/storage/leases.ts';
import { connected, useServers } from '../test-support/cluster-rig.ts';
import { dispatcherContract } from '../test-support/dispatcher-contract.ts';
import { leaseContract, logContract, storeContract } from '../test-support/port-contracts.ts';
import { gate, keep, numbers, Rig, upTo } from '../test-support/rig.ts';

const servers = useServers();
const emptyCluster = () => connected(servers.fresh().settings);

/** As if it ran on another machine, so that only its lease tells whether it lives. */
const afar = ({ presence }) => ({ ...presence, self: { ...presence.self, machine: 'another' } });

describe('a store on MongoDB', () => storeContract(async () => (await emptyCluster()).store));

describe('a log on JetStream', () => {
  let flows = 0;
  logContract(async () => {
    const [cluster, flow] = [await emptyCluster(), `flow${++flows}`];
    return (segmentBytes) => cluster.log(flow, segmentBytes);
  });
});

describe('leases on a cluster', () => {
  leaseContract(async () => {
    const { settings } = servers.fresh();
    const [mine, theirs] = [await connected(settings), await connected(settings)];
    const endTheirs = () => theirs.streams.connection.close();
    return { store: mine.store, mine: mine.presence, theirs: afar(theirs), endTheirs };
  });

  test('are not held up by the open transaction of a process that is gone', async () => {
    const { settings } = servers.fresh();
    const [mine, theirs] = [await connected(settings), await connected(settings)];
    await new Leases(theirs.store, afar(theirs)).take(['lease']);
    const session = theirs.store.server.client.startSession();
    session.startTransaction();
    await theirs.store.rows.updateOne({ _id: textOfKey(['lease']) }, { $inc: { checks: 1 } }, { session });
    await theirs.members.leave();
    expect(await (await new Leases(mine.store, mine.presence).take(['lease'])).isHeld()).toBe(true);
    await expect(session.commitTransaction()).rejects.toThrow();
  });

  test('change their length only while nobody holds one', async () => {
    const { settings } = servers.fresh();
    const first = await Cluster.connect(settings);
    await expect(Cluster.connect({ ...settings, lease: 5000 })).rejects.toMatchObject({ code: 'other_lease' });
    await first.close();
    await connected({ ...settings, lease: 5000 });
    expect((await connected({ ...settings, lease: undefined })).members.leaseMs).toBe(5000);
  });

  test('end for MongoDB too: it refuses the update of a worker that did not notice in time', async () => {
    const { db, uri } = servers.fresh();
    await db.collection('c').insertOne({ k: 1, v: 'newer' });
    const store = async (leftMs) => {
      const mongoStore = builtIn.processors.get('MongoStore');
      const context = Object.assign(new TestContext(), { leaseLeftMs: () => leftMs });
      const step = await mongoStore.start(mongoStore.config.parse({ uri, collection: 'c', key: ['k'] }), context);
      const batch = new StepBatch(Batch.of([{ k: 1, v: 'older' }]), { base: 'b', delivery: 'd' });
      await step.onBatch(batch, () => {}).finally(() => step.close());
    };
    await expect(store(-500)).rejects.toMatchObject({ code: 'lease_lost', passing: true });
    expect(await db.collection('c').distinct('v')).toEqual(['newer']);
    await store(5000);
    expect(await db.collection('c').distinct('v')).toEqual(['older']);
  });
});

async function rigWithWorkers(history?) {
  const { settings } = servers.fresh();
  const cluster = await Cluster.connect(settings);
  const workers = [];
  onTestFinished(() => Promise.all(workers.map((stop) => stop())));
  const rig = new Rig(history, cluster);
  for (const _ of upTo(2)) {
    await Cluster.connect(settings, (own) => {
      const worker = new ClusterWorker(own, { registry: rig.engine.registry, print: console.error });
      workers.push(() => worker.stop().then(() => own.close()));
      return worker.start();
    });
  }
  await cluster.members.look();
  return rig;
}

describe('the dispatcher of a cluster', () => {
  dispatcherContract(rigWithWorkers);

  test('stops a flow whose lease another process has taken, and goes on when that is gone', async () => {
    const rig = await rigWithWorkers();
    const { store, keys } = rig.flow.storage;
    const troubles = [];
    rig.flow.on('trouble', ({ code }) => troubles.push(code));
    let isTaken = false;
    rig.gate = async (batch) => {
      if (batch.get(0, ['n']) !== 50 || isTaken) return;
      isTaken = true;
      await store.commit([[keys.lease, { pid: 1, host: 'elsewhere', member: 'gone' }]]);
    };
    await rig.load({ read: numbers(100), gate: gate(), keep: keep() }, ['read>gate', 'gate>keep']);
    await rig.flow.start();
    const stopped = await rig.until(({ state }) => state === 'stopped');
    expect(stopped.processors.keep.in).toBeLessThanOrEqual(50);
    expect(troubles).toContain('lease_lost');
    await rig.finished();
    expect(rig.numbers()).toEqual(upTo(100));
  });

  test('keeps history within its cap, and loses no queued record to that', async () => {
    const rig = await rigWithWorkers({ bytes: 300_000, ms: 86_400_000 });
    const odd = numbers(30_000, 1000, { fields: { pad: 'x' } });
    await rig.load({ read: odd, keep: keep() }, ['read>keep@5000']);
    await rig.flow.start({ processors: ['read'] });
    await rig.until(({ processors }) => processors.read.state === 'heldBack');
    await rig.flow.start();
    await rig.finished();
    await rig.run({ read: odd, keep: keep('again') }, ['read>keep']);
    await rig.engine.trimHistory();
    const { streams } = rig.engine.cluster;
    const { state } = await streams.manager.streams.info(streams.name('log'));
    expect(state.first_seq).toBeGreaterThan(1);
    expect(state.bytes).toBeLessThan(330_000);
    expect(rig.numbers()).toEqual(upTo(30_000));
  });
});
