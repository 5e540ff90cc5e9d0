import { type Flow, fillText, outerId, own, parameterText } from '@millrace/flow';
import type { Subscription } from '@millrace/flow/api';
import { ask } from '../../ui/index.ts';
import { processorType } from '../catalogue.ts';
import { droppable, offerToDrop } from '../subscriptions.ts';
import { useWorkspace } from '../workspace.ts';

/** The first setting of a connection says where its server is. */
function addressIn(flow: Flow, id: string): string {
  const processor = own(flow.processors, id);
  const { subscription, connection } = processorType(processor?.type ?? '') ?? {};
  const written = subscription && processor?.config[connection?.settings[0] ?? ''];
  return fillText(parameterText(written ?? ''), (name) => {
    const parameter = own(flow.parameters, name);
    return parameterText(parameter?.default ?? parameter?.stored?.address ?? '');
  });
}

/**
 * Asks first if a draft lacks a source that a server keeps something for, or points it elsewhere: once that is applied,
 * nothing could drop it. Answers with those to drop, or undefined to cancel. One that has `moved` to another id keeps its own.
 */
export async function confirmLeaving(draft: Flow, moved: string[]): Promise<Subscription[] | undefined> {
  const { flowId, saved } = useWorkspace.getState();
  const differs = (of: (flow: Flow, id: string) => unknown, id: string): boolean =>
    of(saved.flow, outerId(id)) !== of(draft, outerId(id));
  const isGone = (id: string): boolean => differs((flow, step) => own(flow.processors, step)?.type, id);
  const leaves = (id: string): boolean => !moved.includes(id) && (isGone(id) || differs(addressIn, id));
  if (!Object.keys(saved.flow.processors).some(leaves)) return [];
  const left = (await droppable(flowId)).filter(({ processor }) => leaves(processor));
  if (left.length === 0) return [];
  const areGone = left.every(({ processor }) => isGone(processor));
  const answer = await ask({
    title: `${areGone ? 'Remove' : 'Change the address of'} a source that has a ${left[0]?.kind}?`,
    message: areGone
      ? 'Once this is applied, Millrace no longer knows of it.'
      : 'Keep it if the new address leads to the same data. If not, Millrace can no longer drop it once this is applied.',
    option: offerToDrop(left, areGone),
    action: 'Apply',
    danger: true,
  });
  return answer && (answer.withOption ? left : []);
}
