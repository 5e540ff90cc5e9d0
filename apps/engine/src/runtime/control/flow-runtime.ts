import { queueOwner } from '@millrace/flow';
import { ABSENT_FIELD, absentFields } from '@millrace/sdk';
import type { FlowStorage } from '../../storage/flow-storage.ts';
import { type Commit, Committer } from '../commit/committer.ts';
import type { Ledger } from '../commit/ledger.ts';
import { QueueActions } from '../commit/queue-actions.ts';
import type { Deployment } from '../plan/deployment.ts';
import { leaderFile, nextFiring } from '../plan/schedule.ts';
import { beginRun, fired, releaseDeferred } from '../runs/beginning.ts';
import { RunEnding, SOURCE_WAITS } from '../runs/ending.ts';
import { mayResume, parametersOf, type Run, type SourceProgress } from '../runs/run.ts';
import { hasBegun, isEdited } from '../runs/settings.ts';
import { Restarter } from '../runs/starting-over.ts';
import { awaitedBranch, notYetStarted, waitingSources } from '../runs/waiting-sources.ts';
import type { Host } from '../stage/contexts.ts';
import { FollowedChunks } from '../stage/followed-chunks.ts';
import type { StageEnvironment } from '../stage/pipeline.ts';
import { StageFault } from '../stage/stage-fault.ts';
import { retryDelay, type Trouble, troubleAfter } from '../stage/stage-runner.ts';
import { Stages } from '../stage/stages.ts';
import type { Dispatcher } from '../threads/dispatcher.ts';

/** Timers cannot wait for weeks, and the clock may be set meanwhile. */
const LONGEST_TIMER_MS = 60_000;
/** Another flow may run in any process, so the store is asked. */
const LEADER_POLL_MS = 500;

export interface RuntimeListener {
  /** Runs a job when no other is changing the flow. */
  exclusively(job: () => Promise<void>): void;
  onCommitted(commits: Commit[], segment: number | undefined): void;
  onTrouble(trouble: Trouble): void;
  /** A processor's warning no longer holds. */
  onWithdrawn(processor: string, code: string): void;
}

export interface Surroundings {
  storage: FlowStorage;
  ledger: Ledger;
  dispatcher: Dispatcher;
  host: Host;
  listener: RuntimeListener;
  followsDeath: boolean;
  /** When the flow in this file last ended a run with no failure held. */
  endedWellAt(file: string): Promise<number | undefined>;
}

/**
 * A flow whose lease this process holds: which processors are started, and where its run begins and ends.
 * Its methods must not overlap.
 */
