import { EventEmitter } from 'node:events';
import { queueOwner } from '@millrace/flow';
import type { FlowStatus, QueuedRecord, QueuePage, ReplayResult, StartForecast, StatsPoint } from '@millrace/flow/api';
import type { Registry, State } from '@millrace/sdk';
import type { PreparedFlow } from '../../flows/prepared-flow.ts';
import type { Wanted } from '../../provenance/arrivals.ts';
import { eraseHistory, Sweeper } from '../../provenance/erasing.ts';
import type { FlowStorage } from '../../storage/flow-storage.ts';
import type { Leases } from '../../storage/leases.ts';
import { deleteRange, type Segment } from '../../storage/ports.ts';
import { UserError } from '../../user-error.ts';
import { DurableState } from '../commit/durable-state.ts';
import { expireSegment } from '../commit/expiry.ts';
import { Ledger } from '../commit/ledger.ts';
import { type QueueFilter, readQueue, type Selection } from '../commit/queue-reader.ts';
import { replay } from '../late/replay.ts';
import { Deployment } from '../plan/deployment.ts';
import type { Invocation } from '../runs/run.ts';
import { forecastStart } from '../runs/starting-over.ts';
import type { Host } from '../stage/contexts.ts';
import { StageFault } from '../stage/stage-fault.ts';
import { type Trouble, troubleAfter } from '../stage/stage-runner.ts';
import type { Dispatcher } from '../threads/dispatcher.ts';
import type { FlowRuntime, Surroundings } from './flow-runtime.ts';
import { FlowSession, type Started } from './flow-session.ts';
import { Meter } from './meter.ts';
import { type Moves, moveProcessors } from './moving.ts';
import { Remarks } from './remarks.ts';
import { ask, type Request, RequestTaker } from './requests.ts';
import { changeQueues, drop, errorsAhead, retry } from './retrying.ts';
import {
  fireNow,
  type HeadlessOptions,
  type HeadlessStart,
  refuseErrors,
  runOnce,
  startAgain,
  startable,
  startHeadless,
  startProcessors,
} from './starting.ts';
import { editState, type StateEditor } from './state-editing.ts';
import { flowStatus } from './status.ts';

const REGAIN_MS = 5000;
/** An engine that is told to stop has no time to copy more than this. */
const SWEPT_AT_CLOSE_BYTES = 64 * 1024 * 1024;

export interface ControllerSetting {
  name: string;
  storage: FlowStorage;
  leases: Leases;
  registry: Registry;
  dispatcher: Dispatcher;
  writeCounts: Int32Array;
  isLasting: boolean;
  print(line: string): void;
  defaultOf(name: string, folder: string): Promise<string>;
  /** A folder for its steps' temporary files. */
  scratch: string;
  /** A folder for its sinks' unfinished files. */
  drafts: string;
  endedWellAt: Surroundings['endedWellAt'];
  /** The log has begun a new segment, so history may have outgrown its cap. */
  onNewSegment(): void;
}

/** All that the command line and the API do with one flow. Call `load` first. */
export class FlowController extends EventEmitter<{ trouble: [Trouble]; idle: [] }> {
  readonly storage: FlowStorage;
  private loaded: Deployment | undefined;
  private readonly session: FlowSession;
  readonly meter = new Meter();
  readonly remarks: Remarks;
  private lastSeen: Ledger | undefined;
  private lastSegment: number | undefined;
  private readonly sweeper = new Sweeper(() => this.sweep(() => this.eraseHistory()));
  private readonly requests: RequestTaker;
  /** Set by a server: loads the flow's file if it has just been edited. */
  refresh: (() => Promise<unknown>) | undefined;
  /** The stages' troubles that were emitted. The runtime deals with the others itself. */
  private readonly told = new WeakMap<Trouble, Trouble>();
  private regaining: NodeJS.Timeout | undefined;

