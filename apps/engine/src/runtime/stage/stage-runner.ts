import { unpackRows } from '@millrace/records/layout';
import { Fault, type RunEnd } from '@millrace/sdk';
import { DamagedEntry } from '../../storage/ports.ts';
import { holding } from '../commit/actions.ts';
import type { QueueEntry } from '../commit/committer.ts';
import { holdingDamaged, loadItem, oldestEntry, partOf } from '../commit/queue-items.ts';
import { Overtaken } from '../late/overtaken.ts';
import { nodesOf, type StagePlan } from '../plan/plan.ts';
import { atMost, Signal } from '../signal.ts';
import { BackPressure } from './back-pressure.ts';
import { Isolation } from './isolation.ts';
import { Pipeline, type StageEnvironment, type Work } from './pipeline.ts';
import { SourceReader } from './source-reader.ts';
import { type FaultReport, StageFault } from './stage-fault.ts';

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 5000;
/** A fault that needs a person is still tried again, since the fix may be outside the flow. */
const LASTING_FAULT_RETRY_MS = 30_000;
const SOURCE_STOP_MS = 200;
/** How often a stage looks whether its turn has come, and a paused source whether the disk has room again. */
const TURN_POLL_MS = 10;
const SPACE_POLL_MS = 500;

export interface Trouble extends FaultReport {
  /** When the stage began to fail without committing anything in between. */
  since: number;
  tries: number;
}

export function troubleAfter(earlier: Trouble | undefined, { report }: StageFault): Trouble {
  return { ...report, since: earlier?.since ?? Date.now(), tries: (earlier?.tries ?? 0) + 1 };
}

export function retryDelay({ passing, tries }: Trouble): number {
  return passing ? Math.min(FIRST_RETRY_MS * 2 ** (tries - 1), LONGEST_RETRY_MS) : LASTING_FAULT_RETRY_MS;
}

export interface StageListener {
  /** The stage may have become idle, or have made room for another. */
  onProgress(): void;
  onTrouble(trouble: Trouble): void;
}

/** Keeps one stage working: feeds it while there is room, and starts it again after a fault. */
export class StageRunner {
  readonly members: Set<string>;
  trouble: Trouble | undefined;
  /** How many pieces of work it has committed. */
  committed = 0;
  private pressure: BackPressure;
  private pipeline: Pipeline | undefined;
  private runEnd:
    | { processor: string; end: RunEnd; onDone(): void; submittedTo?: Pipeline; isEmitting?: boolean }
    | undefined;
  private stopping = false;
  private retryAt = 0;
  private readonly isolation: Isolation;
  private readonly wakeUp = new Signal();
  private readonly finished: Promise<void>;

  /** With `once`, it takes one queued record or one chunk, and then waits to be stopped. */
  constructor(
    readonly plan: StagePlan,
    private readonly environment: StageEnvironment,
    private readonly listener: StageListener,
    private readonly once: boolean,
  ) {
    this.members = new Set(nodesOf(plan.head).map(({ id }) => id));
    this.pressure = new BackPressure(plan, environment.deployment, environment.ledger);
    this.isolation = new Isolation(plan, environment);
    this.finished = this.keepWorking();
  }

  get isBusy(): boolean {
    return this.runEnd !== undefined || (this.pipeline?.uncommitted ?? 0) > 0;
  }

  get heldBackBy(): string | undefined {
    return this.pressure.fullExit();
  }

  /** It will do nothing more until another stage takes or brings records. */
  get isAtRest(): boolean {
    const isReading = this.environment.ledger.sources.get(this.plan.head.id)?.done === false;
    const hasWork = isReading || this.pressure.openInputs().length > 0;
    return !this.isBusy && (!hasWork || this.heldBackBy !== undefined);
  }

  wake(): void {
    this.wakeUp.notify();
  }

  /** After a change to the flow that leaves this stage as it is: limits may differ, and a fault may be mended. */
  refresh(): void {
    this.pressure = new BackPressure(this.plan, this.environment.deployment, this.environment.ledger);
    this.retryAt = 0;
    this.wake();
  }

  /** Fires a member's run-end hook, again after each fault until it has committed. One that emits is not done. */
  endRun(processor: string, end: RunEnd, onDone: () => void): void {
    this.runEnd = { processor, end, onDone };
    this.wake();
  }

