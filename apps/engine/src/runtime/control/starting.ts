import { setTimeout as sleep } from 'node:timers/promises';
import { type Problem, queueOwner } from '@millrace/flow';
import { UserError } from '../../user-error.ts';
import type { Deployment } from '../plan/deployment.ts';
import { beginRun } from '../runs/beginning.ts';
import { isSafeToTakeBack, leftWithSameParameters } from '../runs/left-unfinished.ts';
import { mayResume, type Run } from '../runs/run.ts';
import type { FlowRuntime } from './flow-runtime.ts';
import type { Started } from './flow-session.ts';

const RUN_ONCE_MS = 15_000;

export interface HeadlessOptions {
  fresh?: boolean;
  /** Finish the interrupted run's queued records, and read no more. */
  drain?: boolean;
}

export interface HeadlessStart {
  resumed: boolean;
  /** An interrupted run was given up, with this many records still in its queues. */
  abandoned?: number;
  /** An earlier run with these parameters was left unfinished, and what it added is taken back or else kept for good. */
  left?: 'takenBack' | 'kept';
}

export function refuseErrors(errors: Problem[]): void {
  if (errors.length > 0)
    throw new UserError('invalid', 'invalid_flow', `It cannot start. ${errors[0]?.message}`, errors);
}

/** The enabled ones among these processors, or among all. Throws if an error keeps one of them from running. */
export function startable(deployment: Deployment, processors?: string[]): string[] {
  const errors = processors?.flatMap((id) => deployment.problemOf(deployment.known(id)) ?? []) ?? deployment.errors;
  refuseErrors(errors);
  const ids = deployment.enabled().filter((id) => processors?.includes(id) ?? true);
  if (ids.length === 0) throw new UserError('invalid', 'nothing_to_start', 'There is no enabled processor to start.');
  return ids;
}

/** Starting a source begins a run, unless one is open. Sources that wait for a time or for another flow do not fire yet. */
export async function startProcessors(runtime: FlowRuntime, ids: string[], fresh = false): Promise<void> {
  const { deployment, ledger, started } = runtime;
  const isFiring = ids.some((id) => deployment.isSource(id) && !started.has(id));
  runtime.followsSchedules = true;
  if (fresh || (isFiring && !mayResume(ledger.run, deployment))) {
    const due = deployment.sources().filter((id) => {
      const { schedule } = deployment.processor(id);
      return !schedule || schedule.every !== undefined;
    });
    if (due.length > 0 || runtime.hasOpenRun) await beginRun(runtime, due, fresh ? 'fresh' : 'keep');
  }
  await runtime.start(ids);
}

/** Starts `ids`, with a firing of this source unless an unfinished run is to be resumed. */
export async function fireNow(runtime: FlowRuntime, source: string, ids: string[]): Promise<void> {
  const { deployment, ledger } = runtime;
  const { run } = ledger;
  if (!run || !mayResume(run, deployment)) await beginRun(runtime, [source]);
  else if (ledger.sources.get(source)?.done !== false) {
    if (deployment.isEndless) await runtime.committer.commit({ sources: [runtime.fired(source, run.number)] });
    else if (runtime.started.has(source)) {
      const message = 'The flow has not finished its run, and has one at a time. Wait for its end.';
      throw new UserError('conflict', 'run_unfinished', message);
    }
  }
  runtime.followsSchedules ||= ledger.run?.followsSchedules ?? false;
  await runtime.start(ids);
}

/** Only a person can tell whether the input still has what a run that was left unfinished has added. */
async function refuseToDouble(runtime: FlowRuntime, left: Run[]): Promise<void> {
  for (const run of left) {
    if (!run.remains?.hasAdded || (await isSafeToTakeBack(runtime, run))) continue;
    const message =
      `Run ${run.number} had these parameters, and was left unfinished after it had added records. Its input may ` +
      'have changed since. Use --fresh to take those records back first, or --drain to keep them, and then run again.';
    throw new UserError('failed', 'run_left_unfinished', message);
  }
}

