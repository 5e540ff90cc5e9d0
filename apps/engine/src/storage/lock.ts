import type { Key, KeyValueStore } from './ports.ts';
import { identify, isAlive, type ProcessIdentity } from './process-identity.ts';

/** The living process that holds a lock. One that was killed holds nothing. */
export async function lockHolder(store: KeyValueStore, key: Key): Promise<ProcessIdentity | undefined> {
  const holder = await store.get<ProcessIdentity>(key);
  return holder && isAlive(holder) ? holder : undefined;
}

/** Takes a lock and answers undefined, or answers who has it. Release it by deleting the key. */
export async function takeLock(store: KeyValueStore, key: Key): Promise<ProcessIdentity | undefined> {
  for (;;) {
    const holder = await store.get<ProcessIdentity>(key);
    if (holder && isAlive(holder)) return holder;
    if (await store.commit([[key, identify()]], [[key, holder]])) return undefined;
  }
}
