import type { Problem } from '@millrace/flow';
import { isError } from '@millrace/flow';
import type { ProcessorStatus } from '@millrace/flow/api';
import type { RunState } from '../../components/state-badge.tsx';
import { isStarted } from '../../stores/run.ts';
import type { WorkspaceState } from '../../stores/workspace.ts';

const indexes = new WeakMap<Problem[], Map<unknown, Problem[]>>();
const NONE: Problem[] = [];

/** A processor's problems. The same problems give the same array, so it can be a store's selector. */
export function problemsOf({ problems }: WorkspaceState, id: string): Problem[] {
  let index = indexes.get(problems);
  if (!index) {
    index = new Map();
    for (const problem of problems) {
      const [section, owner] = problem.path;
      if (section === 'processors') index.set(owner, [...(index.get(owner) ?? []), problem]);
    }
    indexes.set(problems, index);
  }
  return index.get(id) ?? NONE;
}

/** Why a processor has not finished although the run has ended: it waits for failures that are held. */
export function waitingReason(status: ProcessorStatus | undefined): string | undefined {
  return status?.notices.find(({ code }) => ['result_waits', 'output_waits', 'source_waits'].includes(code))?.message;
}

/** A started processor shows what the engine says; any other, what the draft would do. */
export function shownState(
  status: ProcessorStatus | undefined,
  disabled: boolean | undefined,
  problems: Problem[],
): RunState {
  if (status && isStarted(status)) return status.state;
  if (disabled) return 'disabled';
  if (problems.some(isError)) return 'invalid';
  if (waitingReason(status)) return 'waiting';
  return status?.state === 'finished' ? 'finished' : 'stopped';
}

/** The address that a running processor has announced, which its settings may leave open, as with port 0. */
export function addressOf(status: ProcessorStatus | undefined): string | undefined {
  return isStarted(status) ? status?.information?.match(/\bhttps?:\/\/\S+$/)?.[0] : undefined;
}