/** Fires every source once, whatever its schedule, or resumes an interrupted run. */
export async function startHeadless(runtime: FlowRuntime, { fresh, drain }: HeadlessOptions): Promise<HeadlessStart> {
  const { deployment, ledger } = runtime;
  const { store, keys } = runtime.storage;
  // A command that was killed after its run had ended looks interrupted to its user, who will expect it to resume.
  const isUntold = ledger.run?.state === 'ended' && (await store.get(keys.untold)) === ledger.run.number;
  const run = ledger.run && isUntold ? { ...ledger.run, state: 'open' as const } : ledger.run;
  const outcome: HeadlessStart = { resumed: run?.state === 'open' && !fresh && mayResume(run, deployment) };
  const left = leftWithSameParameters(runtime);
  if (outcome.resumed) {
    const gone = ledger.waiting().find((queue) => !deployment.graph.has(queueOwner(queue)));
    if (gone) {
      const waiting = `${ledger.total(gone).count} records of the interrupted run wait for "${queueOwner(gone)}"`;
      const message = `${waiting}, which is no longer in the flow. Put it back, or start over with --fresh.`;
      throw new UserError('failed', 'processor_gone', message);
    }
    // Sources that had finished read on from their end, which makes them check that their input is the same.
    await runtime.markSources(run as Run, drain === true);
  } else if (drain && left.length > 0) {
    for (const it of left) {
      const kept = { ...it, remains: undefined };
      await runtime.committer.commit(it === ledger.run ? { run: kept } : { earlierRuns: [[it.number, kept]] });
    }
    return { ...outcome, left: 'kept' };
  } else if (drain) {
    throw new UserError('invalid', 'nothing_to_drain', 'There is no interrupted run with these parameters to drain.');
  } else {
    if (!fresh) await refuseToDouble(runtime, left);
    if (left.some(({ remains }) => remains?.hasAdded)) outcome.left = 'takenBack';
    const hadBegun = ledger.run?.state === 'open' && ledger.tallies.size > 0;
    const leftOver = await beginRun(runtime, deployment.sources(), fresh ? 'fresh' : 'keep');
    if (hadBegun || leftOver > 0) outcome.abandoned = leftOver;
  }
  await runtime.committer.commit({ writes: [[keys.untold, ledger.run?.number]] });
  await runtime.start(deployment.enabled());
  return outcome;
}

/** Starts what was running when the engine last stopped. */
export async function startAgain(runtime: FlowRuntime, { processors, followsSchedules }: Started): Promise<void> {
  const { deployment, ledger } = runtime;
  // Meanwhile the command line may have finished the run, or begun one with other parameters.
  const hasSchedule = deployment.sources().some((id) => deployment.processor(id).schedule);
  if (runtime.hasOpenRun && !mayResume(ledger.run, deployment)) {
    const message =
      'The command line has left a run with other parameters unfinished. Finish that, or start the flow anew.';
    throw new UserError('conflict', 'run_unfinished', message);
  }
  if (!runtime.hasOpenRun && !hasSchedule) return;
  runtime.followsSchedules = followsSchedules;
  await runtime.start(deployment.enabled().filter((id) => processors.includes(id)));
}

/** Has a stopped processor take one queued record, or a stopped source read one batch. */
export async function runOnce(runtime: FlowRuntime, processor: string): Promise<void> {
  const { deployment, ledger } = runtime;
  const isSource = deployment.isSource(processor);
  const refusal = (why: string): UserError =>
    new UserError('conflict', 'cannot_run_once', `${deployment.label(processor)} ${deployment.redact(why)}`);
  if (runtime.started.has(processor)) throw refusal('is running. Stop it first.');
  if (isSource && !mayResume(ledger.run, deployment)) await beginRun(runtime, deployment.sources());
  const isReading = ledger.sources.get(processor)?.done === false;
  if (!isReading && !ledger.waiting().some((queue) => queueOwner(queue) === processor)) {
    throw refusal(isSource ? 'has read everything in this run.' : 'has no queued record to take.');
  }
  await runtime.arrange({ once: processor });
  const runner = runtime.stages.of(processor);
  const deadline = Date.now() + RUN_ONCE_MS;
  while (runner?.committed === 0 && !runner.trouble && Date.now() < deadline) await sleep(10);
  await runtime.arrange();
  if (runner?.committed === 0) throw refusal(`could not run. ${runner.trouble?.message ?? 'It took too long.'}`);
}
