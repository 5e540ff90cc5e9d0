import { existsSync } from 'node:fs';
import { cp, readdir, readFile, rm, stat, writeFile } from 'node:fs/promises';
import path from 'node:path';
import type { Engine } from '../engine.ts';
import { queueEntries } from '../runtime/commit/queue-items.ts';
import type { DataFolder } from '../storage/data-folder.ts';
import { STORE_FILE } from '../storage/data-folder.ts';
import { type FlowStorage, flowStorage } from '../storage/flow-storage.ts';
import { FLOWS, SERVE_LEASE } from '../storage/keys.ts';
import type { LmdbStore } from '../storage/lmdb-store.ts';
import { deleteRange, type Key, type KeyValueStore, type LogRef, scan } from '../storage/ports.ts';
import { UserError } from '../user-error.ts';

const MOST_TRIES = 10;
/** Scratch files, and journal files that are made ahead of need. */
const MONGO_SCRATCH = /^(_tmp|diagnostic\.data|WiredTiger(Prep|Tmp)log\..*)$/;

export async function flowKeysIn(store: KeyValueStore): Promise<string[]> {
  const keys: string[] = [];
  for await (const { key } of scan(store, FLOWS)) keys.push(key.at(-1) as string);
  return keys;
}

const ifGone = (error: NodeJS.ErrnoException): undefined => {
  if (error.code !== 'ENOENT') throw error;
};

/** Segments only grow, so one that has its size is copied already. Any may expire meanwhile. */
async function copySegments(from: string, to: string, signal: AbortSignal): Promise<void> {
  for (const flow of (await readdir(from).catch(ifGone)) ?? []) {
    for (const name of (await readdir(path.join(from, flow)).catch(ifGone)) ?? []) {
      signal.throwIfAborted();
      const [source, copy] = [path.join(from, flow, name), path.join(to, flow, name)];
      const [now, copied] = await Promise.all([source, copy].map((file) => stat(file).catch(ifGone)));
      if (now && now.size !== copied?.size) await cp(source, copy, { preserveTimestamps: true }).catch(ifGone);
    }
  }
}

/** Answers whether the copy has all that is queued. If so, segments that it does not refer to are deleted. */
async function tidy(storage: FlowStorage): Promise<boolean> {
  const { store, log, keys } = storage;
  const sizes = new Map((await log.segments()).map(({ id, bytes }) => [id, bytes]));
  const used = new Set<number>();
  for await (const { item } of queueEntries(storage)) {
    for (const [segment, offset, length] of [
      item.snapshot,
      (await store.get<LogRef>(keys.base(item.base))) ?? item.snapshot,
    ]) {
      if ((sizes.get(segment) ?? 0) < offset + length) return false;
      used.add(segment);
    }
  }
  for (const id of sizes.keys()) {
    const [indexed] = await store.range<Key[]>(keys.inSegment(id), { limit: 1 });
    if (!indexed && !used.has(id)) await log.delete(id);
  }
  await store.commit([[keys.lease]]);
  return true;
}

/** The log is durable before the store refers to it, so a log that is copied after the store has all that it needs. */
async function copyState(engine: Engine, copy: DataFolder, signal: AbortSignal): Promise<void> {
  const file = path.join(copy.path, STORE_FILE);
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    await rm(file, { force: true });
    await (engine.store as LmdbStore).copyTo(file);
    await copySegments(path.join(engine.data.path, 'log'), path.join(copy.path, 'log'), signal);
    const store = copy.openStore();
    try {
      let isWhole = true;
      for (const key of await flowKeysIn(store)) isWhole &&= await tidy(flowStorage(store, copy.log(key, 0), key));
      // Leases name processes that may still be alive where the backup is restored.
      await deleteRange(store, SERVE_LEASE);
      if (isWhole) return;
    } finally {
      await store.close();
    }
  }
  const message = 'Queued records were missing from the log at every try. Stop the flows, and try again.';
  throw new UserError('failed', 'backup_incomplete', message);
}

/** Holds back the local MongoDB's writes during a job. */
async function withMongoLocked(engine: Engine, job: () => Promise<void>): Promise<void> {
  const { MongoClient } = await import('mongodb');
  const client = new MongoClient(await engine.localMongo.uri());
  const admin = client.db('admin');
  try {
    await admin.command({ fsync: 1, lock: true });
    await job().finally(() => admin.command({ fsyncUnlock: 1 }));
  } finally {
    await client.close();
  }
}

async function copyMongo(from: string, to: string, signal: AbortSignal): Promise<void> {
  const filter = (file: string): boolean => {
    signal.throwIfAborted();
    return !MONGO_SCRATCH.test(path.basename(file));
  };
  await cp(path.join(from, 'db'), path.join(to, 'db'), { recursive: true, filter });
  // Without its process, or a restored folder would take the running server for its own.
  const { series, password, port } = JSON.parse(await readFile(path.join(from, 'server.json'), 'utf8'));
  await writeFile(path.join(to, 'server.json'), JSON.stringify({ series, password, port }), { mode: 0o600 });
}

/** Copies a data folder that may be in use, as a crash would have left it. */
export async function copyDataFolder(engine: Engine, copy: DataFolder, signal: AbortSignal): Promise<void> {
  const both = (name: string): [string, string] => [path.join(engine.data.path, name), path.join(copy.path, name)];
  // Most of the log goes first, so that little is left for the time in which MongoDB waits.
  await copySegments(...both('log'), signal);
  if (!existsSync(path.join(engine.data.path, 'mongodb', 'db'))) return copyState(engine, copy, signal);
  await withMongoLocked(engine, async () => {
    await copyState(engine, copy, signal);
    await copyMongo(...both('mongodb'), signal);
  });
}
