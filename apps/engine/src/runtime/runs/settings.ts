import { own } from '@millrace/flow';
import type { Reason } from '../commit/actions.ts';
import type { Deployment } from '../plan/deployment.ts';
import type { Run } from './run.ts';
import type { FlowState } from './standing.ts';

export const SETTINGS_CHANGED = 'settings_changed';

/** Those of a run that begins now. An invalid processor's are not known yet. */
export function settingsOf(deployment: Deployment): Record<string, string> {
  return Object.fromEntries(
    deployment.graph.ids.flatMap((id) => {
      const settings = deployment.problemOf(id) ? '' : deployment.traits(id).settings;
      return settings === undefined ? [] : [[id, settings]];
    }),
  );
}

/** Whether a processor's settings are not those that the run has for it. In an endless flow, any edit may come. */
export function isEdited({ deployment }: FlowState, id: string, run: Run | undefined): boolean {
  const { settings } = deployment.traits(id);
  return !deployment.isEndless && !!run?.settings && settings !== undefined && own(run.settings, id) !== settings;
}

export function hadOtherType(deployment: Deployment, id: string, run: Run | undefined): boolean {
  const settings = own(run?.settings ?? {}, id);
  return !!settings && !settings.startsWith(`${deployment.processor(id).type} `);
}

/** Whether it has taken records of the open run or, if it is new and needs them all, has missed some. */
export function hasBegun({ deployment, ledger }: FlowState, id: string): boolean {
  const hasTaken = (processor: string): boolean => (ledger.tallies.get(processor)?.in ?? 0) > 0;
  const { hasRunState, replacesOutput } = deployment.traits(id);
  const isNew = own(ledger.run?.settings ?? {}, id) === undefined;
  if (!isNew) return hasTaken(id);
  const feeders = deployment.graph.ids.filter((other) => other !== id && deployment.graph.downstream(other).has(id));
  return Boolean(hasRunState || replacesOutput) && feeders.some(hasTaken);
}

/** Why a processor cannot go on in the current run under its settings as they are now. */
export function settingsFault(flow: FlowState, id: string): Reason | undefined {
  const { deployment, ledger } = flow;
  const { run } = ledger;
  const definition = deployment.definition(id);
  if (!run || !definition || !isEdited(flow, id, run)) return undefined;
  if (run.state !== 'open')
    return run.state === 'reopened' && run.waiting?.includes(id) ? editedAfterEnd(deployment, id) : undefined;
  const isBuiltOnThem =
    definition.form === 'source'
      ? definition.stateSettings || hadOtherType(deployment, id, run)
      : definition.form === 'stateful' || 'encode' in definition;
  if (!isBuiltOnThem || !hasBegun(flow, id)) return undefined;
  const what =
    own(run.settings ?? {}, id) === undefined
      ? 'was added after the run had begun'
      : 'has begun this run under other settings';
  const advice = 'Undo the edit, or start over, with --fresh on the command line.';
  return {
    code: SETTINGS_CHANGED,
    message: `${deployment.label(id)} ${what}, so its result would be incomplete. ${advice}`,
  };
}

export function editedAfterEnd(deployment: Deployment, id: string): Reason {
  const message = `${deployment.label(id)} took the rest of that run under other settings, so its result would be incomplete. Undo the edit, or run the flow again.`;
  return { code: SETTINGS_CHANGED, message };
}
