import { unpackRows } from '@millrace/records/layout';
import type { RunEnd, StreamSinkDefinition, StreamWriter } from '@millrace/sdk';
import type { FlowStorage } from '../../storage/flow-storage.ts';
import type { Commit, Committer, Lane, QueueEntry } from '../commit/committer.ts';
import { DurableState } from '../commit/durable-state.ts';
import { KeptItems } from '../commit/kept-items.ts';
import type { Ledger } from '../commit/ledger.ts';
import { partOf } from '../commit/queue-items.ts';
import type { Deployment } from '../plan/deployment.ts';
import { nodesOf, type StagePlan } from '../plan/plan.ts';
import { atMost } from '../signal.ts';
import type { Dispatcher, StageHandle } from '../threads/dispatcher.ts';
import { release } from './buffers.ts';
import type { Host } from './contexts.ts';
import type { FollowedChunks, OnHandled } from './followed-chunks.ts';
import { Program } from './program.ts';
import { type Computed, LocalSingleton, type Singleton } from './singleton.ts';
import { blame, StageFault } from './stage-fault.ts';
import { type LoadedItem, newTaskId, type QueueItem, type TaskInput, type TaskResult } from './task.ts';

/** Batches that are written and wait for the disk hold little memory, so many may. */
const MAX_UNCOMMITTED = 48;
/** A step that works in parts is given further batches while it has fewer records than this for each process. */
const MAX_RECORDS_IN_PARTS = 1000;
/** A head that is alone and takes many batches at once gets many only if they are small. */
const MAX_OWN_BYTES = 3 * 2 ** 20;
/** How long a stop waits for work under way, before and after aborting it. */
const FINISH_MS = 2000;
const ABORT_MS = 1000;

/** What the stages of a running flow share. */
export interface StageEnvironment {
  readonly deployment: Deployment;
  readonly storage: FlowStorage;
  readonly ledger: Ledger;
  readonly committer: Committer;
  readonly dispatcher: Dispatcher;
  readonly host: Host;
  readonly followed: FollowedChunks;
  /** Whether the process that last ran the flow died while it did. */
  readonly followsDeath: boolean;
}

export interface Work extends Pick<Commit, 'taken' | 'movedTo' | 'sources' | 'writes'> {
  input?: TaskInput | undefined;
  /** Whether the input may crash whatever runs it. */
  isApart?: boolean;
  /** Takes the place of an input that is not to be run. */
  result?: TaskResult;
  /** A stream sink whose run ends. */
  ending?: { processor: string; end: RunEnd };
  /** A stream sink whose timer is due. */
  ticking?: string;
  /** Called when its commit has been asked for. */
  onWritten?(result?: TaskResult): void;
  onCommitted?(result?: TaskResult): void;
  onHandled?: OnHandled | undefined;
}

/**
 * Takes a stage's work through three phases: computed side by side, written in order, committed in order. After a
 * fault nothing later commits, so a new pipeline can go on from the last commit, just as after a crash. A step that
 * works in parts decides the order itself.
 */
