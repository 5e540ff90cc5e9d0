import path from 'node:path';
import type { SourceDefinition } from '@millrace/sdk';
import type { Deployment } from '../plan/deployment.ts';
import { fits, type Run } from './run.ts';
import type { FlowState } from './standing.ts';

// A run that gives way to one with other parameters leaves a part of its records in the outputs that are added to.
// It is remembered, so that the next run with its parameters takes that part back instead of adding it again.

/** The writers whose records a second run would add again, and that can take them back. */
function addingWriters(deployment: Deployment): string[] {
  return deployment.having('canStartOver').filter((id) => {
    const { replacesOutput, isKeyed } = deployment.traits(id);
    return deployment.writes(id) && !replacesOutput && !isKeyed;
  });
}

/** What to remember of an unfinished run that gives way, if its records can come twice. */
export function remainsOf({ deployment, ledger }: FlowState, run: Run): Run['remains'] {
  const writers = addingWriters(deployment);
  if (writers.length === 0 || deployment.having('isStream', 'isIncremental', 'isEndless').length > 0) return undefined;
  const hasAdded = run.startedOver !== undefined || writers.some((id) => ledger.tallies.get(id)?.in);
  const read = [...ledger.sources].filter(([, { run: number, position }]) => number === run.number && position != null);
  return { hasAdded, positions: read.map(([id, { position = null }]) => [id, position]) };
}

/** The runs that were left unfinished, which a run with this deployment's parameters does again. */
export function leftWithSameParameters({ deployment, ledger }: FlowState): Run[] {
  // A retry of its failures has made one the current run again.
  const runs = [...ledger.earlierRuns.values(), ...(ledger.run ? [ledger.run] : [])];
  return runs.filter((run) => run.remains && fits(run, deployment));
}

/** Whether nothing can be lost by taking back what a run has added, since its sources give all of it again. */
export async function isSafeToTakeBack({ deployment }: FlowState, { remains }: Run): Promise<boolean> {
  if (!remains) return false;
  const resolvePath = (relative: string): string => path.resolve(deployment.folder, relative);
  for (const [id, position] of remains.positions) {
    if (!deployment.sources().includes(id) || deployment.problemOf(id)) return false;
    const definition = deployment.definition(id) as SourceDefinition<unknown>;
    const config = definition.config.parse(deployment.processor(id).config);
    if (!(await definition.isUnchanged?.(position, config, { resolvePath }))) return false;
  }
  return remains.positions.length > 0 || !remains.hasAdded;
}
