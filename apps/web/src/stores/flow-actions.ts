import { emptyFlow } from '@millrace/flow';
import type { FlowSummary, RouteBody } from '@millrace/flow/api';
import { navigate } from 'wouter/use-browser-location';
import { api } from '../api/client.ts';
import { invalidate, queryClient } from '../api/queries.ts';
import { ask, confirm, formatList, plural, toast, toastError } from '../ui/index.ts';
import { forgetDrafts } from './draft/local-draft.ts';
import { useLive } from './live/live-store.ts';
import { paths } from './paths.ts';
import { droppable, dropSubscriptions, offerToDrop } from './subscriptions.ts';

/** Adds a flow with these secrets, and opens it. Answers its id. */
export async function createFlow(body: RouteBody<'createFlow'>, secrets: [string, string][] = []): Promise<string> {
  const { id } = await api('createFlow', { body });
  // The flow is there by now, and asks again for a secret that could not be stored.
  for (const [name, value] of secrets) await api('setSecret', { flow: id, name, body: { value } }).catch(toastError);
  navigate(paths.flow(id));
  invalidate('listFlows');
  return id;
}

export async function duplicateFlow({ id }: FlowSummary): Promise<void> {
  const { flow } = await api('getFlow', { flow: id });
  await createFlow({ flow: { ...flow, name: `${flow.name} copy` } });
}

export async function deleteFlow({ id, name }: FlowSummary): Promise<void> {
  const { queued = 0, held = 0 } = useLive.getState().flows[id] ?? {};
  const waiting = queued + held > 0 ? `, along with ${plural(queued + held, 'record')} queued or held` : '';
  // A damaged file cannot be asked about, and must still be deletable.
  const answer = await api('consequences', { flow: id, body: { flow: emptyFlow(name) } }).catch(() => undefined);
  const users = answer?.users.map((user) => `“${user.name}”`) ?? [];
  const broken = users.length > 0 ? `It is a sub-flow of ${formatList(users)}, which cannot start without it. ` : '';
  const subscriptions = await droppable(id);
  const choice = await ask({
    option: offerToDrop(subscriptions),
    title: `Delete “${name}”?`,
    message: `${broken}Its file, versions, secrets and history are deleted for good${waiting}. What it has written stays.`,
    action: 'Delete flow',
    danger: true,
  });
  if (!choice) return;
  if (choice.withOption) await dropSubscriptions(id, subscriptions);
  await api('deleteFlow', { flow: id });
  // A later flow may get the same id.
  forgetDrafts(id);
  for (const route of ['getVersion', 'searchProvenance']) queryClient.removeQueries({ queryKey: [route] });
  invalidate('listFlows');
  toast(`Deleted “${name}”`);
}

export async function eraseHistory({ id, name }: Pick<FlowSummary, 'id' | 'name'>): Promise<void> {
  const isSure = await confirm({
    title: `Erase the history of “${name}”?`,
    message:
      'The stories of its records are deleted for good. Queued and held records stay, and so does what it has written.',
    action: 'Erase history',
    danger: true,
  });
  if (!isSure) return;
  await api('eraseHistory', { flow: id });
  for (const route of ['getStory', 'searchProvenance', 'preview']) void queryClient.resetQueries({ queryKey: [route] });
  toast(`Erased the history of “${name}”`);
}