  stop(): Promise<void> {
    this.stopping = true;
    this.wake();
    return this.finished;
  }

  private async keepWorking(): Promise<void> {
    while (!this.stopping) {
      const fault = await this.attempt().catch((error) => StageFault.from(error, this.plan.head.id));
      this.pipeline = undefined;
      await this.isolation.ended(fault);
      if (!fault || this.stopping) return;
      this.trouble = troubleAfter(this.trouble, fault);
      this.retryAt = Date.now() + retryDelay(this.trouble);
      this.listener.onTrouble(this.trouble);
      while (!this.stopping && Date.now() < this.retryAt) await this.wakeUp.wait(this.retryAt - Date.now());
    }
  }

  /** Works from the last commit until it is stopped or meets a fault. */
  private async attempt(): Promise<StageFault | undefined> {
    const unfit = nodesOf(this.plan.head).find(({ fault }) => fault);
    if (unfit?.fault) return StageFault.from(new Fault(unfit.fault.code, unfit.fault.message), unfit.id);
    const onChange = (): void => {
      this.wake();
      if (pipeline.uncommitted === 0) this.listener.onProgress();
    };
    const pipeline: Pipeline = new Pipeline(this.plan, this.environment, onChange);
    this.pipeline = pipeline;
    const { program } = pipeline;
    const onCommitted = (): void => {
      this.committed++;
      this.trouble = undefined;
    };
    const source =
      program.head.definition.form === 'source'
        ? new SourceReader(pipeline, this.environment, this.isolation, onChange, onCommitted)
        : undefined;

    let timer: NodeJS.Timeout | undefined;
    let isTimerDue = false;
    let isOver = false;
    let hasStarted = false;
    const startTimer = (timerMs: number | undefined): void => {
      hasStarted = true;
      this.wake();
      if (!timerMs || isOver) return;
      timer = setInterval(() => {
        isTimerDue = true;
        this.wake();
      }, timerMs);
    };
    pipeline
      .start()
      .then(startTimer)
      .catch((error) => pipeline.fail(error));

    /** Per queue, the place of the last item taken. */
    const taken = new Map<string, number>();
    const { isolation } = this;
    const overtaken = this.plan.head.keySeed === undefined ? undefined : new Overtaken(program.head, this.environment);
    try {
      await isolation.recall();
      while (!this.stopping && !pipeline.fault) {
        let work = this.runEndWork(pipeline, onCommitted);
        let pollMs: number | undefined;
        // A kill that comes while the stage is still starting must cast no doubt on a record.
        const mayTake = !work && (hasStarted || !isolation.isOn) && this.mayTakeMore(pipeline);
        if (mayTake && isolation.isOn && !isolation.takeTurn()) pollMs = TURN_POLL_MS;
        else if (mayTake) {
          if (isTimerDue) work = { input: { hook: 'timer' } };
          else work = await this.queuedWork(taken, overtaken, onCommitted);
          isTimerDue &&= !work?.input || !('hook' in work.input);
          if (!work && source && this.pausesForSpace(pipeline)) pollMs = SPACE_POLL_MS;
          else if (!work) {
            source?.request();
            if (hasStarted && !source?.pending && pipeline.uncommitted === 0) this.trouble = undefined;
          }
        }
        if (!work && pipeline.uncommitted === 0) isolation.endTurn(pollMs === TURN_POLL_MS);
        if (work) pipeline.submit(work);
        else await this.wakeUp.wait(pollMs);
      }
    } catch (error) {
      pipeline.fail(error);
    }
    isOver = true;
    clearInterval(timer);
    source?.stop();
    // A chunk that has been read may not be there to read again.
    if (source?.pending) await atMost(SOURCE_STOP_MS, source.pending);
    await pipeline.close();
    return pipeline.fault;
  }

  private mayTakeMore(pipeline: Pipeline): boolean {
    if (this.once) return this.committed + pipeline.uncommitted === 0;
    if (this.isolation.isOn && pipeline.uncommitted > 0) return false;
    return pipeline.hasRoom && !this.pressure.fullExit(pipeline.uncommitted * pipeline.lastOutput);
  }

