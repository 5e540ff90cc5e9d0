import { isError, isHeldQueue } from '@millrace/flow';
import { api } from '../../api/client.ts';
import { invalidate } from '../../api/queries.ts';
import { unappliedChanges } from '../../stores/draft/draft.ts';
import { apply } from '../../stores/draft/sync.ts';
import { commitTyping } from '../../stores/draft/typing.ts';
import { queueName } from '../../stores/queue-name.ts';
import { revealProblem, useWorkspace } from '../../stores/workspace.ts';
import { confirm, plural, toast, toastError } from '../../ui/index.ts';
import { toastSentAgain } from './sent-again.ts';

/** Applies the draft if it has changes, so that records meet the settings on screen. False if that fails. */
async function applyFirst(): Promise<boolean> {
  commitTyping();
  const state = useWorkspace.getState();
  if (unappliedChanges(state) === 0) return true;
  // The store's problems are debounced, so they may be out of date.
  const problems = await api('validateFlow', { flow: state.flowId, body: { flow: state.draft } });
  const error = problems.find(isError);
  if (!error) return apply();
  toastError(`Nothing was applied or retried. ${error.message}`);
  revealProblem(error);
  return false;
}

/** Sends held failures, or with no `keys` all, to their processor again. A fix in the draft is applied first. */
export async function retry(queue: string, keys?: string[]): Promise<void> {
  const flow = useWorkspace.getState().flowId;
  try {
    if (!(await applyFirst())) return;
    const { retried, skipped } = await api('retryRecords', { flow, queue, body: { keys } });
    if (retried > 0) toastSentAgain(flow, 'Retrying', retried);
    if (skipped > 0) {
      toastError(`${plural(skipped, 'failure')} could not be read as a record. Fix the input and run it again.`);
    }
  } catch (error) {
    toastError(error);
  }
  invalidate('listQueue');
}

/** Asks, and then removes the records with these keys, or else all that are in the queue when it asks. */
export async function remove(queue: string, keys?: string[]): Promise<void> {
  const { flowId, draft } = useWorkspace.getState();
  const page = await api('listQueue', { flow: flowId, queue, query: { limit: 1 } }).catch(toastError);
  if (!page) return;
  const records = plural(keys?.length ?? page.total, 'record');
  const fate = isHeldQueue(queue) ? 'can no longer be retried' : 'will not be processed';
  const isSure = await confirm({
    title: keys ? `Remove ${records}?` : `Empty “${queueName(draft, queue)}”?`,
    message: `${records} ${fate}. Provenance will show the removal.`,
    action: `Remove ${records}`,
    danger: true,
  });
  if (!isSure) return;
  await api('dropRecords', { flow: flowId, queue, body: { keys, before: page.end } }).then(
    ({ dropped }) => toast(`Removed ${plural(dropped, 'record')}`),
    toastError,
  );
  invalidate('listQueue');
}
