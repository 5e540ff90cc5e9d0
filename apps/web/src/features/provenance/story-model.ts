import { connectionQueue } from '@millrace/flow';
import type { Story, StoryStep } from '@millrace/flow/api';
import { type Change, decodeValue, diffValues, getIn, parsePath, sameValue, type Value } from '@millrace/records';
import { type Mark, markOf } from '../../components/records/fields.ts';

/** A step, with those that follow it. Several follow where the flow fans out or the record was replayed. */
export interface StepNode {
  index: number;
  step: StoryStep;
  before: Value | undefined;
  after: Value;
  changes: Change[];
  previous: StepNode | undefined;
  next: StepNode[];
}

export function stepNodes(steps: StoryStep[]): StepNode[] {
  const nodes: StepNode[] = [];
  for (const [index, step] of steps.entries()) {
    const before = step.before === undefined ? undefined : decodeValue(step.before);
    const after = decodeValue(step.after);
    const previous = step.previous === undefined ? undefined : nodes[step.previous];
    const changes = before === undefined ? [] : diffValues(before, after);
    const node = { index, step, before, after, changes, previous, next: [] };
    previous?.next.push(node);
    nodes.push(node);
  }
  return nodes;
}

/** What a step did to a field, if anything. The empty path is the whole record. */
export function markAt({ before, after }: StepNode, field: string): Mark | undefined {
  const path = field === '' ? [] : parsePath(field);
  const change = { before: getIn(before, path), after: getIn(after, path) };
  return before === undefined || sameValue(change.before, change.after) ? undefined : markOf(change);
}

/** The step that gave a field the value that it has after `node`. Undefined if that step has expired. */
export function originOf(node: StepNode | undefined, field: string): StepNode | undefined {
  let at = node;
  while (at?.before !== undefined && !markAt(at, field)) at = at.previous;
  return at;
}

/** Whether a step is, or comes after, a retry or a replay. */
export function isRepeat({ step: { event }, previous }: StepNode): boolean {
  return event === 'retried' || event === 'replayed' || (previous !== undefined && isRepeat(previous));
}

/** The step that the story's outcome is about. */
export function lastStep(nodes: StepNode[], { processor }: Pick<Story, 'processor'>): StepNode | undefined {
  return nodes.findLast(({ step }) => step.processor === processor) ?? nodes.at(-1);
}

/** The processors and connections that a record has been along. */
export function pathOf(nodes: StepNode[]): { processors: string[]; connections: string[] } {
  const links = nodes.flatMap(({ step, previous }) =>
    previous && previous.step.processor !== step.processor
      ? [connectionQueue({ from: previous.step.processor, to: step.processor })]
      : [],
  );
  return { processors: [...new Set(nodes.map(({ step }) => step.processor))], connections: [...new Set(links)] };
}
