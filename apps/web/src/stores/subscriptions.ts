import type { Subscription } from '@millrace/flow/api';
import { api } from '../api/client.ts';
import { invalidate } from '../api/queries.ts';
import { formatList, type QuestionOption } from '../ui/index.ts';
import { localId, useNesting } from './sub-flows/nesting.ts';

/** What servers keep for a saved flow's sources and could drop. A damaged flow cannot be asked about, and must still be deletable. */
export async function droppable(flow: string): Promise<Subscription[]> {
  const all = await api('listSubscriptions', { flow }).catch(() => []);
  const isOpen = flow === useNesting.getState().flowId;
  return all.flatMap((it) => {
    const processor = isOpen ? localId(it.processor) : it.processor;
    return it.canDrop && processor !== undefined ? { ...it, processor } : [];
  });
}

/** Stops their sources first. */
export async function dropSubscriptions(flow: string, subscriptions: Subscription[]): Promise<void> {
  if (subscriptions.length === 0) return;
  const processors = subscriptions.map(({ processor }) => processor);
  await api('stop', { flow, body: { processors } });
  for (const processor of processors) await api('dropSubscription', { flow, processor });
  invalidate('listSubscriptions');
}

export function subscriptionName({ kind, name, processor }: Subscription): string {
  return name ? `${kind} ${name}` : `${kind} of “${processor}”`;
}

/** For a question whose answer would leave them with no source to read them. */
export function offerToDrop(subscriptions: Subscription[], isOn = true): QuestionOption | undefined {
  if (subscriptions.length === 0) return undefined;
  const it = subscriptions.length === 1 ? 'it' : 'them';
  return {
    isOn,
    label: `Drop the ${formatList(subscriptions.map(subscriptionName))}`,
    help: [
      `Otherwise the server goes on keeping data for ${it}.`,
      ...subscriptions.flatMap(({ note, problem }) => problem ?? note ?? []),
    ].join(' '),
  };
}
