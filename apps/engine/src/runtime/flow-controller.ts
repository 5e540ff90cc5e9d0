import { EventEmitter } from 'node:events';
import { heldQueue, isHeldQueue, queueOwner } from '@millrace/flow';
import type { FlowStatus, QueuedRecord, QueuePage, ReplayResult, Sample, StatsPoint } from '@millrace/flow/api';
import type { Registry } from '@millrace/processors';
import type { PreparedFlow } from '../flows/prepared-flow.ts';
import { Archive } from '../provenance/archive.ts';
import { arrivalsAt, type Wanted } from '../provenance/arrivals.ts';
import type { FlowStorage } from '../storage/flow-storage.ts';
import { lockHolder } from '../storage/lock.ts';
import { deleteRange, type Segment } from '../storage/ports.ts';
import { UserError } from '../user-error.ts';
import { Bell } from './bell.ts';
import type { Host } from './contexts.ts';
import { Deployment } from './deployment.ts';
import type { Dispatcher } from './dispatcher.ts';
import { expireSegment } from './expiry.ts';
import { type FlowRuntime, parametersOf } from './flow-runtime.ts';
import { FlowSession, lockFlow, type Started, unlockFlow } from './flow-session.ts';
import { type Invocation, Ledger } from './ledger.ts';
import { Meter } from './meter.ts';
import { byKeys, type QueueFilter, readQueue } from './queue-reader.ts';
import { Remarks } from './remarks.ts';
import type { Trouble } from './stage-runner.ts';
import { flowStatus } from './status.ts';

const RUN_ONCE_MS = 15_000;
const REPLAY_SAMPLES = 20;

export interface ControllerSetting {
  name: string;
  storage: FlowStorage;
  registry: Registry;
  dispatcher: Dispatcher;
  writeCounts: Int32Array;
  isLasting: boolean;
  print(line: string): void;
  defaultMongoUri(folder: string): Promise<string>;
  /** The log has begun a new segment, so history may have outgrown its cap. */
  onNewSegment(): void;
}

export interface HeadlessStart {
  resumed: boolean;
  /** An interrupted run was given up, with this many records still in its queues. */
  abandoned?: number;
}

/** All that the command line and the API do with one flow. Call `load` first. */
export class FlowController extends EventEmitter<{ trouble: [Trouble]; idle: [] }> {
  readonly storage: FlowStorage;
  private loaded: Deployment | undefined;
  private readonly session: FlowSession;
  private readonly meter = new Meter();
  private readonly remarks: Remarks;
  private lastSeen: Ledger | undefined;
  private lastSegment: number | undefined;

