import { queueOwner } from '@millrace/flow';
import { ABSENT_FIELD, absentFields, newRunStamp } from '@millrace/processors';
import type { FlowStorage } from '../storage/flow-storage.ts';
import { type Commit, Committer } from './committer.ts';
import type { Host } from './contexts.ts';
import type { Deployment } from './deployment.ts';
import type { Dispatcher } from './dispatcher.ts';
import type { Ledger } from './ledger.ts';
import type { StageEnvironment } from './pipeline.ts';
import { EVERY_ROW, QueueActions } from './queue-actions.ts';
import { parametersOf, type Run, type SourceProgress } from './run.ts';
import { nextFiring } from './schedule.ts';
import { StageFault } from './stage-fault.ts';
import { retryDelay, type Trouble, troubleAfter } from './stage-runner.ts';
import { Stages } from './stages.ts';
import { dropSuperseded, inputOf } from './superseded.ts';
import { countsOf } from './task.ts';

/** Timers cannot wait for weeks, and the clock may be set meanwhile. */
const LONGEST_TIMER_MS = 60_000;

export interface RuntimeListener {
  /** Runs a job when no other is changing the flow. */
  exclusively(job: () => Promise<void>): void;
  onCommitted(commits: Commit[], segment: number | undefined): void;
  onTrouble(trouble: Trouble): void;
}

