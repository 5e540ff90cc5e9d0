import { rm } from 'node:fs/promises';
import path from 'node:path';
import type { Engine } from '../engine.ts';
import { decodeEntry, encodeEntry, type Trace } from '../provenance/trace.ts';
import type { QueueItem } from '../runtime/stage/task.ts';
import type { DataFolder } from '../storage/data-folder.ts';
import { STORE_FILE } from '../storage/data-folder.ts';
import { type FlowStorage, flowStorage } from '../storage/flow-storage.ts';
import { AUDIT, FLOWS, keysOf, TOKEN_NAMES, TOKENS } from '../storage/keys.ts';
import { describeHolder, type Lease } from '../storage/leases.ts';
import { type Key, type KeyValueStore, type Log, type LogRef, scan, type Write } from '../storage/ports.ts';
import { UserError } from '../user-error.ts';
import { flowKeysIn } from './folder-copy.ts';

const SEGMENT_BYTES = 64 * 1024 * 1024;
const WRITES_PER_COMMIT = 256;
/** The first parts of the keys that belong to no flow, and not to one cluster either. */
const SHARED = new Set<unknown>([FLOWS, TOKENS, TOKEN_NAMES, AUDIT].flat());
/** The parts of a flow's keys that name a process, or a place in its log. */
const PLACED = new Set<unknown>(['lock', 'resident', 'base', 'trace', 'segment', 'queue']);

interface Side {
  store: KeyValueStore;
  log(flowKey: string, segmentBytes: number): Log;
}

async function commitAll(store: KeyValueStore, writes: AsyncIterable<Write>, signal?: AbortSignal): Promise<void> {
  const batch: Write[] = [];
  for await (const write of writes) {
    signal?.throwIfAborted();
    if (batch.push(write) === WRITES_PER_COMMIT) await store.commit(batch.splice(0));
  }
  await store.commit(batch);
}

async function* plainEntries(store: KeyValueStore): AsyncIterable<Write> {
  for await (const { key, value } of scan(store, [])) {
    const isOfFlow = /^[\da-f]{16}$/.test(String(key[0]));
    if (isOfFlow ? !PLACED.has(key[1]) : SHARED.has(key[0])) yield [key, value];
  }
}

/** Appends a flow's entries to another log, and yields the keys that refer to their new places. */
async function* movedEntries({ store, log, keys }: FlowStorage, target: Log): AsyncIterable<Write> {
  const moved = new Map<string, LogRef | undefined>();
  const move = async (ref: LogRef, change = async (entry: Buffer) => entry): Promise<LogRef | undefined> => {
    if (!moved.has(String(ref))) {
      const entry = await log.read(ref);
      moved.set(String(ref), entry && (await target.append([await change(entry)]))[0]);
    }
    return moved.get(String(ref));
  };
  const withInputMoved = async (entry: Buffer): Promise<Buffer> => {
    const trace = decodeEntry<Trace>(entry);
    return !trace.input || 'base' in trace.input ? entry : encodeEntry({ ...trace, input: await move(trace.input) });
  };

  // In the order of the log, which is that of each record's story.
  for await (const { value: indexed } of scan<Key[]>(store, keys.inSegment())) {
    const byPlace = new Map<LogRef, Key[]>();
    for (const key of indexed) {
      const isBase = key[1] === keys.base()[1];
      const old = await store.get<LogRef>(key);
      const ref = old && (await move(old, isBase ? undefined : withInputMoved));
      if (!ref) continue;
      const newKey = isBase ? key : keys.trace(key[2] as string, ref);
      byPlace.set(ref, [...(byPlace.get(ref) ?? []), newKey]);
      yield [newKey, ref];
    }
    for (const [[segment, offset], placed] of byPlace) yield [keys.inSegment(segment, offset), placed];
  }
  for await (const { key, value: item } of scan<QueueItem>(store, keys.queue())) {
    const snapshot = await move(item.snapshot);
    if (!snapshot) throw new UserError('failed', 'backup_incomplete', 'Queued records are missing from the log.');
    yield [key, { ...item, snapshot }];
  }
}

/** Through the ports, so either side may be a cluster or a data folder. */
async function copyAll(from: Side, to: Side, signal?: AbortSignal): Promise<void> {
  for (const key of await flowKeysIn(from.store)) {
    const [source, target] = [from.log(key, SEGMENT_BYTES), to.log(key, SEGMENT_BYTES)];
    const copying = commitAll(to.store, movedEntries(flowStorage(from.store, source, key), target), signal);
    await copying.finally(() => Promise.all([source.close(), target.close()]));
  }
  await commitAll(to.store, plainEntries(from.store), signal);
}

/** The store port has no view of one moment, so no flow may run meanwhile. */
export async function copyFromCluster(engine: Engine, copy: DataFolder, signal: AbortSignal): Promise<void> {
  const leases: Lease[] = [];
  const store = copy.openStore();
  try {
    for (const [key, file] of await engine.knownFlows()) {
      const taken = await engine.leases.take(keysOf(key).lease);
      if (!('holder' in taken)) leases.push(taken);
      else {
        const advice =
          'A cluster is backed up while no flow runs: stop "millrace serve", which takes them up again later.';
        throw new UserError(
          'conflict',
          'flow_running',
          `${file} is running, in ${describeHolder(taken.holder)}. ${advice}`,
        );
      }
    }
    await copyAll(engine.cluster as Side, { store, log: copy.log.bind(copy) }, signal);
  } finally {
    await store.close();
    for (const lease of leases) await lease.release();
  }
}

/** Moves what has been restored into the engine's data folder on to its cluster. */
export async function copyToCluster(engine: Engine): Promise<void> {
  const { data } = engine;
  if ((await engine.knownFlows()).size > 0) {
    throw new UserError('conflict', 'cluster_not_empty', 'Flows have run on this cluster. Restore to a new one.');
  }
  const store = data.openStore();
  await copyAll({ store, log: data.log.bind(data) }, engine.cluster as Side).finally(() => store.close());
  for (const name of ['log', STORE_FILE, `${STORE_FILE}-lock`])
    await rm(path.join(data.path, name), { recursive: true, force: true });
}
