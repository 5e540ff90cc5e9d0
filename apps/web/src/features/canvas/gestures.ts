import {
  type Box,
  COLUMN,
  type Flow,
  moveBy,
  NODE_WIDTH,
  overlap,
  type Point,
  portOffset,
  snapToGrid,
  updateNote,
  withPositions,
} from '@millrace/flow';
import type { Connection, FinalConnectionState, NodeChange, NodePositionChange } from '@xyflow/react';
import type { DragEvent } from 'react';
import { processorType } from '../../stores/catalogue.ts';
import { edit } from '../../stores/draft/draft.ts';
import { contentsOf, select, useWorkspace } from '../../stores/workspace.ts';
import { addAt, connectTo, cornerFor, PROCESSOR_DRAG_TYPE, spliceInto, wireNear } from './adding.ts';
import { currentScene, selectedKeys, selectionOf, useCanvas } from './canvas-store.ts';
import { inputHandle } from './elements.ts';
import { centreOf, snapToOthers } from './geometry.ts';
import { isSolid, type Scene, type Shape } from './scene.ts';
import { pointOnCanvas } from './viewport.ts';

const SNAP_PIXELS = 8;

/** The drag or resize under way: the scene as it began, and the edit that ending it now would make. */
let gesture: { scene: Scene; label: string; change: (flow: Flow) => Flow } | undefined;

function showGesture(scene: Scene, label: string, preview: (flow: Flow) => Flow, change = preview): void {
  gesture = { scene, label, change };
  useCanvas.setState({ dragged: preview(withPositions(useWorkspace.getState().draft)) });
}

/** Makes the whole gesture one undo step. */
export function endGesture(): void {
  if (gesture) edit(gesture.label, gesture.change);
  gesture = undefined;
  useCanvas.setState({ dragged: undefined, guides: [], dropWire: undefined });
}

function drag(moves: NodePositionChange[]): void {
  const scene = gesture?.scene ?? currentScene();
  const shapes = moves.flatMap(({ id }) => scene.shapes.get(id) ?? []);
  const [lead] = shapes;
  const to = moves[0]?.position;
  if (!lead || !to) return;
  const { draft } = useWorkspace.getState();
  const alone = shapes.length === 1 && isSolid(lead);
  const others = alone ? [...scene.shapes.values()].filter((shape) => isSolid(shape) && shape !== lead) : [];
  const reach = SNAP_PIXELS / (useCanvas.getState().view?.getZoom() ?? 1);
  const step = snapToGrid({ x: to.x - lead.x, y: to.y - lead.y });
  const { x, y, guides } = snapToOthers({ ...lead, ...to }, others, reach, { x: lead.x + step.x, y: lead.y + step.y });
  const move = (flow: Flow): Flow =>
    moveBy(flow, contentsOf(flow, selectionOf(shapes)), { x: x - lead.x, y: y - lead.y });

  const loose =
    alone &&
    lead.kind === 'processor' &&
    lead.inputs.length > 0 &&
    !draft.connections.some(({ from, to }) => from === lead.id || to === lead.id);
  const wire = loose ? wireNear(scene, { x: centreOf({ ...lead, x }).x, y: y + portOffset(0) }) : undefined;
  useCanvas.setState({ guides, dropWire: wire?.id });
  showGesture(scene, wire ? 'Insert' : 'Move', move, wire && ((flow) => spliceInto(move(flow), wire, lead.id)));
}

export function resizeNote(id: string, box: Box): void {
  const [x = 0, y = 0, width = 0, height = 0] = [box.x, box.y, box.width, box.height].map(Math.round);
  showGesture(gesture?.scene ?? currentScene(), 'Resize note', (flow) => updateNote(flow, id, { x, y, width, height }));
}

export function onNodesChange(changes: NodeChange[]): void {
  const selections = changes.filter((change) => change.type === 'select');
  if (selections.length > 0) {
    const keys = new Set(selectedKeys(useWorkspace.getState().selection));
    for (const { id, selected } of selections) keys[selected ? 'add' : 'delete'](id);
    const { shapes } = currentScene();
    select(selectionOf([...keys].flatMap((key): Shape | [] => shapes.get(key) ?? [])));
  }
  const moves = changes.filter((change) => change.type === 'position');
  if (moves.some(({ dragging }) => dragging)) drag(moves);
  else if (moves.some(({ dragging }) => dragging === false)) endGesture();
}

export function onConnect({ source, sourceHandle, target, targetHandle }: Connection): void {
  const port = currentScene()
    .shapes.get(target)
    ?.inputs.find(({ name }) => inputHandle(name) === targetHandle);
  edit('Connect', (flow) =>
    connectTo(flow, { from: source, relationship: sourceHandle ?? 'success' }, target, port?.name),
  );
}

/** The input whose label is at this point of a processor. */
function inputAt({ x, y, width, inputs }: Shape, point: Point): string | undefined {
  const row = Math.round((point.y - y - portOffset(0)) / (portOffset(1) - portOffset(0)));
  return point.x < x + width / 2 ? inputs[row]?.name : undefined;
}

/** A wire let go anywhere on a processor connects to it; let go in space, it opens the search. */
export function onConnectEnd(event: MouseEvent | TouchEvent, { isValid, fromHandle }: FinalConnectionState): void {
  const pointer = 'changedTouches' in event ? event.changedTouches[0] : event;
  if (isValid || fromHandle?.type !== 'source' || !fromHandle.id || !pointer) return;
  const point = pointOnCanvas(pointer);
  const outlet = { from: fromHandle.nodeId, relationship: fromHandle.id };
  const { shapes } = currentScene();
  const hit = [...shapes.values()].find((shape) => isSolid(shape) && overlap(shape, { ...point, width: 1, height: 1 }));
  if (hit) {
    if (hit.kind === 'processor' && hit.inputs.length > 0 && hit.id !== outlet.from)
      edit('Connect', (flow) => connectTo(flow, outlet, hit.id, inputAt(hit, point)));
    return;
  }
  const at = snapToGrid({ x: point.x, y: point.y - portOffset(0) });
  const left = shapes.get(outlet.from)?.x ?? Number.NEGATIVE_INFINITY;
  // Leave room for the queue's pill.
  if (at.x > left + NODE_WIDTH / 2) at.x = Math.max(at.x, left + COLUMN);
  useCanvas.setState({ quickAdd: { outlet, at } });
}

export function onDragOver(event: DragEvent): void {
  if (!event.dataTransfer.types.includes(PROCESSOR_DRAG_TYPE)) return;
  event.preventDefault();
  useCanvas.setState({ dropWire: wireNear(currentScene(), pointOnCanvas(event))?.id });
}

export function onDrop(event: DragEvent): void {
  const type = processorType(event.dataTransfer.getData(PROCESSOR_DRAG_TYPE));
  if (!type) return;
  event.preventDefault();
  const point = pointOnCanvas(event);
  useCanvas.setState({ dropWire: undefined });
  addAt(type, cornerFor(point), { wire: wireNear(currentScene(), point) });
}
