import { type Flow, outerId, own } from '@millrace/flow';
import type { Subscription } from '@millrace/flow/api';
import { ask } from '../../ui/index.ts';
import { droppable, offerToDrop } from '../subscriptions.ts';
import { useWorkspace } from '../workspace.ts';

/**
 * Asks first if a draft lacks a source that a server keeps something for: once it is applied, nothing could drop that.
 * Answers with those to drop, or undefined to cancel. A source that has `moved` to another id takes its own along.
 */
export async function confirmLeaving(draft: Flow, moved: string[]): Promise<Subscription[] | undefined> {
  const { flowId, saved } = useWorkspace.getState();
  const isGone = (id: string): boolean => own(draft.processors, id)?.type !== own(saved.flow.processors, id)?.type;
  if (!Object.keys(saved.flow.processors).some(isGone)) return [];
  const left = (await droppable(flowId)).filter(
    ({ processor }) => isGone(outerId(processor)) && !moved.includes(processor),
  );
  if (left.length === 0) return [];
  const answer = await ask({
    title: `Remove a source that has a ${left[0]?.kind}?`,
    message: 'Once this is applied, Millrace no longer knows of it.',
    option: offerToDrop(left),
    action: 'Apply',
    danger: true,
  });
  return answer && (answer.withOption ? left : []);
}
