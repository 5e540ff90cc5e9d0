import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { type Flow, readFlow, sameData } from '@millrace/flow';
import type { Registry } from '@millrace/sdk';
import type { Print } from '../log.ts';
import type { DataFolder } from '../storage/data-folder.ts';
import { FLOWS, keysOf } from '../storage/keys.ts';
import { type KeyValueStore, scan } from '../storage/ports.ts';
import { latestVersion, versionText } from './versions.ts';

function workOf(text: string | undefined): Partial<Flow> | undefined {
  const flow = text === undefined ? undefined : readFlow(text).flow;
  return flow && { processors: flow.processors, services: flow.services, connections: flow.connections };
}

/** The key under which a flow's queues, state and history are stored. It comes from its file's name, and outlasts a rename. */
export class FlowKeys {
  /** Of the flows that have run, the files' names by their keys. */
  private names = new Map<string, string>();
  private readonly reported = new Set<string>();

  constructor(
    private readonly data: DataFolder,
    private readonly store: KeyValueStore,
    private readonly registry: Registry,
    private readonly print: Print,
  ) {}

  of(file: string): string {
    const name = this.data.nameOf(file);
    for (const [key, known] of this.names) if (known === name) return key;
    // The key that this name would have may have gone with a renamed file.
    for (let text = name; ; text += '\n') {
      const key = createHash('sha256').update(text).digest('hex').slice(0, 16);
      if (!this.names.has(key)) return key;
    }
  }

  async load(): Promise<ReadonlyMap<string, string>> {
    const names = new Map<string, string>();
    for await (const { key, value } of scan<string>(this.store, FLOWS)) names.set(key.at(-1) as string, value);
    this.names = names;
    return names;
  }

  /** If a file is new here, and does the same as a flow whose file is gone, it takes that flow's key. */
  async find(file: string): Promise<void> {
    const { store, data } = this;
    await this.load();
    if (this.names.has(this.of(file))) return;
    const gone = [...this.names].filter(([, name]) => !existsSync(path.resolve(data.path, name)));
    if (gone.length === 0 || (await latestVersion(store, this.of(file)))) return;
    const { flow } = readFlow(await readFile(file, 'utf8').catch(() => ''));
    const work = flow && workOf(versionText(flow, this.registry));
    const alike: [key: string, name: string][] = [];
    for (const entry of gone) {
      if (work && sameData(work, workOf((await latestVersion(store, entry[0]))?.text))) alike.push(entry);
    }
    const [renamed, another] = alike;
    if (renamed && !another) {
      const [key, name] = renamed;
      if (await store.commit([[[...FLOWS, key], data.nameOf(file)]], [[[...FLOWS, key], name]])) {
        this.print(`${path.basename(file)} was ${path.basename(name)}, and keeps its queues and history.`);
      }
      await this.load();
    } else for (const [key, name] of gone) await this.reportStranded(key, name);
  }

  private async reportStranded(key: string, name: string): Promise<void> {
    const [queued] = await this.store.range(keysOf(key).queue(), { limit: 1 });
    if (!queued || this.reported.has(key)) return;
    this.reported.add(key);
    const file = path.resolve(this.data.path, name);
    const advice = 'If it was renamed and edited at once, give it its old name back to go on with them.';
    this.print(`${file} is gone, but records of that flow are still queued or held. ${advice} [flow_gone]`, {
      level: 'warn',
    });
  }
}
