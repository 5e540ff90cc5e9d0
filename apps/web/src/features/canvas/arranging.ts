import { addGroup, boundsOf, type Flow, freeName, moveBy, type Point, ungroup, updateGroup } from '@millrace/flow';
import { edit } from '../../stores/draft/draft.ts';
import { contentsOf, select, useWorkspace } from '../../stores/workspace.ts';
import { plural, toast, toastError } from '../../ui/index.ts';
import { currentScene, selectedKeys, selectedShapes, selectionOf } from './canvas-store.ts';
import { isSolid, type Shape } from './scene.ts';
import { fitView } from './viewport.ts';

const SLOW_TO_LAY_OUT = 100;

/** Moves each shape, with all that it holds, to the place that `to` gives it. */
function moveShapes(
  label: string,
  shapes: Shape[],
  to: (shape: Shape, index: number) => Partial<Point> | undefined,
): void {
  const move = (flow: Flow, shape: Shape, index: number): Flow => {
    const { x = shape.x, y = shape.y } = to(shape, index) ?? {};
    return moveBy(flow, contentsOf(flow, selectionOf([shape])), { x: x - shape.x, y: y - shape.y });
  };
  edit(label, (flow) => shapes.reduce(move, flow));
}

/** The selected shapes, less frames whose processors are selected themselves. */
function movableShapes(): Shape[] {
  const { draft, selection } = useWorkspace.getState();
  const holdsSelected = (id: string): boolean =>
    draft.layout?.groups?.[id]?.processors.some((member) => selection.processors.includes(member)) ?? false;
  return selectedShapes().filter(({ kind, id }) => kind !== 'frame' || !holdsSelected(id));
}

export function align(axis: 'x' | 'y'): void {
  const shapes = movableShapes();
  const bounds = boundsOf(shapes);
  moveShapes('Align', shapes, () => ({ [axis]: bounds[axis] }));
}

export function distribute(axis: 'x' | 'y'): void {
  const shapes = movableShapes().sort((a, b) => a[axis] - b[axis]);
  const [first = 0, last = 0] = [shapes[0]?.[axis], shapes.at(-1)?.[axis]];
  moveShapes('Space evenly', shapes, (_, index) => ({
    [axis]: first + ((last - first) * index) / Math.max(1, shapes.length - 1),
  }));
}

export function nudge(by: Point): void {
  const { selection } = useWorkspace.getState();
  edit('Move', (flow) => moveBy(flow, contentsOf(flow, selection), by), {
    gesture: `nudge ${selectedKeys(selection)}`,
  });
}

/** Lays out the selection, or with less than two things selected the whole flow. */
export async function tidyUp(): Promise<void> {
  const { draft, selection, flowId } = useWorkspace.getState();
  const solid = [...currentScene().shapes].filter(([, shape]) => isSolid(shape));
  const wanted = new Set([...selectedKeys(selection), ...contentsOf(draft, selection).processors]);
  const selected = solid.filter(([key]) => wanted.has(key));
  const chosen = selected.length > 1 ? selected : solid;
  if (chosen.length > SLOW_TO_LAY_OUT) toast(`Tidying up ${plural(chosen.length, 'processor')}…`);
  try {
    const { layOut } = await import('./auto-layout.ts');
    const places = await layOut(
      draft,
      chosen.map(([key]) => key),
    );
    if (useWorkspace.getState().flowId !== flowId) return;
    const still = [...currentScene().shapes].filter(([key]) => places.has(key));
    moveShapes(
      'Tidy up',
      still.map(([, shape]) => shape),
      (_, index) => places.get(still[index]?.[0] ?? ''),
    );
    if (chosen === solid) fitView();
  } catch (error) {
    toastError(error);
  }
}

export function groupSelection(): void {
  const { draft, selection } = useWorkspace.getState();
  const groups = draft.layout?.groups ?? {};
  const id = freeName('group', Object.keys(groups));
  const name = freeName(
    'Group',
    Object.values(groups).map((group) => group.name),
    ' ',
  );
  edit('Group', (flow) => addGroup(flow, id, { name, processors: contentsOf(flow, selection).processors }));
  select({ groups: [id] });
}

export function ungroupSelection(): void {
  const { draft, selection } = useWorkspace.getState();
  edit('Ungroup', (flow) => ungroup(flow, selection.groups));
  select(contentsOf(draft, selection));
}

export function toggleFolded(id: string): void {
  const folded = useWorkspace.getState().draft.layout?.groups?.[id]?.folded;
  edit(folded ? 'Unfold group' : 'Fold group', (flow) => updateGroup(flow, id, { folded: folded ? undefined : true }));
  select({ groups: [id] });
}
