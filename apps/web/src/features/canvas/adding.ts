import {
  addProcessor,
  type Box,
  COLUMN,
  connect,
  downstreamOf,
  type Flow,
  freeInput,
  freeName,
  GRID,
  moveBy,
  NODE_WIDTH,
  nodeHeight,
  overlap,
  type Point,
  type ProcessorType,
  placeProcessors,
  setNote,
  snapToGrid,
  splice,
} from '@millrace/flow';
import { idFor, nameFor, relationshipNames, typeOf } from '../../stores/catalogue.ts';
import { edit } from '../../stores/draft/draft.ts';
import { focusCanvas, openProcessorPanels } from '../../stores/panels.ts';
import { select, selectedProcessor, useWorkspace } from '../../stores/workspace.ts';
import { currentScene, type Outlet, useCanvas } from './canvas-store.ts';
import { distanceToRoute } from './routing.ts';
import { NEW_INPUT, noteKey, type Scene, sceneOf, type Wire } from './scene.ts';
import { bringIntoView, centreOfView } from './viewport.ts';

/** The media type of a drag from the palette. Its data is the processor's type. */
export const PROCESSOR_DRAG_TYPE = 'application/x-millrace-processor';

const USUAL_SIZE = { width: NODE_WIDTH, height: nodeHeight(2) };
const NOTE_SIZE = { width: 240, height: 128 };
const SPLICE_REACH = 28;
/** A new processor this near a neighbour's row joins it. */
const ROW_REACH = 48;

/** The wanted place, or the first below it where nothing is in the way. */
export function freePlace(wanted: Box): Point {
  const shapes = [...currentScene().shapes.values()].filter(({ kind }) => kind !== 'frame');
  for (let box = wanted; ; ) {
    const blocker = shapes.find((shape) => overlap(shape, box));
    if (!blocker) return box;
    box = { ...box, y: Math.ceil((blocker.y + blocker.height) / GRID + 3) * GRID };
  }
}

export function cornerFor(centre: Point, { width, height } = USUAL_SIZE): Point {
  return snapToGrid({ x: centre.x - width / 2, y: centre.y - height / 2 });
}

export function wireNear({ wires }: Scene, point: Point): Wire | undefined {
  return wires
    .map((wire) => ({ wire, distance: distanceToRoute(wire, point) }))
    .filter(({ distance }) => distance <= SPLICE_REACH)
    .sort((a, b) => a.distance - b.distance)[0]?.wire;
}

function freeInputOf(flow: Flow, from: string, to: string): string | undefined {
  const processor = flow.processors[to];
  return freeInput(flow, from, to, processor && typeOf(processor)?.inputs);
}

/** Connects an outlet to the input port with this name or, with none, to a free input. */
export function connectTo(flow: Flow, outlet: Outlet, to: string, port = NEW_INPUT): Flow {
  return connect(flow, {
    ...outlet,
    to,
    input: port === NEW_INPUT ? freeInputOf(flow, outlet.from, to) : port || undefined,
  });
}

/** Puts a processor into a wire, and pushes what follows to the right if there is no room. */
export function spliceInto(flow: Flow, wire: Wire, id: string): Flow {
  const { shapes } = sceneOf(flow);
  const [source, target, processor] = [shapes.get(wire.source), shapes.get(wire.target), flow.processors[id]];
  if (!source || !target || !processor) return flow;
  const spliced = splice(
    flow,
    wire,
    id,
    relationshipNames(processor)[0] ?? 'success',
    freeInputOf(flow, wire.from, id),
  );
  if (target.x <= source.x) return spliced;
  const room = Math.max(0, source.x + 2 * COLUMN - target.x);
  const pushed = moveBy(spliced, { processors: downstreamOf(flow, wire.to, wire.from), notes: [] }, { x: room, y: 0 });
  return placeProcessors(pushed, [[id, { x: source.x + COLUMN, y: target.y }]]);
}

/** Adds a processor with its corner at `at`, connected from an outlet or spliced into a wire, and shows its settings. */
export function addAt(type: ProcessorType, at: Point, { outlet, wire }: { outlet?: Outlet; wire?: Wire } = {}): void {
  const { draft, saved } = useWorkspace.getState();
  // The id of a processor that was deleted but is still saved would inherit its queues.
  const id = idFor(type.type, { ...saved.flow.processors, ...draft.processors });
  const name = nameFor(type.type, draft.processors);
  const neighbour = [...currentScene().shapes.values()].find(
    (shape) =>
      shape.kind === 'processor' && Math.abs(shape.y - at.y) <= ROW_REACH && Math.abs(shape.x - at.x) <= 2 * COLUMN,
  );
  const place = freePlace({ ...USUAL_SIZE, x: at.x, y: neighbour?.y ?? at.y });
  edit(`Add ${type.type}`, (flow) => {
    const added = addProcessor(flow, id, { type: type.type, name, config: {} }, place);
    if (type.form === 'source') return added;
    if (wire) return spliceInto(added, wire, id);
    return outlet ? connectTo(added, outlet, id) : added;
  });
  select({ processors: [id] });
  openProcessorPanels();
  // With room to pull the next wire out.
  bringIntoView(id, { room: COLUMN - NODE_WIDTH });
  focusCanvas();
}

/** The selected processor's first relationship that still needs a connection. */
export function looseOutlet(): Outlet | undefined {
  const from = selectedProcessor(useWorkspace.getState());
  const port = currentScene()
    .shapes.get(from ?? '')
    ?.ports.find(({ state }) => state === 'unhandled');
  return from && port ? { from, relationship: port.name } : undefined;
}

/** To the right of an outlet's processor, or else in the middle of the view. */
export function placeAfter(outlet: Outlet | undefined): Point {
  const source = outlet && currentScene().shapes.get(outlet.from);
  return source ? { x: source.x + COLUMN, y: source.y } : cornerFor(centreOfView());
}

/** Adds a processor without a drag: it continues the chain from the selected one. */
export function addBesideSelection(type: ProcessorType): void {
  const outlet = type.form === 'source' ? undefined : looseOutlet();
  addAt(type, placeAfter(outlet), { outlet });
}

export function addNote(centre = centreOfView()): void {
  const id = freeName('note', Object.keys(useWorkspace.getState().draft.layout?.notes ?? {}));
  const { x, y } = freePlace({ ...cornerFor(centre, NOTE_SIZE), ...NOTE_SIZE });
  edit('Add note', (flow) => setNote(flow, id, { text: '', x, y, ...NOTE_SIZE }));
  select({ notes: [id] });
  useCanvas.setState({ writing: id });
  bringIntoView(noteKey(id));
}
