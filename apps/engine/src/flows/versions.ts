import { dirname, relative } from 'node:path';
import { asInFile, extractSecrets, type Flow, formatFlow, readFlow, sameData, unlessEmpty } from '@millrace/flow';
import type { Version } from '@millrace/flow/api';
import type { Registry } from '@millrace/sdk';
import { keysOf } from '../storage/keys.ts';
import { type KeyValueStore, scan } from '../storage/ports.ts';
import { catalogueFor } from './binding.ts';
import type { Revisions } from './secrets.ts';
import { type SubFlowFiles, subFlowPath } from './sub-flows/files.ts';

export interface StoredVersion extends Version {
  text: string;
  /** The texts of the flows that it includes, by their paths from its folder. */
  subFlows?: Record<string, string>;
  /** The revisions of its secrets. One that is not named had its first. */
  secrets?: Revisions;
}

/** What a version keeps of a flow: one spelling however the file is laid out, and no secret. */
export function versionText(flow: Flow, registry: Registry): string {
  return formatFlow(extractSecrets(asInFile(flow), catalogueFor(flow, registry)).flow);
}

export function subFlowTexts(file: string, files: SubFlowFiles, registry: Registry): StoredVersion['subFlows'] {
  const texts = [...files].flatMap(([path, { flow }]) =>
    // Moving things in a sub-flow makes no new version of the flows that use it.
    flow ? [[relative(dirname(file), path), versionText({ ...flow, layout: undefined }, registry)]] : [],
  );
  return texts.length > 0 ? Object.fromEntries(texts) : undefined;
}

/** The sub-flows as they were in a version of this file. */
export function subFlowsThen(file: string, { subFlows = {} }: StoredVersion): SubFlowFiles {
  const files = Object.entries(subFlows).map(([name, text]) => [subFlowPath(file, name), readFlow(text).flow] as const);
  return new Map(files.map(([path, flow]) => [path, { identity: path, flow }]));
}

export async function latestVersion(store: KeyValueStore, flowKey: string): Promise<StoredVersion | undefined> {
  const [latest] = await store.range<StoredVersion>(keysOf(flowKey).version(), { reverse: true, limit: 1 });
  return latest?.value;
}

/**
 * The number of the version with these texts, from `versionText` and `subFlowTexts`: the latest, or else a new one.
 * Without `secrets`, they are those of the latest.
 */
export async function recordVersion(
  store: KeyValueStore,
  flowKey: string,
  text: string,
  { author, message }: Pick<Version, 'author' | 'message'>,
  subFlows?: StoredVersion['subFlows'],
  secrets?: Revisions,
): Promise<number> {
  for (;;) {
    const latest = await latestVersion(store, flowKey);
    const isSameText = latest?.text === text && (!secrets || sameData(latest.secrets ?? {}, secrets));
    if (isSameText && sameData(latest.subFlows ?? {}, subFlows ?? {})) return latest.version;
    const changed = Object.keys({ ...latest?.subFlows, ...subFlows }).filter(
      (it) => latest?.subFlows?.[it] !== subFlows?.[it],
    );
    const version = (latest?.version ?? 0) + 1;
    const key = keysOf(flowKey).version(version);
    const entry: StoredVersion = {
      version,
      time: new Date().toISOString(),
      author,
      message: isSameText ? `Sub-flow changed: ${changed.join(', ')}` : message,
      text,
      subFlows,
      secrets: unlessEmpty(secrets ?? latest?.secrets),
    };
    // Another process may take this number first.
    if (await store.commit([[key, entry]], [[key]])) return version;
  }
}

/** Newest first. */
export async function listVersions(store: KeyValueStore, flowKey: string): Promise<Version[]> {
  const versions: Version[] = [];
  for await (const { value } of scan<StoredVersion>(store, keysOf(flowKey).version(), { reverse: true })) {
    const { text: _, subFlows: _included, secrets: _revisions, ...version } = value;
    versions.push(version);
  }
  return versions;
}

export function getVersion(store: KeyValueStore, flowKey: string, version: number): Promise<StoredVersion | undefined> {
  return store.get(keysOf(flowKey).version(version));
}