  constructor(private readonly setting: ControllerSetting) {
    super();
    this.storage = setting.storage;
    this.remarks = new Remarks(setting.print);
    const host: Host = {
      writeCounts: setting.writeCounts,
      defaultMongoUri: () => setting.defaultMongoUri(this.deployment.folder),
      remark: (remark) => this.remarks.add(remark, this.deployment),
    };
    this.session = new FlowSession({
      ...setting,
      host,
      onIdle: () => this.emit('idle'),
      listener: {
        exclusively: (job) =>
          void this.session.inTurn(job).catch((error: Error) => {
            const report = { processor: '', code: 'engine', message: error.message, passing: false };
            this.emit('trouble', { ...report, since: Date.now(), tries: 1 });
          }),
        onTrouble: (trouble) => this.emit('trouble', { ...trouble, message: this.deployment.redact(trouble.message) }),
        onCommitted: (commits, segment) => {
          for (const { result } of commits) if (result) this.meter.add(result);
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

  get isStalled(): boolean {
    return this.session.runtime?.isStalled ?? false;
  }

  /** Sets the flow's version, and switches a running flow to it. A processor with an error then waits as `invalid`. */
  async load(prepared: PreparedFlow, version: number): Promise<void> {
    const deployment = new Deployment(prepared, version, this.setting.registry);
    if (this.loaded) this.remarks.clearWarnings();
    this.loaded = deployment;
    await this.session.inTurn(async () => this.session.runtime?.apply(deployment));
  }

  /** Starts the given processors, or all that are enabled. Starting a source begins a run unless one is open. */
  start({ processors, fresh }: { processors?: string[]; fresh?: boolean } = {}): Promise<void> {
    const ids = this.startable(processors);
    return this.use(async (runtime) => {
      const { deployment, started } = runtime;
      const isFiring = ids.some((id) => deployment.isSource(id) && !started.has(id));
      if (fresh || (isFiring && !this.mayResume(runtime))) {
        const due = deployment.sources().filter((id) => deployment.processor(id).schedule?.cron === undefined);
        this.remarks.clearWarnings();
        if (due.length > 0 || runtime.hasOpenRun) await runtime.beginRun(due, { fresh });
      }
      runtime.followsSchedules = true;
      for (const id of ids) started.add(id);
      await runtime.arrange();
    });
  }

  /** Fires every source once, whatever its schedule, or resumes an interrupted run. `idle` tells when it is over. */
  startHeadless(options: { fresh?: boolean; drain?: boolean; invocation: Invocation }): Promise<HeadlessStart> {
    const ids = this.startable();
    return this.use(async (runtime) => {
      const { deployment, ledger } = runtime;
      const wasInterrupted = ledger.run?.state === 'open';
      const outcome: HeadlessStart = { resumed: wasInterrupted && !options.fresh && this.mayResume(runtime) };
      if (outcome.resumed) {
        const gone = ledger.waiting().find((queue) => !deployment.graph.has(queueOwner(queue)));
        if (gone) {
          const waiting = `${ledger.total(gone).count} records of the interrupted run wait for "${queueOwner(gone)}"`;
          const message = `${waiting}, which is no longer in the flow. Put it back, or start over with --fresh.`;
          throw new UserError('failed', 'processor_gone', message);
        }
        // Sources that had finished read on from their end, which makes them check that their input is the same.
        await runtime.markSources(options.drain === true);
      } else if (options.drain) {
        throw new UserError(
          'invalid',
          'nothing_to_drain',
          'There is no interrupted run with these parameters to drain.',
        );
      } else {
        const leftOver = await runtime.beginRun(deployment.sources(), options);
        if (wasInterrupted || leftOver > 0) outcome.abandoned = leftOver;
      }
      for (const id of ids) runtime.started.add(id);
      await runtime.arrange();
      return outcome;
    });
  }

  /** Starts what was running when the engine last stopped. */
  async restore(): Promise<void> {
    const started = await this.storage.store.get<Started>(this.storage.keys.started);
    if (!started) return;
    await this.use(async (runtime) => {
      const { deployment } = runtime;
      // Meanwhile the command line may have finished the run, or begun one with other parameters.
      const hasSchedule = deployment.sources().some((id) => deployment.processor(id).schedule);
      if (runtime.hasOpenRun ? !this.mayResume(runtime) : !hasSchedule) return;
      runtime.followsSchedules = started.followsSchedules;
      for (const id of deployment.enabled()) if (started.processors.includes(id)) runtime.started.add(id);
      await runtime.arrange();
    });
  }

  stop(processors?: string[]): Promise<void> {
    const ids = (processors ?? this.deployment.graph.ids).map((id) => this.known(id));
    return this.use(async (runtime) => {
      for (const id of ids) runtime.started.delete(id);
      await runtime.arrange();
    });
  }

  runOnce(processor: string): Promise<void> {
    this.startable([processor]);
    return this.use(async (runtime) => {
      const { deployment, ledger } = runtime;
      const refuse = (why: string): never => {
        throw new UserError('conflict', 'cannot_run_once', `${deployment.label(processor)} ${why}`);
      };
      if (runtime.started.has(processor)) refuse('is running. Stop it first.');
      if (deployment.isSource(processor) && !this.mayResume(runtime)) await runtime.beginRun(deployment.sources());
      const isReading = ledger.sources.get(processor)?.done === false;
      if (!isReading && !ledger.waiting().some((queue) => queueOwner(queue) === processor)) {
        refuse(deployment.isSource(processor) ? 'has read everything in this run.' : 'has no queued record to take.');
      }
      await runtime.arrange({ once: processor });
      const runner = runtime.stages.of(processor);
      const deadline = Date.now() + RUN_ONCE_MS;
      while (runner?.committed === 0 && !runner.trouble && Date.now() < deadline) await new Bell().wait(10);
      await runtime.arrange();
      if (runner?.committed === 0)
        refuse(`could not run. ${deployment.redact(runner.trouble?.message ?? 'It took too long.')}`);
    });
  }

  async status(): Promise<FlowStatus> {
    const ledger = await this.ledger();
    const { store, keys } = this.storage;
    const holder = this.session.runtime ? undefined : await lockHolder(store, keys.lock);
    const { meter, remarks } = this;
    const { runtime } = this.session;
    const isLockedElsewhere = holder !== undefined && holder.pid !== process.pid;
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
    return this.meter.lastHour(this.known(processor));
  }

  records(queue: string, filter?: QueueFilter): AsyncIterable<QueuedRecord> {
    return readQueue(this.storage, queue, filter);
  }

  async page(queue: string, query: { where?: string; offset: number; limit: number }): Promise<QueuePage> {
    const page: QueuePage = { total: (await this.ledger()).total(queue).count, records: [], more: false };
    for await (const record of this.records(queue, query)) {
      page.more = page.records.length === query.limit;
      if (page.more) break;
      page.records.push(record);
    }
    return page;
  }

  retry(queues: string[], keys?: string[]): Promise<{ retried: number; skipped: number }> {
    if (!queues.every(isHeldQueue)) throw new UserError('invalid', 'not_held', 'Only held failures can be retried.');
    const chosen = byKeys(keys);
    return this.changeQueues(async (runtime) => {
      const outcome = { retried: 0, skipped: 0 };
      for (const queue of queues) {
        const retried = await runtime.queues.retry(queue, (entry, rows) => {
          if (!entry.item.unreadable && runtime.deployment.graph.has(queueOwner(queue))) return chosen(entry, rows);
          outcome.skipped += chosen(entry, rows).length;
          return [];
        });
        outcome.retried += retried;
      }
      return outcome;
    });
  }

  drop(queues: string[], keys?: string[]): Promise<{ dropped: number }> {
    return this.changeQueues(async (runtime) => {
      let dropped = 0;
      for (const queue of queues) {
        if (!isHeldQueue(queue)) await runtime.arrange({ without: queueOwner(queue) });
        dropped += await runtime.queues.drop(queue, byKeys(keys));
      }
      return { dropped };
    });
  }

  /** Sends records to a processor as they last reached it. Their held failures from there on are replaced. */
  async replay(processor: string, records: Wanted, dryRun = false): Promise<ReplayResult> {
    const { deployment } = this;
    const after = [...deployment.graph.downstream(this.known(processor))];
    const writers = after.filter(
      (id) => deployment.definition(id)?.effects === 'writes' && !deployment.processor(id).disabled,
    );
    const samples: Sample[] = [];
    const result: ReplayResult = { replayed: 0, skipped: 0, samples, writers };
    const replay = async (runtime?: FlowRuntime): Promise<ReplayResult> => {
      const held = after.map(heldQueue).filter((queue) => runtime?.ledger.queues.has(queue));
      for await (const { base, arrivals, skipped } of arrivalsAt(new Archive(this.storage), processor, records)) {
        result.skipped += skipped;
        for (const arrival of arrivals) {
          const { batch } = arrival;
          result.replayed += batch.size;
          for (let index = 0; index < batch.size && samples.length < REPLAY_SAMPLES; index++) {
            samples.push({ record: batch.text(index), attributes: batch.attributesOf(index) });
          }
          await runtime?.queues.replay(processor, arrival);
        }
        const replayed = new Set(arrivals.flatMap(({ batch }) => batch.rows));
        for (const queue of held) {
          await runtime?.queues.drop(queue, ({ item, place }, rows) =>
            item.base === base && place < firstNewPlace ? rows.filter((row) => replayed.has(row)) : [],
          );
        }
      }
      return result;
    };
    const firstNewPlace = (await this.ledger()).nextPlace;
    return dryRun ? replay() : this.changeQueues(replay);
  }

  /** Answers whether the segment is gone. It stays while another process runs the flow. */
  expire(segment: Segment): Promise<boolean> {
    const { storage } = this;
    return this.session.inTurn(async () => {
      const { runtime } = this.session;
      if (runtime) return runtime.committer.between(() => expireSegment(storage, segment));
      if (await lockHolder(storage.store, storage.keys.lock)) return false;
      return this.whileLocked(() => expireSegment(storage, segment));
    });
  }

  /** Deletes all that the data folder has of this flow: queues, history, versions and secrets. */
  erase(): Promise<void> {
    const { store, log, keys } = this.storage;
    return this.session.inTurn(async () => {
      if (this.isRunning) throw new UserError('conflict', 'flow_running', 'Stop the flow before deleting it.');
      await this.whileLocked(async () => {
        await deleteRange(store, keys.all);
        for (const { id } of await log.segments()) await log.delete(id);
      });
      this.lastSeen = undefined;
    });
  }

  /** Stops its work, but remembers what was started. */
  close(): Promise<void> {
    return this.session.close();
  }

  private use<T>(job: (runtime: FlowRuntime) => Promise<T>): Promise<T> {
    return this.session.use(() => this.deployment, job);
  }

  private async whileLocked<T>(job: () => Promise<T>): Promise<T> {
    await lockFlow(this.storage, this.loaded?.flow.name ?? this.setting.name);
    return job().finally(() => this.storage.log.close().finally(() => unlockFlow(this.storage)));
  }

  /** A finished flow runs again for as long as it takes to handle the change and to finish its outputs. */
  private changeQueues<T>(change: (runtime: FlowRuntime) => Promise<T>): Promise<T> {
    return this.use((runtime) =>
      change(runtime).finally(() => {
        const { deployment, ledger, started } = runtime;
        if (started.size === 0 && ledger.run?.state === 'reopened' && deployment.errors.length === 0) {
          for (const id of deployment.enabled()) started.add(id);
        }
        return runtime.arrange();
      }),
    );
  }

  private mayResume({ hasOpenRun, ledger, deployment }: FlowRuntime): boolean {
    return hasOpenRun && ledger.run?.parameters === parametersOf(deployment);
  }

  private known(processor: string): string {
    if (this.deployment.graph.has(processor)) return processor;
    throw new UserError('not_found', 'unknown_processor', `The saved flow has no processor "${processor}".`);
  }

  private startable(processors?: string[]): string[] {
    const { deployment } = this;
    const errors = processors
      ? processors.flatMap((id) => deployment.problemOf(this.known(id)) ?? [])
      : deployment.errors;
    if (errors.length > 0)
      throw new UserError('invalid', 'invalid_flow', `It cannot start. ${errors[0]?.message}`, errors);
    const ids = deployment.enabled().filter((id) => processors?.includes(id) ?? true);
    if (ids.length === 0) throw new UserError('invalid', 'nothing_to_start', 'There is no enabled processor to start.');
    return ids;
  }
}