  constructor(private readonly setting: ControllerSetting) {
    super();
    this.storage = setting.storage;
    this.requests = new RequestTaker(setting.storage, async (request) => {
      await this.refresh?.();
      return this.perform(request);
    });
    this.remarks = new Remarks(setting.print);
    const host: Host = {
      writeCounts: setting.writeCounts,
      defaultOf: (name) => setting.defaultOf(name, this.deployment.folder),
      scratch: setting.scratch,
      drafts: setting.drafts,
      remark: (remark) => this.remarks.add(remark, this.deployment),
    };
    this.session = new FlowSession({
      ...setting,
      host,
      onIdle: () => {
        void this.requests.stop();
        this.emit('idle');
      },
      beforeRelease: async ({ storage, ledger }, isClosing) => {
        this.sweeper.cancel();
        const queued = [...ledger.queues.values()].reduce((sum, { bytes }) => sum + bytes, 0);
        if (isClosing && queued > SWEPT_AT_CLOSE_BYTES) return;
        await this.sweep(() => eraseHistory(storage).finally(() => storage.log.close()));
      },
      onLost: (fault) => {
        this.tell(fault);
        if (setting.isLasting) this.regainLater();
      },
      listener: {
        exclusively: (job) => void this.session.inTurn(job).catch((error) => this.tell(error)),
        onTrouble: (trouble) => {
          const told = { ...trouble, message: this.deployment.redact(trouble.message) };
          this.told.set(trouble, told);
          this.emit('trouble', told);
        },
        onWithdrawn: (processor, code) => this.remarks.withdraw(processor, code),
        onCommitted: (commits, segment) => {
          for (const { result } of commits) if (result) this.meter.add(result);
          if (segment !== undefined && !this.keepsHistory) this.sweeper.soon();
          if (segment === undefined || segment === this.lastSegment) return;
          this.lastSegment = segment;
          setting.onNewSegment();
        },
      },
    });
  }

  get deployment(): Deployment {
    if (!this.loaded) throw new Error('The flow has not been loaded.');
    return this.loaded;
  }

  /** Whether anything is started in this process. */
  get isRunning(): boolean {
    return (this.session.runtime?.started.size ?? 0) > 0;
  }

  /** Whether another process runs the flow. */
  async isElsewhere(): Promise<boolean> {
    return (await this.setting.leases.otherHolder(this.storage.keys.lease)) !== undefined;
  }

  get isStalled(): boolean {
    return this.session.runtime?.isStalled ?? false;
  }

  /** Sets the flow's version, and switches a running flow to it. A processor with an error then waits as `invalid`. */
  async load(prepared: PreparedFlow, version: number, invocation?: Invocation, moves?: Moves): Promise<void> {
    const deployment = new Deployment(prepared, version, this.setting.registry, invocation);
    if (this.loaded) this.remarks.clearWarnings();
    this.loaded = deployment;
    if (!moves?.size) await this.session.inTurn(async () => this.session.runtime?.apply(deployment));
    else {
      await this.use(async (runtime) => {
        await moveProcessors(runtime, moves, deployment.graph);
        await runtime.apply(deployment);
      });
    }
    // For history from before the flow said so, or from before a crash.
    if (!this.keepsHistory && this.setting.isLasting) this.sweeper.soon();
  }

  /** Starts the given processors, or all that are enabled. */
  async start({ processors, fresh }: { processors?: string[]; fresh?: boolean } = {}): Promise<void> {
    const ids = startable(this.deployment, processors);
    await this.admit();
    if (!this.isRunning) this.remarks.clearWarnings();
    await this.use((runtime) => startProcessors(runtime, ids, fresh));
  }

  /** What `start` would do with this version, which may be a draft. */
  async forecast(prepared: PreparedFlow): Promise<StartForecast> {
    return forecastStart({
      deployment: new Deployment(prepared, 0, this.setting.registry),
      ledger: await this.ledger(),
    });
  }

  /** Runs the flow once. `idle` tells when that is over. */
  async startHeadless(options: HeadlessOptions): Promise<HeadlessStart> {
    startable(this.deployment);
    await this.admit();
    return this.use((runtime) => startHeadless(runtime, options));
  }

  /** Starts what was running when the engine last stopped. */
  async restore(): Promise<void> {
    const started = await this.storage.store.get<Started>(this.storage.keys.started);
    if (started) await this.use((runtime) => startAgain(runtime, started));
  }

