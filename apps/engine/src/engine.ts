import path from 'node:path';
import { DEFAULT_MONGODB, type Problem } from '@millrace/flow';
import type { Hit, Preview, PreviewRequest, SearchResult, Story } from '@millrace/flow/api';
import { builtIn } from '@millrace/processors';
import { Fault, type Registry } from '@millrace/sdk';
import { type Confinement, pathResolver } from './access/confinement.ts';
import type { Cluster } from './cluster/cluster.ts';
import { FlowKeys } from './flows/flow-keys.ts';
import type { PreparedFlow } from './flows/prepared-flow.ts';
import { SecretStore } from './flows/secrets.ts';
import { LocalMongo } from './local-mongo/index.ts';
import type { Print } from './log.ts';
import { preview } from './preview/preview.ts';
import { Archive, damageIn, latestExpiry } from './provenance/archive.ts';
import { type HistoryCap, logShare, segmentBytesFor, trimHistory } from './provenance/retention.ts';
import { type Criteria, hitOf, search } from './provenance/search.ts';
import { storyOf } from './provenance/story.ts';
import { FlowController } from './runtime/control/flow-controller.ts';
import { Deployment } from './runtime/plan/deployment.ts';
import { Serial } from './runtime/serial.ts';
import { type Host, newWriteCounts } from './runtime/stage/contexts.ts';
import type { Dispatcher } from './runtime/threads/dispatcher.ts';
import { defaultWorkerCount, ThreadDispatcher } from './runtime/threads/thread-dispatcher.ts';
import { DataFolder } from './storage/data-folder.ts';
import { type FlowStorage, flowStorage } from './storage/flow-storage.ts';
import { keysOf } from './storage/keys.ts';
import { Leases, machinePresence } from './storage/leases.ts';
import type { KeyValueStore } from './storage/ports.ts';
import { UserError } from './user-error.ts';

const TRIM_EVERY_MS = 10 * 60_000;
const TRIAL_TIMEOUT_MS = 60_000;

export interface EngineOptions {
  data: string;
  history: HistoryCap;
  /** Where messages for the user go. */
  print: Print;
  /** True for a server, whose running flows come back after a restart. */
  isLasting?: boolean;
  /** The built worker script. Without it everything runs in this thread. */
  workerScript?: URL;
  /** Takes the place of the data folder's store and log, and of this process's threads. The engine closes it. */
  cluster?: Cluster | undefined;
  registry?: Registry;
  environment?: Record<string, string | undefined>;
}

/** One data folder, and what the flows that run on it share. */
export class Engine {
  readonly data: DataFolder;
  readonly store: KeyValueStore;
  readonly leases: Leases;
  readonly cluster: Cluster | undefined;
  readonly registry: Registry;
  readonly secrets: SecretStore;
  readonly localMongo: LocalMongo;
  readonly environment: Record<string, string | undefined>;
  /** Set by a server, before it reads a flow. */
  confinement: Confinement | undefined;
  private readonly flowKeys: FlowKeys;
  private readonly controllers = new Map<string, FlowController>();
  private readonly writeCounts = newWriteCounts();
  private readonly dispatcher: Dispatcher;
  private readonly trimming = new Serial();
  private lastJob: (() => Promise<unknown>) | undefined;
  private isTrimDue = false;
  private readonly trimTimer = setInterval(() => void this.trimHistory(), TRIM_EVERY_MS).unref();

  constructor(private readonly options: EngineOptions) {
    const { workerScript, print, cluster } = options;
    this.cluster = cluster;
    this.data = new DataFolder(options.data);
    this.store = cluster?.store ?? this.data.openStore();
    this.leases = new Leases(this.store, cluster?.presence ?? machinePresence());
    this.registry = options.registry ?? builtIn;
    this.flowKeys = new FlowKeys(this.data, this.store, this.registry, print);
    this.environment = options.environment ?? process.env;
    this.secrets = new SecretStore(this.store, this.data.path);
    this.localMongo = new LocalMongo(this.data.path, print);
    const threads = new ThreadDispatcher(
      workerScript,
      workerScript ? defaultWorkerCount() : 0,
      this.writeCounts,
      this.registry.plugins,
    );
    this.dispatcher =
      cluster?.dispatcher(threads, this.registry, Boolean(this.environment.MILLRACE_MONGO_URI)) ?? threads;
  }

  flowKey(file: string): string {
    return this.flowKeys.of(file);
  }

  /** Comes before a file's first use, since it may be a known flow under a new name. */
  findFlow(file: string): Promise<void> {
    return this.flowKeys.find(file);
  }

  async storedSecrets(file: string): Promise<Record<string, string>> {
    await this.findFlow(file);
    return this.secrets.values(this.flowKey(file));
  }

  controller(file: string): FlowController {
    return this.controllerOf(this.flowKey(file), this.data.nameOf(file));
  }

  /** The files of all flows that have run with this data folder, by their keys. */
  async knownFlows(): Promise<Map<string, string>> {
    const files = new Map<string, string>();
    for (const [flowKey, value] of await this.flowKeys.load()) {
      this.controllerOf(flowKey, value);
      files.set(flowKey, path.resolve(this.data.path, value));
    }
    return files;
  }

  archive(flowKey: string): Archive {
    return new Archive(this.storageOf(flowKey));
  }

