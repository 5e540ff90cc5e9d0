import type { Flow, Point } from '@millrace/flow';
import { flowPorts } from '@millrace/flow';
import type { ReactFlowInstance } from '@xyflow/react';
import { create } from 'zustand';
import { contentsOf, type Selection, useWorkspace } from '../../stores/workspace.ts';
import { groupKey, noteKey, type Scene, type Shape, sceneOf } from './scene.ts';

export interface Outlet {
  from: string;
  relationship: string;
}

interface CanvasState {
  view: ReactFlowInstance | undefined;
  element: HTMLElement | undefined;
  /** The layer that queue pills are drawn in. */
  pillLayer: Element | undefined;
  /** Zoomed out so far that nodes show only their icon, name and state. */
  compact: boolean;
  /** The draft as it would be if the drag or resize ended now. */
  dragged: Flow | undefined;
  guides: [Point, Point][];
  /** The wire that a drop would splice. */
  dropWire: string | undefined;
  /** The open search for a processor to add. With an outlet, the choice is connected to it. */
  quickAdd: { at?: Point; outlet?: Outlet } | undefined;
  /** The note whose text is being edited. */
  writing: string | undefined;
}

export const useCanvas = create<CanvasState>(() => ({
  view: undefined,
  element: undefined,
  pillLayer: undefined,
  compact: false,
  dragged: undefined,
  guides: [],
  dropWire: undefined,
  quickAdd: undefined,
  writing: undefined,
}));

export function currentScene(): Scene {
  return sceneOf(useWorkspace.getState().draft);
}

export function selectedKeys({ processors, groups, notes }: Selection): string[] {
  return [...processors, ...groups.map(groupKey), ...notes.map(noteKey)];
}

export function selectedShapes(): Shape[] {
  const { shapes } = currentScene();
  return selectedKeys(useWorkspace.getState().selection).flatMap((key) => shapes.get(key) ?? []);
}

export function selectionOf(shapes: Shape[]): Selection {
  const ids = (...kinds: Shape['kind'][]): string[] =>
    shapes.filter(({ kind }) => kinds.includes(kind)).map(({ id }) => id);
  return { processors: ids('processor'), groups: ids('frame', 'folded'), notes: ids('note'), connections: [] };
}

/** The selected processors that could move into a sub-flow. The flow's own ports cannot. */
export function movableProcessors(): string[] {
  const { draft, selection } = useWorkspace.getState();
  const ports = Object.values(flowPorts(draft)).flat();
  return contentsOf(draft, selection).processors.filter((id) => !ports.includes(id));
}
