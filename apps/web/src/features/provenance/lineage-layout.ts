import type { Story } from '@millrace/flow/api';
import type { StepNode } from './story-model.ts';

/** Relatives beyond these are folded into one box. */
const FIRST_RELATIVES = 2;

export type Side = 'parents' | 'children';
export type Relative = Story['parents']['records'][number];

type Content =
  | { kind: 'step'; node: StepNode }
  | { kind: 'relative'; side: Side; relative: Relative }
  /** `opens` is false once the rest are more than the story names. */
  | { kind: 'fold'; side: Side; count: number; opens: boolean };

export type LineageBox = Content & { column: number; row: number };

export interface Lineage {
  boxes: LineageBox[];
  links: [from: LineageBox, to: LineageBox][];
}

function relativesOf(story: Story, side: Side, isOpen: boolean): Content[] {
  const { total, records } = story[side];
  const shown = isOpen || total <= FIRST_RELATIVES + 1 ? records : records.slice(0, FIRST_RELATIVES);
  const count = total - shown.length;
  return [
    ...shown.map((relative) => ({ kind: 'relative', side, relative }) as const),
    ...(count > 0 ? [{ kind: 'fold', side, count, opens: shown.length < records.length } as const] : []),
  ];
}

/** Left to right: the records that it was made from, its steps, and the records made from it. */
export function layOutLineage(story: Story, nodes: StepNode[], open: readonly Side[]): Lineage {
  const lineage: Lineage = { boxes: [], links: [] };
  const place = (content: Content, column: number, row: number, from: LineageBox[]): LineageBox => {
    const box = { ...content, column, row };
    lineage.boxes.push(box);
    for (const source of from) lineage.links.push([source, box]);
    return box;
  };
  const parents = relativesOf(story, 'parents', open.includes('parents')).map((it, row) => place(it, 0, row, []));
  const children = relativesOf(story, 'children', open.includes('children'));
  const makerOf = (child: Content): StepNode | undefined => {
    const processor = (child.kind === 'relative' ? child.relative : story.children.records.at(-1))?.processor;
    return nodes.findLast(({ step }) => step.processor === processor) ?? nodes.at(-1);
  };

  /** Answers the first row that is free below what it has placed. */
  const placeFrom = (node: StepNode, column: number, row: number, from: LineageBox[]): number => {
    const box = place({ kind: 'step', node }, column, row, from);
    let free = row;
    for (const next of node.next) free = placeFrom(next, column + 1, free, [box]);
    for (const child of children) if (makerOf(child) === node) place(child, column + 1, free++, [box]);
    return Math.max(free, row + 1);
  };
  let row = 0;
  for (const node of nodes) {
    if (!node.previous) row = placeFrom(node, Math.min(1, parents.length), row, row === 0 ? parents : []);
  }
  return lineage;
}