  /** Newest first. `flows` maps the ids that hits should carry to files, and `after` is the hit to go on from. */
  async search(
    flows: ReadonlyMap<string, string>,
    criteria: Criteria,
    limit: number,
    after?: string,
  ): Promise<SearchResult> {
    const archives = new Map(Array.from(flows, ([id, file]) => [id, this.archive(this.flowKey(file))]));
    const hits: Hit[] = [];
    for await (const { flow, history, rows } of search(archives, criteria, true, after)) {
      for (const row of rows.reverse().slice(0, limit + 1 - hits.length)) hits.push(hitOf(flow, history, row) as Hit);
      if (hits.length > limit) break;
    }
    return {
      hits: hits.slice(0, limit),
      more: hits.length > limit,
      expiredBefore: await latestExpiry(archives.values()),
      damaged: damageIn(archives.values()),
    };
  }

  async story(flowId: string, file: string, record: string): Promise<Story> {
    const archive = this.archive(this.flowKey(file));
    const story = await storyOf(flowId, archive, record);
    if (story) return story;
    const damage = damageIn([archive]);
    if (damage) throw new UserError('failed', 'segment_damaged', damage);
    throw new UserError('not_found', 'no_history', 'There is no history of this record. It may have expired.');
  }

  /** `draft` is prepared from `request.flow`. The signal cancels a preview that nobody waits for any more. */
  preview(draft: PreparedFlow, request: PreviewRequest, signal?: AbortSignal): Promise<Preview> {
    const deployment = new Deployment(draft, 0, this.registry);
    const limited = AbortSignal.any([AbortSignal.timeout(TRIAL_TIMEOUT_MS), ...(signal ? [signal] : [])]);
    return preview(deployment, request, this.quietHost(deployment), limited);
  }

  /** What keeps a flow that is valid in itself from running on this engine's cluster. */
  async clusterProblems(prepared: PreparedFlow): Promise<Problem[]> {
    return (await this.dispatcher.problemsOf?.(new Deployment(prepared, 0, this.registry))) ?? [];
  }

  /** The server for flows in this folder that name none. The local one gets the folder's sample data. */
  async defaultMongoUri(folder: string): Promise<string> {
    const named = this.environment.MILLRACE_MONGO_URI;
    if (named) return named;
    if (this.cluster) throw this.cluster.noLocalMongo;
    const uri = await this.localMongo.uri();
    await this.localMongo.seed(folder, pathResolver(folder, this.confinement));
    return uri;
  }

  /** The value of a setting with this `defaultFrom` that a flow in this folder leaves unset. */
  async defaultOf(name: string, folder: string): Promise<string> {
    if (name === DEFAULT_MONGODB) return this.defaultMongoUri(folder);
    throw new Fault('no_default', `The engine has no default named "${name}". Give the setting a value.`);
  }

  /** For what uses a flow's services outside a run, and so has nobody to tell. */
  quietHost({ folder }: Deployment): Host {
    return { writeCounts: this.writeCounts, defaultOf: (name) => this.defaultOf(name, folder), remark: () => {} };
  }

  /** Brings history within its cap. It also happens by itself, as the log grows and as time passes. */
  trimHistory(): Promise<void> {
    const isQueued = this.isTrimDue;
    this.isTrimDue = true;
    return this.trimming.run(async () => {
      if (isQueued) return;
      this.isTrimDue = false;
      try {
        await this.knownFlows();
        const flows = Array.from(this.controllers.values(), (controller) => ({
          segments: () => controller.storage.log.segments(),
          expire: controller.expire.bind(controller),
        }));
        await trimHistory(flows, logShare(this.options.history, this.data.storeBytes()));
      } catch (error) {
        this.options.print(`Could not delete old history: ${(error as Error).message}`);
      }
    });
  }

  /** Has a job run as the last thing before the store closes, when all slow stopping is done. */
  atLast(job: () => Promise<unknown>): void {
    this.lastJob = job;
  }

  async close(): Promise<void> {
    clearInterval(this.trimTimer);
    await Promise.allSettled(Array.from(this.controllers.values(), (controller) => controller.close()));
    await this.trimming.run(async () => {});
    await Promise.all([this.dispatcher.close(), this.localMongo.close()]);
    await this.lastJob?.();
    await (this.cluster ?? this.store).close();
  }

  private storageOf(key: string): FlowStorage {
    return flowStorage(this.store, (this.cluster ?? this.data).log(key, segmentBytesFor(this.options.history)), key);
  }

  private controllerOf(key: string, name: string): FlowController {
    const { print, isLasting = false } = this.options;
    const controller =
      this.controllers.get(key) ??
      new FlowController({
        name,
        storage: this.storageOf(key),
        leases: this.leases,
        registry: this.registry,
        dispatcher: this.dispatcher,
        writeCounts: this.writeCounts,
        isLasting,
        print: (line) => print(line, { flow: path.basename(name, '.json') }),
        defaultOf: (name, folder) => this.defaultOf(name, folder),
        scratch: path.join(this.data.path, 'scratch', key),
        drafts: path.join(this.data.path, 'drafts', key),
        endedWellAt: (file) => this.store.get<number>(keysOf(this.flowKey(file)).endedWell),
        onNewSegment: () => void this.trimHistory(),
      });
    this.controllers.set(key, controller);
    return controller;
  }
}