  async stop(processors?: string[]): Promise<void> {
    const ids = processors?.map((id) => this.deployment.known(id));
    await this.use((runtime) => runtime.stop(ids ?? [...runtime.started]));
  }

  async runOnce(processor: string): Promise<void> {
    startable(this.deployment, [processor]);
    await this.use((runtime) => runOnce(runtime, processor));
  }

  /** Fires a source now, whatever its schedule, or resumes its run. */
  async fire(source: string): Promise<void> {
    startable(this.deployment, [source]);
    const ids = startable(this.deployment);
    await this.admit();
    if (!this.isRunning) this.remarks.clearWarnings();
    await this.use((runtime) => fireNow(runtime, source, ids));
  }

  /** Whether a source is at work in any process, or what keeps it from that. */
  async readingOf(source: string): Promise<'reading' | 'stopped' | Trouble> {
    if ((await this.ledger()).sources.get(source)?.done !== false) return 'stopped';
    const { runtime } = this.session;
    if (runtime) return runtime.started.has(source) ? (runtime.stages.of(source)?.trouble ?? 'reading') : 'stopped';
    return (await this.isElsewhere()) ? 'reading' : 'stopped';
  }

  /** The fault that keeps a processor's stage from working in this process. */
  troubleOf(processor: string): Trouble | undefined {
    return this.session.runtime?.stages.of(processor)?.trouble;
  }

  /** The troubles that were emitted and still hold, for a listener that comes after the start. */
  get troubles(): Trouble[] {
    const current = new Set(this.deployment.graph.ids.flatMap((id) => this.troubleOf(id) ?? []));
    return [...current].flatMap((trouble) => this.told.get(trouble) ?? []);
  }

  /** What a processor has committed, to read only. */
  stateOf(processor: string): State {
    return new DurableState(this.storage, processor);
  }

  editState<T>(processor: string, edit: (editor: StateEditor) => Promise<T>): Promise<T> {
    return this.use((runtime) => changeQueues(runtime, () => editState(runtime, processor, edit)));
  }

  async status(): Promise<FlowStatus> {
    const ledger = await this.ledger();
    const isLockedElsewhere = !this.session.runtime && (await this.isElsewhere());
    const { meter, remarks } = this;
    const { runtime } = this.session;
    return flowStatus({
      deployment: runtime?.deployment ?? this.deployment,
      ledger,
      meter,
      remarks,
      runtime,
      isLockedElsewhere,
    });
  }

  /** What is committed, whichever process runs the flow. */
  async ledger(): Promise<Ledger> {
    if (this.session.runtime) return this.session.runtime.ledger;
    const revision = await this.storage.store.get<number>(this.storage.keys.revision);
    if (!this.lastSeen || this.lastSeen.revision !== (revision ?? 0)) this.lastSeen = await Ledger.load(this.storage);
    return this.lastSeen;
  }

  stats(processor: string): StatsPoint[] {
    return this.meter.lastHour(this.deployment.known(processor));
  }

  records(queue: string, filter?: QueueFilter): AsyncIterable<QueuedRecord> {
    return readQueue(this.storage, queue, filter);
  }

  async page(queue: string, query: { where?: string; offset: number; limit: number }): Promise<QueuePage> {
    const ledger = await this.ledger();
    const page: QueuePage = { total: ledger.total(queue).count, end: ledger.nextPlace, records: [], more: false };
    for await (const record of this.records(queue, query)) {
      page.more = page.records.length === query.limit;
      if (page.more) break;
      page.records.push(record);
    }
    return page;
  }

  retry(queues: string[], selection: Selection = {}): Promise<{ retried: number; skipped: number }> {
    return this.request({ action: 'retry', queues, selection });
  }

  drop(queues: string[], selection: Selection = {}): Promise<{ dropped: number }> {
    return this.request({ action: 'drop', queues, selection });
  }

  async replay(processor: string, records: Wanted, dryRun = false): Promise<ReplayResult> {
    if (!dryRun) return this.request({ action: 'replay', processor, records });
    return replay(
      { deployment: this.deployment, storage: this.storage, ledger: await this.ledger() },
      processor,
      records,
    );
  }