export class Pipeline {
  readonly program: Program;
  readonly singleton: Singleton;
  fault: StageFault | undefined;
  /** Work that was submitted and is neither committed nor given up. */
  uncommitted = 0;
  /** The most records that the latest batch added to one queue. */
  lastOutput = Number.MAX_SAFE_INTEGER;
  private computing = 0;
  private computingBytes = 0;
  private recordsInParts = 0;
  private readonly isInParts: boolean;
  /** How many tasks a head that is alone takes at once. */
  private readonly ownWidth: number | undefined;
  /** Absent if the singleton runs the tasks. */
  private readonly stage: StageHandle | undefined;
  private readonly kept: KeptItems;
  private readonly states = new Map<string, DurableState>();
  private readonly writers = new Map<string, Promise<StreamWriter>>();
  private readonly unsynced = new Set<string>();
  private readonly lane: Lane = { broken: undefined, sync: () => this.syncWriters() };
  private readonly timers: NodeJS.Timeout[] = [];
  private written: Promise<unknown> = Promise.resolve();
  private settled: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly plan: StagePlan,
    private readonly environment: StageEnvironment,
    private readonly onChange: () => void,
  ) {
    const { deployment, dispatcher, host, storage } = environment;
    const state = new DurableState(storage, plan.head.stateName);
    this.kept = new KeptItems(storage, plan.head.stateName);
    const program = new Program(plan, deployment.registry, host, state, this.kept);
    const { definition } = program.head;
    const isOwned = 'start' in definition && definition.form !== 'step';
    this.program = program;
    this.isInParts = 'inParts' in definition && definition.inParts === true;
    const width = isOwned ? (definition.concurrency ?? 1) : undefined;
    this.ownWidth = typeof width === 'function' ? width(program.head.config) : width;
    this.stage = isOwned ? undefined : dispatcher.open(plan, host, program);
    const local = new LocalSingleton(program, state);
    this.singleton =
      isOwned || definition.form === 'source'
        ? dispatcher.place(plan, host, local, storage, (fault) => this.fail(fault))
        : local;
    for (const { id, run } of nodesOf(plan.head)) if (run > 0) this.startTimer(id);
  }

  get hasRoom(): boolean {
    const { width, processes } = this.environment.dispatcher;
    return (
      this.computing < (this.ownWidth ?? width) &&
      (this.ownWidth === undefined || this.computingBytes < MAX_OWN_BYTES) &&
      this.uncommitted < Math.max(MAX_UNCOMMITTED, 2 * width) &&
      this.recordsInParts < MAX_RECORDS_IN_PARTS * processes
    );
  }

  /** Answers how often the head's timer is due, if it has one. */
  async start(): Promise<number | undefined> {
    if (!this.stage) return this.singleton.start();
    await this.stage.start();
    return undefined;
  }

  submit(work: Work): void {
    const { input } = work;
    this.uncommitted++;
    const done = this.isInParts && input && 'queued' in input ? this.inParts(work, input.queued) : this.inOrder(work);
    const outcome = done
      .catch((error) => this.fail(error))
      .finally(() => {
        this.uncommitted--;
        this.onChange();
      });
    this.settled = this.settled.then(() => outcome);
  }

  fail(error: unknown): void {
    this.fault ??= StageFault.from(error, this.plan.head.id);
    this.onChange();
  }

  /** Lets the work under way commit if it does so soon, and abandons the rest. */
  async close(): Promise<void> {
    for (const timer of this.timers) clearInterval(timer);
    this.singleton.stop();
    await atMost(FINISH_MS, this.settled);
    const { fault } = this;
    this.stage?.close();
    this.singleton.abort();
    await atMost(ABORT_MS, this.settled);
    this.lane.broken ??= new Error('The stage has stopped.');
    // A commit that is already under way must have landed before anyone reads the queues again.
    await this.environment.committer.between(async () => {});
    const closing = Array.from(this.writers.values(), async (writer) => (await writer).close?.());
    await atMost(ABORT_MS, Promise.allSettled([...closing, this.singleton.close()]));
    this.fault = fault;
  }

  private startTimer(id: string): void {
    const { definition, config } = this.program.member(id);
    const timerMs = 'encode' in definition ? definition.timerMs?.(config) : undefined;
    let isWaiting = false;
    const onCommitted = (): void => {
      isWaiting = false;
    };
    const tick = (): void => {
      if (isWaiting || this.fault) return;
      isWaiting = true;
      this.submit({ ticking: id, onCommitted });
    };
    if (timerMs) this.timers.push(setInterval(tick, timerMs));
  }

  private compute(input: TaskInput, isApart = false): Promise<Computed> {
    const task = { id: newTaskId(), version: this.environment.deployment.version, input };
    return (isApart && this.stage?.runApart?.(task)) || (this.stage ?? this.singleton).run(task);
  }

  /** Each part leaves the queue in a commit of its own, and the item stays there with the rest. */
  private async inParts(work: Work, loaded: LoadedItem): Promise<void> {
    let entry = work.taken as QueueEntry;
    this.recordsInParts += loaded.item.count;
    for (let item: QueueItem | undefined = loaded.item; item; ) {
      const result = await this.compute({ queued: { ...loaded, item } });
      const part = new Set(result.part);
      if (part.size === 0) return;
      const without = (whole: QueueItem): QueueItem | undefined =>
        partOf(
          whole,
          unpackRows(whole.rows).filter((row) => !part.has(row)),
        );
      const rest = without(entry.item);
      await this.commit({ ...work, taken: { ...entry, rest } }, result);
      entry = { ...entry, item: rest ?? entry.item };
      item = without(item);
      this.recordsInParts -= part.size;
      this.onChange();
    }
  }

  private inOrder(work: Work): Promise<void> {
    const bytes = work.taken?.item.bytes ?? 0;
    this.computing++;
    this.computingBytes += bytes;
    const computed = work.input && this.compute(work.input, work.isApart);
    // Its turn to be awaited comes later, or after an earlier fault never.
    computed?.catch(() => {});
    const written = this.written.then(async () => {
      const result = work.result ?? (await computed);
      await this.write(work, result);
      const committed = this.commit(work, result);
      work.onWritten?.(result);
      this.computing--;
      this.computingBytes -= bytes;
      this.onChange();
      return { committed };
    });
    this.written = written;
    return written.then(({ committed }) => committed);
  }

  private async write({ ending, ticking }: Work, result: TaskResult | undefined): Promise<void> {
    const payloads = result?.payloads ?? [];
    for (const [at, { processor, payload }] of payloads.entries()) {
      const hasMore = payloads.some((other, later) => later > at && other.processor === processor);
      await this.useWriter(processor, (writer) => writer.write(payload, hasMore));
      release(payload.bytes);
    }
    if (ticking) await this.useWriter(ticking, (writer) => writer.onTimer?.());
    if (ending) await this.useWriter(ending.processor, (writer) => writer.onRunEnd?.(ending.end));
  }

  private async commit(
    { taken, movedTo, sources, writes: given = [], onCommitted, onHandled }: Work,
    result: Computed | undefined,
  ): Promise<void> {
    const changes = Array.from(this.states.values(), (state) => state.take()).concat(result?.changes ?? []);
    const { kept, writes: cleared } = this.kept.take();
    const writes = [...given, ...cleared, ...changes.flatMap((change) => change.writes)];
    const { keyJournal } = this.environment.storage.keys;
    if (result?.keys) writes.push([keyJournal(this.plan.head.stateName, result.keys.task), result.keys.page]);
    if (result) this.lastOutput = Math.max(0, ...result.outputs.map(({ item }) => item.count));
    if (taken || sources || result?.trace || writes.length > 0) {
      await this.environment.committer.commit({ lane: this.lane, result, taken, movedTo, kept, sources, writes });
    }
    for (const change of changes) change.committed();
    const { definition } = this.program.head;
    const isLast = 'repliesToSource' in definition && definition.repliesToSource === true;
    this.environment.followed.note({ taken, result }, onHandled, isLast);
    onCommitted?.(result);
  }

  private async useWriter(id: string, use: (writer: StreamWriter) => unknown): Promise<void> {
    if (this.lane.broken) throw this.lane.broken;
    if (!this.writers.has(id)) {
      const { node, definition, config } = this.program.member(id);
      const state = this.stateOf(id);
      const commitState = async (): Promise<void> => {
        const { writes, committed } = state.take();
        await this.environment.committer.commit({ lane: this.lane, writes });
        committed();
      };
      const context = {
        ...this.program.contexts.of(id),
        state,
        run: node.run,
        isReopened: this.plan.isReopened,
        isEndless: this.plan.isEndless,
        startedOver: this.plan.startedOver,
        leftUnfinished: this.plan.leftUnfinished,
        draftFolder: this.program.contexts.draftFolder(id),
        commitState,
      };
      this.writers.set(
        id,
        blame(id, () => (definition as StreamSinkDefinition<unknown>).open(config, context)),
      );
    }
    await blame(id, async () => use(await (this.writers.get(id) as Promise<StreamWriter>)));
    this.unsynced.add(id);
  }

  private async syncWriters(): Promise<void> {
    const ids = [...this.unsynced];
    this.unsynced.clear();
    await Promise.all(ids.map((id) => blame(id, async () => (await this.writers.get(id))?.sync())));
  }

  private stateOf(id: string): DurableState {
    const state = this.states.get(id) ?? new DurableState(this.environment.storage, id);
    this.states.set(id, state);
    return state;
  }
}
