import { extractSecrets, type Flow, formatFlow } from '@millrace/flow';
import type { Version } from '@millrace/flow/api';
import type { Registry } from '@millrace/processors';
import { type KeyValueStore, scan } from '../storage/ports.ts';
import { catalogueFor } from './prepare.ts';

export interface StoredVersion extends Version {
  text: string;
}

/** What a version keeps of a flow: one spelling however the file is laid out, and no secret. */
export function versionText(flow: Flow, registry: Registry): string {
  return formatFlow(extractSecrets(flow, catalogueFor(flow, registry)).flow);
}

export async function latestVersion(store: KeyValueStore, flowKey: string): Promise<StoredVersion | undefined> {
  const [latest] = await store.range<StoredVersion>([flowKey, 'version'], { reverse: true, limit: 1 });
  return latest?.value;
}

/** The number of the version with this text, which comes from `versionText`: the latest, or else a new one. */
export async function recordVersion(
  store: KeyValueStore,
  flowKey: string,
  text: string,
  { author, message }: Pick<Version, 'author' | 'message'>,
): Promise<number> {
  for (;;) {
    const latest = await latestVersion(store, flowKey);
    if (latest?.text === text) return latest.version;
    const version = (latest?.version ?? 0) + 1;
    const key = [flowKey, 'version', version];
    const entry: StoredVersion = { version, time: new Date().toISOString(), author, message, text };
    // Another process may take this number first.
    if (await store.commit([[key, entry]], [[key]])) return version;
  }
}

/** Newest first. */
export async function listVersions(store: KeyValueStore, flowKey: string): Promise<Version[]> {
  const versions: Version[] = [];
  for await (const { value } of scan<StoredVersion>(store, [flowKey, 'version'], { reverse: true })) {
    const { text: _, ...version } = value;
    versions.push(version);
  }
  return versions;
}

export function getVersion(store: KeyValueStore, flowKey: string, version: number): Promise<StoredVersion | undefined> {
  return store.get([flowKey, 'version', version]);
}