  /** Answers whether the segment is gone. It stays while another process runs the flow. */
  expire(segment: Segment): Promise<boolean> {
    return this.session.inTurn(async () => {
      const { runtime } = this.session;
      if (runtime) return runtime.committer.between(() => expireSegment(runtime.storage, segment));
      if (await this.isElsewhere()) return false;
      return this.underLease((storage) => expireSegment(storage, segment));
    });
  }

  /** Deletes all provenance, also while the flow runs. Queued and held records stay. */
  eraseHistory(): Promise<void> {
    return this.session.inTurn(() => {
      const { runtime } = this.session;
      if (!runtime) return this.underLease(eraseHistory);
      return eraseHistory(runtime.storage, (job) => runtime.committer.between(job));
    });
  }

  /** Deletes all that the data folder has of this flow: queues, history, versions and secrets. */
  erase(): Promise<void> {
    const { store, log, keys } = this.storage;
    return this.session.inTurn(async () => {
      if (this.isRunning) throw new UserError('conflict', 'flow_running', 'Stop the flow before deleting it.');
      await this.underLease(async () => {
        await deleteRange(store, keys.all);
        for (const { id } of await log.segments()) await log.delete(id);
        await store.scrub?.();
      });
      this.lastSeen = undefined;
    });
  }

  /** Resolves once the changes asked for so far are made. */
  settled(): Promise<void> {
    return this.session.inTurn(async () => {});
  }

  /** Stops its work, but remembers what was started. */
  async close(): Promise<void> {
    clearTimeout(this.regaining);
    this.sweeper.cancel();
    await Promise.all([this.requests.stop(), this.session.close()]);
  }

  private get keepsHistory(): boolean {
    return this.deployment.flow.keepContent !== 'whileQueued';
  }

  private async sweep(erase: () => Promise<void>): Promise<void> {
    if (this.keepsHistory) return;
    await erase().catch(({ code, message }: UserError) => {
      // Whichever process runs the flow does it.
      if (code === 'flow_running') return;
      this.setting.print(`Could not erase the history of "${this.deployment.flow.name}": ${message} [not_erased]`);
    });
  }

  private use<T>(job: (runtime: FlowRuntime) => Promise<T>): Promise<T> {
    return this.session.use(
      () => this.deployment,
      (runtime) => {
        this.requests.start();
        return job(runtime);
      },
    );
  }

  /** Has whichever process runs the flow carry a request out. */
  private async request<Answer>(request: Request): Promise<Answer> {
    const isElsewhere = (): Promise<boolean> => this.isElsewhere();
    const answer = (await isElsewhere()) ? await ask<Answer>(this.storage, request, isElsewhere) : undefined;
    return answer ?? (this.perform(request) as Promise<Answer>);
  }

  private perform(request: Request): Promise<unknown> {
    return this.use((runtime) =>
      changeQueues<unknown>(runtime, async () => {
        if (request.action === 'drop') return drop(runtime, request.queues, request.selection);
        const from = request.action === 'replay' ? [request.processor] : request.queues.map(queueOwner);
        refuseErrors(errorsAhead(runtime, from));
        if (request.action === 'replay') return replay(runtime, request.processor, request.records, runtime);
        return retry(runtime, request.queues, request.selection);
      }),
    );
  }

  private async admit(): Promise<void> {
    refuseErrors((await this.setting.dispatcher.problemsOf?.(this.deployment)) ?? []);
  }

  private async underLease<T>(job: (storage: FlowStorage) => Promise<T>): Promise<T> {
    const { store, release } = await this.session.takeLease(this.loaded?.flow.name ?? this.setting.name);
    return job({ ...this.storage, store }).finally(() => this.storage.log.close().finally(release));
  }

  /** Starts the flow again as after a restart, once the store is back and no other process runs it. */
  private regainLater(): void {
    const tryAgain = (error: UserError): unknown => error.code === 'engine_stopping' || this.regainLater();
    this.regaining = setTimeout(() => this.restore().catch(tryAgain), REGAIN_MS).unref();
  }

  private tell(error: unknown): void {
    this.emit('trouble', troubleAfter(undefined, StageFault.from(error, '')));
  }
}