  /** The source keeps its place and is not started again, which one that reads a stream could not be. */
  private pausesForSpace(pipeline: Pipeline): boolean {
    const { ledger, storage } = this.environment;
    const { id } = this.plan.head;
    const shortage = ledger.sources.get(id)?.done === false ? storage.log.shortage?.() : undefined;
    if (shortage && pipeline.uncommitted === 0) {
      this.trouble = troubleAfter(this.trouble, StageFault.from(shortage, id));
      this.listener.onTrouble(this.trouble);
    }
    return shortage !== undefined;
  }

  private runEndWork(pipeline: Pipeline, onCommitted: () => void): Work | undefined {
    const { runEnd } = this;
    if (!runEnd || runEnd.submittedTo === pipeline || !pipeline.hasRoom || this.heldBackBy) return undefined;
    const isAlone = pipeline.uncommitted === 0;
    if (!isAlone && runEnd.isEmitting === false) return undefined;
    if (runEnd.isEmitting && this.pressure.fullExit(pipeline.uncommitted * pipeline.lastOutput)) return undefined;
    runEnd.submittedTo = pipeline;
    const { processor, end } = runEnd;
    const isStream = 'encode' in pipeline.program.member(processor).definition;
    let goesOn = false;
    return {
      ...(isStream ? { ending: { processor, end } } : { input: { hook: 'runEnd', end } }),
      // A step that gives its whole result makes the next part while this one is committed. Only a call that comes
      // after all of those commits can tell that it is done.
      onWritten: (result) => {
        const isEmitting = Boolean(result?.bases.length);
        goesOn = (isEmitting || !isAlone) && this.environment.deployment.traits(processor).needsAllInput === true;
        if (goesOn) this.runEnd = { ...runEnd, submittedTo: undefined, isEmitting };
      },
      onCommitted: (result) => {
        if (!goesOn) this.runEnd = undefined;
        onCommitted();
        if (!goesOn && !result?.bases.length) runEnd.onDone();
      },
    };
  }

  /** The oldest item in the stage's queues that it has not taken yet. */
  private async queuedWork(
    taken: Map<string, number>,
    overtaken: Overtaken | undefined,
    onCommitted: () => void,
  ): Promise<Work | undefined> {
    const { storage } = this.environment;
    const { isolation } = this;
    const isSettled = this.pipeline?.uncommitted === 0;
    const entry = await oldestEntry(storage, this.pressure.openInputs(), taken);
    if (!entry) return undefined;
    const { item } = entry;
    if (item.late && overtaken) {
      if (!isSettled) return undefined;
      const held = await this.holdOvertaken(entry, overtaken);
      if (held) return { ...held, onCommitted };
    }
    const count = this.once ? 1 : isolation.isOn ? isolation.portionOf(item) : item.count;
    const rows = count < item.count ? unpackRows(item.rows) : [];
    const rest = partOf(item, rows.slice(count));
    if (!rest) taken.set(entry.queue, entry.place);
    const queued = await loadItem(storage, { ...entry, item: partOf(item, rows.slice(0, count)) ?? item });
    if (queued instanceof DamagedEntry) return { ...holdingDamaged(entry), onCommitted };
    const work = { taken: { ...entry, rest }, onCommitted };
    if (!isolation.isOn) return { ...work, input: { queued } };
    const result = isolation.verdictOn(queued);
    return result ? { ...work, result } : isolation.watch({ ...work, input: { queued } });
  }

  /** The work that holds those of an item's records which later ones have overtaken, if there are any. */
  private async holdOvertaken(entry: QueueEntry, overtaken: Overtaken): Promise<Work | undefined> {
    const { storage, deployment } = this.environment;
    const loaded = await loadItem(storage, entry);
    if (loaded instanceof DamagedEntry) return undefined;
    const rows = new Set(await overtaken.rowsOf(loaded));
    const item = partOf(loaded.item, [...rows]);
    if (!item) return undefined;
    const others = unpackRows(entry.item.rows).filter((row) => !rows.has(row));
    const result = holding({ ...loaded, item }, this.plan.head.id, deployment.version, overtaken.reason);
    return { taken: { ...entry, rest: partOf(entry.item, others) }, result };
  }
}
