import { type FlowKeys, keysOf } from './keys.ts';
import type { KeyValueStore, Log } from './ports.ts';

/** One flow's share of the log and the key-value store. */
export interface FlowStorage {
  store: KeyValueStore;
  log: Log;
  keys: FlowKeys;
}

export function flowStorage(store: KeyValueStore, log: Log, flowKey: string): FlowStorage {
  return { store, log, keys: keysOf(flowKey) };
}
