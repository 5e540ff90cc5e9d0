import {
  boundsOf,
  copyFragment,
  type Flow,
  flowSchema,
  formatFlow,
  moveBy,
  type Point,
  pasteFragment,
  removeProcessors,
  removeQueues,
  setNote,
  withPositions,
} from '@millrace/flow';
import { parseJson } from '@millrace/records';
import { catalogue } from '../../stores/catalogue.ts';
import { edit } from '../../stores/draft/draft.ts';
import { confirmDelete } from '../../stores/draft/queued-records.ts';
import { contentsOf, select, useWorkspace } from '../../stores/workspace.ts';
import { plural, toast, toastError } from '../../ui/index.ts';
import { cornerFor, freePlace } from './adding.ts';
import { selectedKeys } from './canvas-store.ts';
import { sceneOf } from './scene.ts';
import { bringIntoView, centreOfView } from './viewport.ts';

/** The selection as a flow of its own. Its secrets only name their values. */
function selectedFragment(): Flow {
  const { draft, selection } = useWorkspace.getState();
  return copyFragment(withPositions(draft), contentsOf(draft, selection), catalogue());
}

export async function deleteSelection(): Promise<void> {
  const { draft, selection } = useWorkspace.getState();
  const { processors, notes } = contentsOf(draft, selection);
  const remove = (flow: Flow): Flow =>
    notes.reduce(
      (rest, id) => setNote(rest, id, undefined),
      removeQueues(removeProcessors(flow, processors), selection.connections),
    );
  if (await confirmDelete(remove(draft))) edit('Delete', remove);
}

export function copySelection(): void {
  const fragment = selectedFragment();
  const text = formatFlow(fragment, { withStored: true });
  // The copy command works on plain HTTP too, where there is no navigator.clipboard.
  const write = (event: ClipboardEvent): void => {
    event.clipboardData?.setData('text/plain', text);
    event.preventDefault();
  };
  document.addEventListener('copy', write, { once: true });
  document.execCommand('copy');
  document.removeEventListener('copy', write);
  const count = Object.keys(fragment.processors).length;
  toast(count > 0 ? `Copied ${plural(count, 'processor')} as JSON` : 'Copied as JSON');
}

/** Adds a fragment around `centre`, or without one where it was, moved down until it is clear of the rest. */
function insert(label: string, fragment: Flow, centre?: Point): void {
  const placed = withPositions(fragment);
  const shapes = [...sceneOf(placed).shapes.values()];
  if (shapes.length === 0) return;
  const bounds = boundsOf(shapes);
  const { x, y } = freePlace({ ...bounds, ...(centre && cornerFor(centre, bounds)) });
  const everything = (flow: Flow): { processors: string[]; notes: string[] } => ({
    processors: Object.keys(flow.processors),
    notes: Object.keys(flow.layout?.notes ?? {}),
  });
  const { draft, saved } = useWorkspace.getState();
  const before = everything(draft);
  const leftOver = saved.secretsSet.filter((name) => !Object.hasOwn(draft.parameters, name));
  const moved = moveBy(placed, everything(placed), { x: x - bounds.x, y: y - bounds.y });
  edit(label, (flow) => pasteFragment(flow, moved, catalogue(), leftOver));
  const { processors, notes } = everything(useWorkspace.getState().draft);
  select({
    processors: processors.filter((id) => !before.processors.includes(id)),
    notes: notes.filter((id) => !before.notes.includes(id)),
  });
  bringIntoView(selectedKeys(useWorkspace.getState().selection)[0] ?? '');
}

export function duplicateSelection(): void {
  insert('Duplicate', selectedFragment());
}

export function pasteText(text: string, centre = centreOfView()): void {
  let fragment: Flow;
  try {
    fragment = flowSchema.parse(parseJson(text));
  } catch {
    toastError('The clipboard holds no Millrace processors. Copy some from a canvas, or copy the text of a flow file.');
    return;
  }
  insert('Paste', fragment, centre);
}

export async function pasteFromClipboard(centre?: Point): Promise<void> {
  try {
    pasteText(await navigator.clipboard.readText(), centre);
  } catch {
    toastError('The browser keeps its clipboard from this page. Paste with the keyboard instead.');
  }
}
