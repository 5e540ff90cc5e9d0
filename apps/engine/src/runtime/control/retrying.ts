import { isHeldQueue, type Problem, queueOwner } from '@millrace/flow';
import { UserError } from '../../user-error.ts';
import type { Choice } from '../commit/queue-actions.ts';
import { choiceOf, type Selection } from '../commit/queue-reader.ts';
import { returnTo } from '../runs/beginning.ts';
import { fits } from '../runs/run.ts';
import { editedAfterEnd, isEdited } from '../runs/settings.ts';
import type { FlowRuntime } from './flow-runtime.ts';

/** Makes a change to the queues. A finished flow then runs for as long as it takes to handle it. */
export function changeQueues<T>(runtime: FlowRuntime, change: () => Promise<T>): Promise<T> {
  return change().finally(() => {
    const { deployment, ledger, started } = runtime;
    const isDue = started.size === 0 && ledger.run?.state === 'reopened' && deployment.errors.length === 0;
    return runtime.start(isDue ? deployment.enabled() : []);
  });
}

/** The errors that would keep records from moving on from these processors. A stopped flow starts whole or not at all. */
export function errorsAhead({ deployment, started }: FlowRuntime, from: string[]): Problem[] {
  if (started.size === 0) return deployment.errors;
  return from.flatMap((id) => [...deployment.graph.downstream(id)]).flatMap((id) => deployment.problemOf(id) ?? []);
}

/** Makes a run with this deployment's parameters the current one. Under others, records would go to its outputs. */
export async function returnToOwnRun(runtime: FlowRuntime): Promise<void> {
  const { deployment, ledger } = runtime;
  const { run } = ledger;
  if (!run || fits(run, deployment)) return;
  const own = ledger.runsWithFailures().find((earlier) => fits(earlier, deployment));
  if (!own) {
    const advice = 'Retry or drop them with `millrace failures`, or use `millrace replay`, which use those again.';
    throw new UserError('conflict', 'other_parameters', `These records are of a run with other parameters. ${advice}`);
  }
  if (run.state !== 'ended') {
    throw new UserError('conflict', 'run_unfinished', 'A run with other parameters is unfinished. Finish that first.');
  }
  await returnTo(runtime, own);
}

/** Refuses to let a result be finished that was begun under other settings. */
export function refuseEdited(runtime: FlowRuntime, processor: string, number: number): void {
  const { deployment, ledger } = runtime;
  const run = ledger.runNumbered(number);
  const edited = run?.waiting?.find(
    (id) => deployment.graph.downstream(processor).has(id) && isEdited(runtime, id, run),
  );
  if (edited === undefined) return;
  const { code, message } = editedAfterEnd(deployment, edited);
  throw new UserError('conflict', code, message);
}

/** Chooses among held failures those whose run had this deployment's parameters. */
async function ownFailures(runtime: FlowRuntime, selection: Selection): Promise<Choice> {
  await returnToOwnRun(runtime);
  const chosen = choiceOf(selection);
  return async (entry, rows) => {
    const failedIn = runtime.ledger.earlierRuns.get(entry.item.run);
    const own = failedIn && !fits(failedIn, runtime.deployment) ? [] : await chosen(entry, rows);
    if (own.length > 0) refuseEdited(runtime, queueOwner(entry.queue), entry.item.run);
    return own;
  };
}

export async function retry(
  runtime: FlowRuntime,
  queues: string[],
  selection: Selection,
): Promise<{ retried: number; skipped: number }> {
  if (!queues.every(isHeldQueue)) throw new UserError('invalid', 'not_held', 'Only held failures can be retried.');
  // In a running flow, a record that fails again is soon back in its queue.
  const chosen = await ownFailures(runtime, { ...selection, before: selection.before ?? runtime.ledger.nextPlace });
  let [retried, wanted] = [0, 0];
  for (const queue of queues) {
    const hasProcessor = runtime.deployment.graph.has(queueOwner(queue));
    retried += await runtime.queues.retry(queue, async (entry, rows) => {
      const asked = await chosen(entry, rows);
      wanted += asked.length;
      return hasProcessor && !entry.item.unreadable ? asked : [];
    });
  }
  return { retried, skipped: wanted - retried };
}

export async function drop(runtime: FlowRuntime, queues: string[], selection: Selection): Promise<{ dropped: number }> {
  let dropped = 0;
  const bounded = { ...selection, before: selection.before ?? runtime.ledger.nextPlace };
  for (const queue of queues) {
    if (!isHeldQueue(queue)) await runtime.arrange({ without: [queueOwner(queue)] });
    dropped += await runtime.queues.drop(
      queue,
      isHeldQueue(queue) ? await ownFailures(runtime, bounded) : choiceOf(bounded),
    );
  }
  return { dropped };
}
