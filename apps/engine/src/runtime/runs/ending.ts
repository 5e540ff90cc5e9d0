import type { FlowRuntime } from '../control/flow-runtime.ts';
import { countsOf, newTaskId } from '../stage/task.ts';
import { dueRun, returnTo } from './beginning.ts';
import type { Run } from './run.ts';
import { awaitsFailures, roleInRounds, runOf } from './standing.ts';
import { dropSuperseded, inputOf, pendingRuns } from './superseded.ts';
import { behindWaiting, waitingSources } from './waiting-sources.ts';

export const SOURCE_WAITS = 'source_waits';
export const RESULT_WAITS = {
  code: 'result_waits',
  message: 'Failures before it are held, so its result waits. It goes on once they are retried or dropped.',
};
/** Warnings that a run's end gives again as long as they hold. */
const WAITING_CODES = [RESULT_WAITS.code, 'output_waits', 'batches_waiting'];

/** Takes a run whose queues are empty through its processors' run-end hooks, in graph order. */
export class RunEnding {
  /** The processors whose hook has fired since records last moved. */
  private readonly ended = new Set<string>();
  /** Those whose hook has fired for the current round. */
  private readonly endedRound = new Set<string>();

  constructor(private readonly runtime: FlowRuntime) {}

  reset(): void {
    this.ended.clear();
    this.endedRound.clear();
  }

  /** Fires the next hook, of these processors or of all, and answers false if none is left. What it emits is handled before the one after it fires. */
  fireNext(among?: ReadonlySet<string>): boolean {
    const { runtime } = this;
    const { deployment, ledger, stages } = runtime;
    const unfed = behindWaiting(runtime);
    const next = deployment.graph
      .order()
      .find((id) => (among?.has(id) ?? true) && !unfed.has(id) && !this.ended.has(id) && this.isDue(id));
    if (next === undefined) return false;
    const clean = ledger.heldIn(runOf(runtime, next)) === 0 && !ledger.run?.isAbandoned;
    const settledRuns = [...ledger.earlierRuns.values()]
      .filter(
        ({ number, isAbandoned, waiting = [] }) =>
          !isAbandoned && ledger.heldIn(number) + ledger.deferred(number).length + waiting.length === 0,
      )
      .map(({ number }) => number);
    const inRound = this.stillInRoundOf(next);
    if (inRound === undefined) this.endedRound.clear();
    const [id, ended] = inRound === undefined ? [next, this.ended] : [inRound, this.endedRound];
    for (const code of WAITING_CODES) runtime.withdrawWarning(id, code);
    const number = runOf(runtime, id);
    const feeding = deployment.sources().filter((source) => deployment.graph.downstream(source).has(id));
    const isWhole =
      !ledger.runNumbered(number)?.isDrained && feeding.every((source) => ledger.sources.get(source)?.run === number);
    const end = {
      clean,
      isWhole,
      settledRuns,
      pendingRuns: pendingRuns(runtime, id),
      counts: countsOf(ledger.tallies),
    };
    stages.of(id)?.endRun(id, end, () => ended.add(id));
    return true;
  }

  /** Commits the run's end, and returns to an earlier run if one has something to finish. */
  async close(): Promise<void> {
    const { runtime } = this;
    const { ledger, deployment, committer, host } = runtime;
    const run = ledger.run as Run;
    const isFirstEnd = run.state === 'open';
    const input = isFirstEnd ? inputOf(runtime, run) : run.input;
    if (isFirstEnd && (await dropSuperseded(runtime, { ...run, input }))) {
      // Their hooks fire once more, to remove the output that waited for those failures.
      const writers = deployment.having('replacesOutput').filter((id) => this.ended.delete(id));
      if (writers.length > 0) return;
    }
    const unfed = behindWaiting(runtime);
    const mayWait = isFirstEnd && !deployment.isEndless ? deployment.having('needsAllInput') : (run.waiting ?? []);
    const waiting = mayWait.filter((id) => awaitsFailures(runtime, id, run.number) || unfed.has(id));
    const due = dueRun(runtime);
    // After a crash, a run that is still open is what leads to the one that is due.
    const state = due ? 'reopened' : 'ended';
    const isGood = ledger.heldIn(run.number) === 0 && unfed.size === 0 && !run.isAbandoned && !run.isDrained;
    await committer.commit({
      run: { ...run, input, waiting, endId: run.endId ?? newTaskId(), state, hasEndedWell: isGood || run.hasEndedWell },
      writes: isGood && !run.hasEndedWell ? [[runtime.storage.keys.endedWell, Date.now()]] : [],
    });
    for (const processor of waitingSources(runtime)) {
      const message =
        'It has not fired, since failures are held in what it comes after. It does once they are retried or dropped.';
      host.remark({ kind: 'warn', processor, code: SOURCE_WAITS, message });
    }
    for (const processor of waiting) host.remark({ kind: 'warn', processor, ...RESULT_WAITS });
    if (due) await returnTo(runtime, { ...due, state: 'reopened' });
  }

  private isDue(id: string): boolean {
    const { runtime } = this;
    const { deployment, ledger, stages } = runtime;
    const form = deployment.definition(id)?.form;
    if ((form !== 'sink' && form !== 'stateful') || !stages.of(id)) return false;
    const number = runOf(runtime, id);
    const run = ledger.runNumbered(number);
    const isGivenUp = deployment.traits(id).needsAllInput && run?.isAbandoned && !run.waiting?.includes(id);
    return number > 0 && !isGivenUp && !run?.replaced?.includes(id) && !awaitsFailures(runtime, id, number);
  }

  /** If this processor starts rounds, the first after it that has yet to end the current one. */
  private stillInRoundOf(starter: string): string | undefined {
    const { deployment } = this.runtime;
    if (roleInRounds(deployment, starter) !== 'starts') return undefined;
    const after = deployment.graph.order().filter((id) => deployment.graph.downstream(starter).has(id));
    return after.find((id) => roleInRounds(deployment, id) === 'ends' && !this.endedRound.has(id) && this.isDue(id));
  }
}
