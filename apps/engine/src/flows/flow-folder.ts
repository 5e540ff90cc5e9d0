import { constants, existsSync } from 'node:fs';
import { copyFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import {
  asInFile,
  errorAt,
  extractSecrets,
  type Flow,
  type FlowReading,
  formatFlow,
  idSchema,
  type Problem,
  readFlow,
} from '@millrace/flow';
import type { Version } from '@millrace/flow/api';
import type { Registry } from '@millrace/sdk';
import { type Confinement, refusalOf } from '../access/confinement.ts';
import { Serial } from '../runtime/serial.ts';
import type { KeyValueStore } from '../storage/ports.ts';
import { UserError } from '../user-error.ts';
import { type JsonFile, jsonFileAt, jsonFiles, mentionsFlowKey, readFlowFile, replaceFile } from './flow-files.ts';
import { FlowSecrets } from './flow-secrets.ts';
import type { Revisions, SecretStore } from './secrets.ts';
import { haveChanged, readSubFlows, type SubFlowFiles } from './sub-flows/files.ts';
import { following } from './sub-flows/users.ts';
import { getVersion, latestVersion, recordVersion, subFlowTexts } from './versions.ts';

type Signature = Pick<Version, 'author' | 'message'>;

const OUTSIDE_EDIT: Signature = { author: 'file', message: 'Edited outside the editor' };
const FIRST_SEEN: Signature = { author: 'file', message: 'Found in the folder' };

export interface FolderContext {
  store: KeyValueStore;
  secrets: SecretStore;
  registry: Registry;
  confinement?: Confinement | undefined;
  environment?: Record<string, string | undefined>;
  flowKey(file: string): string;
  /** Comes before a new file's key is asked for, since it may be a known flow under a new name. */
  findFlow?(file: string): Promise<void>;
}

export interface SavedFlow {
  id: string;
  file: string;
  key: string;
  version: number;
  /** When its first version was noted. */
  createdAt: string;
  /** It holds no secret. */
  flow: Flow;
  /** The parameters of `flow` that stand for a secret which someone wrote into the file. */
  written: string[];
  /** Those of this version's secrets. */
  revisions: Revisions;
  /** As they were when this version was noted. */
  subFlows: SubFlowFiles;
}

export interface FlowEntry {
  file: JsonFile;
  /** Why the file cannot be read. `saved` is then its last good version, if it ever had one. */
  damage: Problem[];
  saved?: SavedFlow;
}

export function describeDamage({ file, damage: [first] }: FlowEntry): string {
  return `${file.id}.json cannot be read${first?.line ? ` at line ${first.line}` : ''}: ${first?.message}`;
}

async function isStale(entry: FlowEntry | undefined, file: JsonFile | undefined): Promise<boolean> {
  if (!entry || entry.file.stamp !== file?.stamp) return true;
  return entry.saved !== undefined && (await haveChanged(entry.saved.subFlows));
}

function slug(name: string): string {
  const words = name.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ['flow'];
  return [...words.join('-')].slice(0, 48).join('').replace(/-$/, '');
}

const comparable = (name: string): string => name.trim().toLowerCase();

/** The flow files in a folder. An id is only looked up among the files there, and a link is checked like any path. */
export class FlowFolder {
  private entries = new Map<string, FlowEntry>();
  /** The stamps of the files that are not flows, so that each is looked at once. */
  private others = new Map<string, string>();
  private readonly turns = new Serial();

  readonly secrets: FlowSecrets;

  constructor(
    readonly path: string,
    private readonly context: FolderContext,
  ) {
    const keyOf = async (id: string, createdAt: string): Promise<string | undefined> => {
      const key = context.flowKey(this.fileOf(id));
      return (await this.createdAt(key)) === createdAt ? key : undefined;
    };
    this.secrets = new FlowSecrets(context.secrets, keyOf, context.environment);
  }

  /** The flows as they are on disk now. An entry is the same object until its file, or a sub-flow's, changes. */
  list(): Promise<FlowEntry[]> {
    return this.inTurn(async () => [...this.entries.values()]);
  }

  /** Nearly every request asks this, so the other files are looked at only if this one is new or has changed. */
  entry(id: string): Promise<FlowEntry> {
    return this.turns.run(async () => {
      const known = this.entries.get(id);
      if (!known || (await isStale(known, await jsonFileAt(known.file.path)))) await this.scan();
      return this.find(id);
    });
  }

  create(flow: Flow, signature: Signature): Promise<FlowEntry> {
    return this.inTurn(async () => {
      let name = flow.name;
      for (let count = 2; this.named(name); count++) name = `${flow.name} ${count}`;
      const wanted = idSchema.safeParse(flow.fileName?.replace(/\.json$/, '')).data;
      let id = wanted !== undefined && !(await this.isTaken(wanted)) ? wanted : slug(name);
      for (let count = 2; await this.isTaken(id); count++) id = `${slug(name)}-${count}`;
      return this.write(id, { ...flow, name }, signature);
    });
  }

  save(id: string, flow: Flow, baseVersion: number, signature: Signature): Promise<FlowEntry> {
    return this.inTurn(async () => {
      const latest = this.find(id).saved?.version ?? 0;
      if (baseVersion !== latest) {
        const message = `This flow is now at version ${latest}, and these changes were made to version ${baseVersion}. Compare the two, then save again.`;
        throw new UserError('conflict', 'conflict', message);
      }
      const other = this.named(flow.name);
      const before = this.find(id).saved?.flow.name ?? flow.name;
      if (other && comparable(before) !== comparable(flow.name)) {
        const message = `Another flow, ${other.id}.json, is named "${other.flow.name}". Choose another name.`;
        throw new UserError('invalid', 'name_taken', message);
      }
      const { saved } = this.find(id);
      await this.write(id, flow, signature);
      if (saved) await this.updateUsers(saved, flow, signature);
      return this.find(id);
    });
  }

  delete(id: string): Promise<void> {
    return this.inTurn(async () => {
      await rm(this.find(id).file.path);
      this.entries.delete(id);
    });
  }

  /** With no value, forgets it. */
  setSecret(id: string, name: string, value: string | undefined, signature: Signature): Promise<FlowEntry> {
    return this.inTurn(async () => {
      const { saved, file } = this.find(id);
      // The file's own value would win over the stored one.
      if (saved?.written.includes(name)) await this.write(id, saved.flow, signature);
      const { secrets } = this.context;
      const key = this.context.flowKey(file.path);
      await (value === undefined ? secrets.delete(key, name) : secrets.set(key, name, value));
      this.renew(file.path);
      return this.find(id);
    });
  }

  /** In the same turn as the sub-flow's save, so that no run sees the one without the other. */
  private async updateUsers(subFlow: SavedFlow, draft: Flow, { author }: Signature): Promise<void> {
    for (const { saved, damage } of [...this.entries.values()]) {
      if (!saved?.subFlows.has(subFlow.file) || saved.id === subFlow.id || damage.length > 0) continue;
      const flow = following(saved, subFlow, draft);
      if (formatFlow(flow) === formatFlow(saved.flow)) continue;
      await this.write(saved.id, flow, { author, message: `Followed a renamed port of ${draft.name}` });
    }
  }

  /** Has a flow and its users prepared again, after a change that their files do not show. */
  private renew(file: string): void {
    for (const [id, entry] of this.entries) {
      if (entry.file.path === file || entry.saved?.subFlows.has(file)) this.entries.set(id, { ...entry });
    }
  }

  private named(name: string): SavedFlow | undefined {
    return [...this.entries.values()].find(({ saved }) => saved && comparable(saved.flow.name) === comparable(name))
      ?.saved;
  }

  /** One thing at a time, and each on what is on disk now: a save must not pass over an edit that it has not seen. */
  private inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.turns.run(() => this.scan().then(work));
  }

  private find(id: string): FlowEntry {
    const entry = this.entries.get(id);
    if (!entry) throw new UserError('not_found', 'unknown_flow', `There is no flow "${id}" in ${this.path}.`);
    return entry;
  }

  private fileOf(id: string): string {
    return join(this.path, `${id}.json`);
  }

  /** A new flow must not inherit the queues and secrets of one whose file was removed by hand. */
  private async isTaken(id: string): Promise<boolean> {
    const { store } = this.context;
    return (
      existsSync(this.fileOf(id)) || (await latestVersion(store, this.context.flowKey(this.fileOf(id)))) !== undefined
    );
  }

  private async scan(): Promise<void> {
    const [entries, others] = [new Map<string, FlowEntry>(), new Map<string, string>()];
    for (const file of await jsonFiles(this.path)) {
      let entry = this.entries.get(file.id);
      if ((await isStale(entry, file)) && this.others.get(file.id) !== file.stamp) entry = await this.load(file);
      if (entry) entries.set(file.id, entry);
      else others.set(file.id, file.stamp);
    }
    [this.entries, this.others] = [entries, others];
  }

  /** Undefined if the file is not a flow. */
  private async load(file: JsonFile): Promise<FlowEntry | undefined> {
    const { store, registry } = this.context;
    const looksLikeFlow = await mentionsFlowKey(file).catch(() => false);
    const isNew = !this.entries.has(file.id) && !refusalOf(file.path, this.context.confinement);
    if (looksLikeFlow && isNew) await this.context.findFlow?.(file.path);
    const identity = { id: file.id, file: file.path, key: this.context.flowKey(file.path) };
    const latest = await latestVersion(store, identity.key);
    if (!latest && !looksLikeFlow) return undefined;
    const { flow: asWritten, problems } = await this.read(file);
    if (!latest && problems[0]?.code === 'not_a_flow') return undefined;

    if (asWritten && problems.length === 0) {
      const { flow, values } = extractSecrets(asInFile(asWritten), registry.catalogue());
      const revisions = await this.secrets.ofFile(identity.key, flow, values, asWritten);
      const recorded = await this.record(file.path, flow, revisions, latest ? OUTSIDE_EDIT : FIRST_SEEN);
      const createdAt = await this.createdAt(identity.key);
      const saved = { ...identity, ...recorded, createdAt, flow, written: Object.keys(values), revisions };
      return { file, damage: [], saved };
    }
    const flow = latest && readFlow(latest.text).flow;
    const before = this.entries.get(file.id)?.saved;
    const saved = flow && {
      ...identity,
      createdAt: await this.createdAt(identity.key),
      written: before?.written ?? [],
      revisions: latest.secrets ?? {},
      version: latest.version,
      flow,
      subFlows: await readSubFlows(file.path, flow, this.context.confinement),
    };
    return { file, damage: problems, saved };
  }

  private async createdAt(key: string): Promise<string> {
    return (await getVersion(this.context.store, key, 1))?.time ?? '';
  }

  private async read(file: JsonFile): Promise<FlowReading> {
    const unread = (code: string, message: string): FlowReading => ({ problems: [errorAt([], code, message)] });
    const refusal = refusalOf(file.path, this.context.confinement);
    if (refusal) return unread(refusal.code, refusal.message);
    return readFlowFile(file).catch(({ message }: Error) => unread('unreadable_file', message));
  }

  private async write(id: string, given: Flow, signature: Signature): Promise<FlowEntry> {
    const { secrets, registry } = this.context;
    const extracted = extractSecrets(given, registry.catalogue(), { isTaken: (it) => !!this.secrets.variableFor(it) });
    const flow = asInFile(extracted.flow);
    const text = formatFlow(flow);
    const { problems } = readFlow(text);
    if (problems[0]) throw new UserError('invalid', problems[0].code, problems[0].message, problems);

    const file = this.fileOf(id);
    const refusal = refusalOf(file, this.context.confinement);
    if (refusal) throw refusal;
    const { saved, damage = [] } = this.entries.get(id) ?? {};
    const key = this.context.flowKey(file);
    try {
      const revisions = await this.secrets.ofDraft(key, saved, extracted);
      if (damage.length > 0) await this.keepDamaged(file);
      // Without an edit, a file that was laid out by hand keeps its bytes.
      const untouched = saved && damage.length === 0 && saved.written.length === 0 && formatFlow(saved.flow) === text;
      if (!untouched) await replaceFile(file, text);
      await secrets.use(key, revisions);
    } catch (error) {
      throw new UserError('failed', 'save_failed', `${file} was not saved: ${(error as Error).message}`);
    }
    await this.record(file, flow, await this.secrets.ofFile(key, flow), signature);
    this.entries.delete(id);
    this.renew(file);
    await this.scan();
    return this.find(id);
  }

  private async record(
    file: string,
    flow: Flow,
    revisions: Revisions,
    signature: Signature,
  ): Promise<Pick<SavedFlow, 'version' | 'subFlows'>> {
    const { store, registry } = this.context;
    const subFlows = await readSubFlows(file, flow, this.context.confinement);
    const texts = subFlowTexts(file, subFlows, registry);
    return {
      version: await recordVersion(store, this.context.flowKey(file), formatFlow(flow), signature, texts, revisions),
      subFlows,
    };
  }

  private async keepDamaged(file: string): Promise<void> {
    let copy = `${file}.damaged`;
    for (let count = 2; existsSync(copy); count++) copy = `${file}.damaged-${count}`;
    await copyFile(file, copy, constants.COPYFILE_EXCL);
  }
}
