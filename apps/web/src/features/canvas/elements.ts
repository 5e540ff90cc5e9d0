import { portOffset } from '@millrace/flow';
import { type Edge, type Node, Position } from '@xyflow/react';
import { pathThrough } from './routing.ts';
import type { Scene, Shape, Wire } from './scene.ts';

const HANDLE = 24;

export type ShapeNode = Node<Pick<Shape, 'id' | 'inputs' | 'ports'>, Shape['kind']>;
export type WireEdge = Edge<{ wire: Wire; path: string }, 'wire'>;

/** Frames and notes lie under the wires, and processors on top. */
const LAYERS: Record<Shape['kind'], number> = { frame: -2, note: -1, processor: 1, folded: 1 };

const portsText = ({ inputs, ports }: ShapeNode['data']): string => JSON.stringify([inputs, ports]);

/** React Flow takes an empty id for any handle. */
export const inputHandle = (name: string): string => `>${name}`;

function toNode(key: string, shape: Shape, selected: boolean, before: ShapeNode | undefined): ShapeNode {
  const { kind, id, x, y, width, height, inputs, ports } = shape;
  const same = before?.type === kind && portsText(before.data) === portsText(shape) ? before : undefined;
  if (
    same?.selected === selected &&
    same.position.x === x &&
    same.position.y === y &&
    same.width === width &&
    same.height === height
  )
    return same;
  const handle = (left: number, index: number): { x: number; y: number; width: number; height: number } => ({
    x: left - HANDLE / 2,
    y: portOffset(index) - HANDLE / 2,
    width: HANDLE,
    height: HANDLE,
  });
  return {
    id: key,
    type: kind,
    data: same?.data ?? { id, inputs, ports },
    position: { x, y },
    selected,
    zIndex: LAYERS[kind],
    // With sizes and handles given, React Flow need not draw a node to measure it, and draws only those in view.
    width,
    height,
    measured: { width, height },
    handles: [
      ...inputs.map(({ name }, index) => ({
        id: inputHandle(name),
        type: 'target' as const,
        position: Position.Left,
        ...handle(0, index),
      })),
      ...ports.map(({ name }, index) => ({
        id: name,
        type: 'source' as const,
        position: Position.Right,
        ...handle(width, index),
      })),
    ],
  };
}

function toEdge(wire: Wire, before: WireEdge | undefined): WireEdge {
  const path = pathThrough(wire.points);
  const { id, source, target, port, targetPort, pill } = wire;
  if (
    before?.data?.path === path &&
    before.data.wire.pill === pill &&
    before.source === source &&
    before.target === target
  )
    return before;
  return {
    id,
    type: 'wire',
    source,
    target,
    sourceHandle: port,
    targetHandle: inputHandle(targetPort),
    selectable: false,
    domAttributes: { 'aria-hidden': true },
    data: { wire, path },
  };
}

/** The same array if it holds the same items. */
function unchanged<Item>(items: Item[], before: Item[]): Item[] {
  return items.length === before.length && items.every((item, index) => item === before[index]) ? before : items;
}

/** Turns scenes into React Flow's nodes and edges. What did not change keeps its identity, and is not drawn again. */
export function elementMaker(): (scene: Scene, selected: string[]) => { nodes: ShapeNode[]; edges: WireEdge[] } {
  let nodes: ShapeNode[] = [];
  let edges: WireEdge[] = [];
  let wires: Wire[] | undefined;
  const byId = <Item extends { id: string }>(items: Item[]): Map<string, Item> =>
    new Map(items.map((item) => [item.id, item]));
  return (scene, selected) => {
    const chosen = new Set(selected);
    const earlierNodes = byId(nodes);
    nodes = unchanged(
      Array.from(scene.shapes, ([key, shape]) => toNode(key, shape, chosen.has(key), earlierNodes.get(key))),
      nodes,
    );
    if (scene.wires !== wires) {
      const earlierEdges = byId(edges);
      wires = scene.wires;
      edges = unchanged(
        wires.map((wire) => toEdge(wire, earlierEdges.get(wire.id))),
        edges,
      );
    }
    return { nodes, edges };
  };
}
