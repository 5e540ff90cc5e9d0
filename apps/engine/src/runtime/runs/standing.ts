import type { Reason } from '../commit/actions.ts';
import type { Ledger } from '../commit/ledger.ts';
import type { Deployment } from '../plan/deployment.ts';
import type { Standing } from '../plan/plan.ts';
import type { Run } from './run.ts';
import { settingsFault } from './settings.ts';

/** A version of a flow, and what has been committed of its runs. */
export interface FlowState {
  readonly deployment: Deployment;
  readonly ledger: Ledger;
}

/** The latest run whose sources reach a processor, or 0. */
export function runOf({ deployment, ledger }: FlowState, id: string): number {
  const feeding = [...ledger.sources].filter(([source]) => deployment.graph.downstream(source).has(id));
  return Math.max(0, ...feeding.map(([, { run }]) => run));
}

export const runStateName = (id: string, run: number): string => `${id}@${run}`;

/** The processors before this one that start the rounds which it takes part in. */
function roundStarters(deployment: Deployment, id: string): string[] {
  return deployment.upstreamWith(id, 'hasRunState').filter((other) => roleInRounds(deployment, other) === 'starts');
}

export function roleInRounds(deployment: Deployment, id: string): 'starts' | 'ends' | undefined {
  const definition = deployment.definition(id);
  return definition && 'rounds' in definition ? definition.rounds : undefined;
}

/** Whether a step must not give its result for a run yet, since records that belong in it are held as failures. */
export function awaitsFailures({ deployment, ledger }: FlowState, id: string, run: number): boolean {
  return (
    deployment.traits(id).needsAllInput === true &&
    ledger.holdersIn(run).some((holder) => deployment.graph.downstream(holder).has(id)) &&
    !roundStarters(deployment, id).some((starter) => deployment.traits(starter).continuesAfterFailure)
  );
}

function lateRefusal(deployment: Deployment, id: string, run: Run | undefined): Reason | undefined {
  if (!run || run.state === 'open' || deployment.isEndless) return undefined;
  if (run.replaced?.includes(id)) {
    return { code: 'superseded', message: 'A later run has replaced the file that it belonged in. Drop it.' };
  }
  const hasFinished = deployment.traits(id).needsAllInput && !run.waiting?.includes(id);
  if (!hasFinished || roundStarters(deployment, id).length > 0) return undefined;
  const message = "Its run's result can no longer take it in. Run the flow again to include it, or drop it.";
  return { code: 'superseded', message };
}

export function standingOf(flow: FlowState, id: string): Standing {
  const { deployment, ledger } = flow;
  const run = runOf(flow, id);
  const { hasOwnState } = ledger.runNumbered(run) ?? ledger.run ?? {};
  return {
    run,
    stateName: hasOwnState && deployment.traits(id).hasRunState ? runStateName(id, run) : id,
    lateRefusal: lateRefusal(deployment, id, ledger.runNumbered(run) ?? ledger.run),
    fault: settingsFault(flow, id),
  };
}