export interface Surroundings {
  storage: FlowStorage;
  ledger: Ledger;
  dispatcher: Dispatcher;
  host: Host;
  listener: RuntimeListener;
  followsDeath: boolean;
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
  readonly committer: Committer;
  readonly stages: Stages;
  readonly queues = new QueueActions(this);
  readonly started = new Set<string>();
  /** False while it only finishes one run, after which it stops. */
  followsSchedules = false;
  private readonly listener: RuntimeListener;
  private readonly activeSince = Date.now();
  /** The processors whose run-end hook has fired since records last moved. */
  private readonly ended = new Set<string>();
  /** Those whose hook has fired for the current round. */
  private readonly endedRound = new Set<string>();
  private readonly warnedOfFields = new Map<string, string>();
  private isAdvanceDue = false;
  /** What keeps a run from beginning or ending. */
  private trouble: Trouble | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    public deployment: Deployment,
    { storage, ledger, dispatcher, host, listener, followsDeath }: Surroundings,
  ) {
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
    this.stages = new Stages(this, {
      onProgress: () => this.advanceSoon(),
      onTrouble: (trouble) => listener.onTrouble(trouble),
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
    return nextFiring(schedule, this.ledger.sources.get(id)?.firedAt, this.activeSince);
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
  async arrange({ without, once }: { without?: string; once?: string } = {}): Promise<void> {
    this.ended.clear();
    this.endedRound.clear();
    await this.stages.arrange(this.active(without), once);
    this.advanceSoon();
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

  /** What an unfinished run left in the queues is dropped if `fresh`, and else held. Answers how many records. */
  async beginRun(sources: string[], fresh = false): Promise<number> {
    const { ledger, deployment } = this;
    const interrupted = ledger.run?.state === 'open' ? ledger.run.number : undefined;
    await this.stages.arrange([]);
    let leftOver = 0;
    for (const queue of ledger.waiting()) {
      leftOver += await (fresh ? this.queues.drop(queue, EVERY_ROW) : this.queues.setAside(queue));
    }
    // An abandoned run's positions must not count as read, or "only what is new" would skip its records.
    const abandoned = [...ledger.sources]
      .filter(([, progress]) => progress.run === interrupted)
      .map(([id, progress]): [string, SourceProgress] => [id, { ...progress, position: undefined, done: true }]);
    const before = new Map([...ledger.sources, ...abandoned]);
    const number = 1 + Math.max(ledger.run?.number ?? 0, ...ledger.earlierRuns.keys());
    await this.committer.commit({
      ...this.switchTo({
        number,
        state: 'open',
        stamp: newRunStamp(),
        parameters: parametersOf(deployment),
        invocation: deployment.invocation,
        startedOver:
          fresh && interrupted && !deployment.isEndless
            ? [...(ledger.run?.startedOver ?? []), { number: interrupted, stamp: ledger.run?.stamp }]
            : undefined,
      }),
      sources: [...abandoned, ...sources.map((id) => this.fired(id, number, before.get(id)))],
    });
    return leftOver;
  }

  /** Makes an earlier run the current one again, so that its failures can be mended. The current one has ended. */
  async returnTo(run: Run): Promise<void> {
    const sources = [...this.ledger.sources].map(([id, progress]): [string, SourceProgress] => [
      id,
      { ...progress, run: run.number },
    ]);
    await this.stages.arrange([]);
    await this.committer.commit({ ...this.switchTo(run), sources });
  }

  /** Marks the open run's sources as done, or as still to be read from where they were. */
  async markSources(done: boolean): Promise<void> {
    const { ledger } = this;
    const number = ledger.run?.number ?? 0;
    const sources = this.deployment.sources().map((id): [string, SourceProgress] => {
      const progress = ledger.sources.get(id);
      return [id, { ...(progress?.run === number ? progress : this.fired(id, number)[1]), done }];
    });
    await this.committer.commit({ sources });
  }

  async close(): Promise<void> {
    clearTimeout(this.timer);
    this.started.clear();
    await this.stages.arrange([]);
    await this.committer.between(() => this.storage.log.close());
  }

  /** A run is remembered while it has held failures, or has the highest number so far. */
  private switchTo(run: Run): Pick<Commit, 'run' | 'earlierRuns'> {
    const { ledger } = this;
    const left = ledger.run && {
      ...ledger.run,
      state: 'ended' as const,
      isAbandoned: ledger.run.isAbandoned || ledger.run.state === 'open',
    };
    const others = [...ledger.earlierRuns.values(), ...(left ? [left] : [])];
    const isKept = ({ number }: Run): boolean =>
      number > run.number || (number < run.number && ledger.heldIn(number) > 0);
    return { run, earlierRuns: others.map((other) => [other.number, isKept(other) ? other : undefined]) };
  }

  fired(id: string, run: number, before = this.ledger.sources.get(id)): [string, SourceProgress] {
    const previousPosition = before?.position ?? before?.previousPosition;
    return [id, { run, firedAt: Date.now(), done: false, previousPosition }];
  }

  private active(without?: string): string[] {
    return [...this.started].filter((id) => id !== without && !this.deployment.problemOf(id));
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
        if (this.isRunAtItsEnd()) await this.endRun();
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

  private isRunAtItsEnd(): boolean {
    const { deployment, ledger, stages } = this;
    return (
      this.hasOpenRun &&
      this.waiting().length === 0 &&
      stages.all().every((runner) => !runner.isBusy) &&
      deployment.enabled().every((id) => stages.of(id) && ledger.sources.get(id)?.done !== false)
    );
  }

  /** Fires the next run-end hook. What it emits is handled before the one after it fires. */
  private async endRun(): Promise<void> {
    const { deployment, ledger, stages } = this;
    const next = deployment.graph.order().find((id) => {
      const form = deployment.definition(id)?.form;
      return (form === 'sink' || form === 'stateful') && !this.ended.has(id) && stages.of(id) && stages.runOf(id) > 0;
    });
    if (next !== undefined) {
      const clean = ledger.heldIn(stages.runOf(next)) === 0 && !ledger.run?.isAbandoned;
      const settledRuns = [...ledger.earlierRuns.values()]
        .filter(({ number, isAbandoned }) => !isAbandoned && ledger.heldIn(number) === 0)
        .map(({ number }) => number);
      const inRound = this.stillInRoundOf(next);
      if (inRound === undefined) this.endedRound.clear();
      const [id, ended] = inRound === undefined ? [next, this.ended] : [inRound, this.endedRound];
      stages.of(id)?.endRun(id, { clean, settledRuns, counts: countsOf(ledger.tallies) }, () => ended.add(id));
      return;
    }
    this.warnOfAbsentFields(false);
    const { run } = ledger;
    const input = run?.state === 'open' ? inputOf(this, run) : run?.input;
    if (run?.state === 'open') await dropSuperseded(this, { ...run, input });
    await this.committer.commit({ run: run && { ...run, input, state: 'ended' } });
    if (deployment.sources().every((id) => this.nextFiring(id) === undefined)) this.started.clear();
    await this.arrange();
  }

  /** If this processor starts rounds, the first after it that has yet to end the current one. */
  private stillInRoundOf(starter: string): string | undefined {
    const { graph } = this.deployment;
    const roleOf = (id: string): string | undefined => {
      const definition = this.deployment.definition(id);
      return definition && 'rounds' in definition ? definition.rounds : undefined;
    };
    if (roleOf(starter) !== 'starts') return undefined;
    const after = graph.order().filter((id) => graph.downstream(starter).has(id));
    return after.find((id) => roleOf(id) === 'ends' && !this.endedRound.has(id) && this.stages.of(id));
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
    const now = Date.now();
    const sources = deployment.sources();
    const idle = sources.filter((id) => ledger.sources.get(id)?.done !== false);
    const times = idle.map((id) => this.nextFiring(id) ?? Number.POSITIVE_INFINITY);
    const due = idle.filter((_, index) => (times[index] as number) <= now);
    clearTimeout(this.timer);
    const wait = Math.min(LONGEST_TIMER_MS, ...times.filter((time) => time > now).map((time) => time - now));
    if (this.started.size > 0) this.timer = setTimeout(() => this.advanceSoon(), wait);
    if (due.length === 0) return;
    if (!this.hasOpenRun) await this.beginRun(due);
    else if (sources.some((id) => !idle.includes(id) && deployment.sourceIs(id, 'endless'))) {
      await this.committer.commit({ sources: due.map((id) => this.fired(id, ledger.run?.number ?? 0)) });
    } else return;
    await this.arrange();
  }
}