export class FlowRuntime implements StageEnvironment {
  readonly storage: FlowStorage;
  readonly ledger: Ledger;
  readonly dispatcher: Dispatcher;
  readonly host: Host;
  readonly followsDeath: boolean;
  readonly followed = new FollowedChunks();
  readonly committer: Committer;
  readonly stages: Stages;
  readonly queues = new QueueActions(this);
  readonly started = new Set<string>();
  /** False while it only finishes one run, after which it stops. */
  followsSchedules = false;
  private readonly listener: RuntimeListener;
  private readonly activeSince = Date.now();
  private readonly ending = new RunEnding(this);
  private readonly warnedOfFields = new Map<string, string>();
  private readonly endedWellAt: Surroundings['endedWellAt'];
  /** By source, when the flow that it follows last ended well. */
  private readonly leaders = new Map<string, number | undefined>();
  private isAdvanceDue = false;
  /** What keeps a run from beginning or ending. */
  private trouble: Trouble | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    public deployment: Deployment,
    { storage, ledger, dispatcher, host, listener, followsDeath, endedWellAt }: Surroundings,
  ) {
    this.endedWellAt = endedWellAt;
    this.storage = storage;
    this.ledger = ledger;
    this.dispatcher = dispatcher;
    this.host = host;
    this.followsDeath = followsDeath;
    this.listener = listener;
    this.committer = new Committer(storage, ledger, (commits, segment) => {
      for (const runner of this.stages.all()) runner.wake();
      listener.onCommitted(commits, segment);
    });
    const restarter = new Restarter(this, listener);
    this.stages = new Stages(this, {
      onProgress: () => this.advanceSoon(),
      onTrouble: (trouble) => restarter.meet(trouble),
    });
  }

  get hasOpenRun(): boolean {
    return this.ledger.run !== undefined && this.ledger.run.state !== 'ended';
  }

  /** Records wait for a processor that is not working, and nothing else can move. */
  get isStalled(): boolean {
    const isUnattended = (queue: string): boolean => !this.stages.of(queueOwner(queue));
    return this.waiting().some(isUnattended) && this.stages.all().every((runner) => runner.isAtRest);
  }

  /** When a started source with a schedule fires next. */
  nextFiring(id: string): number | undefined {
    const { schedule } = this.deployment.processor(id);
    if (!schedule || !this.followsSchedules || !this.started.has(id) || this.deployment.problemOf(id)) return undefined;
    return nextFiring(schedule, this.ledger.sources.get(id)?.firedAt, this.activeSince, this.leaders.get(id));
  }

  start(ids: string[]): Promise<void> {
    for (const id of ids) this.started.add(id);
    return this.arrange();
  }

  stop(ids: string[]): Promise<void> {
    for (const id of ids) this.started.delete(id);
    return this.arrange();
  }

  /** Brings the stages in line with what is started. */
  async arrange({ without = [], once }: { without?: string[]; once?: string } = {}): Promise<void> {
    this.ending.reset();
    if (this.hasOpenRun) await this.updateRun();
    await this.stages.arrange(this.active(without), once);
    this.advanceSoon();
  }

  withdrawWarning(processor: string, code: string): void {
    this.listener.onWithdrawn(processor, code);
  }

  /** Switches to another version. Processors that it adds or enables join a running flow. */
  async apply(deployment: Deployment): Promise<void> {
    const before = new Set(this.deployment.enabled());
    const after = new Set(deployment.enabled());
    const isRunning = this.started.size > 0;
    for (const id of this.started) if (!after.has(id)) this.started.delete(id);
    for (const id of after) if (isRunning && !before.has(id)) this.started.add(id);
    this.deployment = deployment;
    const { run } = this.ledger;
    try {
      if (!isRunning || !run || !this.hasOpenRun) return;
      const added = deployment.sources().filter((id) => !before.has(id) && !deployment.processor(id).schedule);
      await this.committer.commit({
        run: { ...run, parameters: parametersOf(deployment) },
        sources: added
          .filter((id) => this.ledger.sources.get(id)?.run !== run.number)
          .map((id) => this.fired(id, run.number)),
      });
    } finally {
      await this.arrange();
    }
  }

  /** Marks the open run's sources as done, or as still to be read from where they were. */
  async markSources(run: Run, done: boolean): Promise<void> {
    const { ledger } = this;
    const { number } = run;
    const sources = this.deployment.sources().map((id): [string, SourceProgress] => {
      const progress = ledger.sources.get(id);
      const own = progress?.run === number ? progress : this.fired(id, number)[1];
      return [id, { ...own, done: done || own.isWaiting === true, isWaiting: own.isWaiting && !done }];
    });
    await this.committer.commit({ sources, run: { ...run, isDrained: done } });
  }

  async close(): Promise<void> {
    clearTimeout(this.timer);
    this.started.clear();
    await this.stages.arrange([]);
    await this.committer.between(() => this.storage.log.close());
  }

  fired(id: string, run: number): [string, SourceProgress] {
    return fired(this.deployment, id, run, this.ledger.sources.get(id));
  }

  /** Has the run take on the edits that nothing of it is built on yet. */
  private async updateRun(): Promise<void> {
    const { deployment, ledger } = this;
    await releaseDeferred(this);
    const adoptable = (): string[] =>
      ledger.run?.state === 'open'
        ? deployment.graph.ids.filter((id) => isEdited(this, id, ledger.run) && !hasBegun(this, id))
        : [];
    // While they work, one of them may begin at any moment.
    if (adoptable().length > 0) await this.stages.arrange(this.active(adoptable()).filter((id) => this.stages.of(id)));
    const { run } = ledger;
    const [edited, parameters] = [adoptable(), parametersOf(deployment)];
    if (!run || !mayResume(run, deployment) || (edited.length === 0 && run.parameters === parameters)) return;
    const settings = edited.map((id) => [id, deployment.traits(id).settings]);
    await this.committer.commit({
      run: { ...run, parameters, settings: run.settings && { ...run.settings, ...Object.fromEntries(settings) } },
    });
  }

  private active(without: string[] = []): string[] {
    const early = notYetStarted(this);
    return [...this.started].filter((id) => !without.includes(id) && !early.has(id) && !this.deployment.problemOf(id));
  }

  /** The queues with records for a processor that still exists. */
  private waiting(): string[] {
    return this.ledger.waiting().filter((queue) => this.deployment.graph.has(queueOwner(queue)));
  }

  private advanceSoon(): void {
    if (this.isAdvanceDue || this.started.size === 0) return;
    this.isAdvanceDue = true;
    this.listener.exclusively(async () => {
      this.isAdvanceDue = false;
      clearTimeout(this.timer);
      if (this.started.size === 0) return;
      try {
        const isBusyWithOrder = await this.releaseSources();
        if (!isBusyWithOrder && this.hasOpenRun && this.isQuiet()) await this.endRun();
        else if (this.deployment.isEndless) this.warnOfAbsentFields(true);
        await this.fireDueSources();
        this.trouble = undefined;
      } catch (error) {
        this.trouble = troubleAfter(this.trouble, StageFault.from(error, ''));
        this.timer = setTimeout(() => this.advanceSoon(), retryDelay(this.trouble));
        this.listener.onTrouble(this.trouble);
        // A run that failed to begin has left its stages stopped.
        if (this.stages.all().length === 0) await this.stages.arrange(this.active());
      }
    });
  }

  /** Whether these processors, or all, work and have nothing left to do. */
  private isQuiet(among = new Set(this.deployment.enabled())): boolean {
    const { ledger, stages } = this;
    const early = notYetStarted(this);
    const isIdle = (id: string): boolean =>
      early.has(id) ? this.started.has(id) : stages.of(id)?.isBusy === false && ledger.sources.get(id)?.done !== false;
    const isAll = among.size === this.deployment.enabled().length;
    return !this.waiting().some((queue) => isAll || among.has(queueOwner(queue))) && [...among].every(isIdle);
  }

  /** Finishes what a source waits for, and then fires it. Answers whether it has done anything. */
  private async releaseSources(): Promise<boolean> {
    const { ledger } = this;
    for (const source of this.hasOpenRun ? waitingSources(this) : []) {
      const run = ledger.run as Run;
      const branch = awaitedBranch(this, source);
      if (!branch || !this.isQuiet(branch) || ledger.holdersIn(run.number).some((id) => branch.has(id))) continue;
      if (this.ending.fireNext(branch)) return true;
      const progress = { ...(ledger.sources.get(source) as SourceProgress), done: false, isWaiting: undefined };
      // If the run had ended without this source, it is not over after all.
      await this.committer.commit({ sources: [[source, progress]], run: { ...run, state: 'open', endId: undefined } });
      this.withdrawWarning(source, SOURCE_WAITS);
      await this.arrange();
      return true;
    }
    return false;
  }

  private async endRun(): Promise<void> {
    if (this.ending.fireNext()) return;
    this.warnOfAbsentFields(false);
    await this.ending.close();
    const isScheduled = this.deployment.sources().some((id) => this.nextFiring(id) !== undefined);
    if (!this.hasOpenRun && !isScheduled) this.started.clear();
    await this.arrange();
  }

  private warnOfAbsentFields(isUnfinished: boolean): void {
    for (const [processor, { fields }] of this.ledger.tallies) {
      const message = absentFields(fields, isUnfinished);
      if (!message || (isUnfinished && this.warnedOfFields.get(processor) === message)) continue;
      this.warnedOfFields.set(processor, message);
      this.host.remark({ kind: 'warn', processor, code: ABSENT_FIELD, message });
    }
  }

  /** A firing waits for the open run, whose files would otherwise get its records twice, unless that never ends. */
  private async fireDueSources(): Promise<void> {
    const { deployment, ledger } = this;
    const sources = deployment.sources();
    for (const id of this.followsSchedules ? sources : []) {
      const leader = deployment.processor(id).schedule?.after;
      if (leader !== undefined) this.leaders.set(id, await this.endedWellAt(leaderFile(deployment.folder, leader)));
    }
    const now = Date.now();
    const idle = sources.filter((id) => ledger.sources.get(id)?.done !== false);
    const times = idle.map((id) => this.nextFiring(id) ?? Number.POSITIVE_INFINITY);
    const due = idle.filter((_, index) => (times[index] as number) <= now);
    clearTimeout(this.timer);
    const wait = Math.min(
      this.leaders.size > 0 ? LEADER_POLL_MS : LONGEST_TIMER_MS,
      ...times.filter((time) => time > now).map((time) => time - now),
    );
    if (this.started.size > 0) this.timer = setTimeout(() => this.advanceSoon(), wait);
    if (due.length === 0) return;
    if (!this.hasOpenRun) await beginRun(this, due);
    else if (sources.some((id) => !idle.includes(id) && deployment.traits(id).isEndless)) {
      await this.committer.commit({ sources: due.map((id) => this.fired(id, ledger.run?.number ?? 0)) });
    } else return;
    await this.arrange();
  }
}
