import {
  changedParts,
  connectionQueue,
  dropOrphanedSecrets,
  type Flow,
  ownSecrets,
  patched,
  sameData,
  withPositions,
} from '@millrace/flow';
import { isViewer, READ_ONLY_MESSAGE } from '../../api/caller.ts';
import { confirm, plural, toast } from '../../ui/index.ts';
import { type Selection, selectionSize, useWorkspace, type WorkspaceState } from '../workspace.ts';
import { secretsIn, withSecretValues } from './secrets.ts';
import { holdBack } from './typing.ts';

const HISTORY_STEPS = 200;
/** A pause this long starts a new undo step. */
const GESTURE_MS = 1500;

export interface EditOptions {
  /** Edits with the same gesture that follow each other closely are one undo step. */
  gesture?: string;
  /** The text is still being typed. If it is a secret, the edit waits for the whole of it. */
  typing?: boolean;
}

/** `whole` is the draft as it was before any text that is still being typed. */
let last: { gesture: string | undefined; flow: Flow; whole: Flow; time: number } | undefined;

function pruneSelection(selection: Selection, flow: Flow): Selection {
  const queues = new Set(flow.connections.map(connectionQueue));
  const kept = {
    processors: selection.processors.filter((id) => Object.hasOwn(flow.processors, id)),
    connections: selection.connections.filter((id) => queues.has(id)),
    notes: selection.notes.filter((id) => Object.hasOwn(flow.layout?.notes ?? {}, id)),
    groups: selection.groups.filter((id) => Object.hasOwn(flow.layout?.groups ?? {}, id)),
  };
  return selectionSize(kept) === selectionSize(selection) ? selection : kept;
}

/** Replaces the draft and its history, and unselects what is gone. */
export function showDraft(state: Pick<WorkspaceState, 'draft' | 'past' | 'future'> & Partial<WorkspaceState>): void {
  useWorkspace.setState(({ selection }) => ({
    ...state,
    selection: pruneSelection(state.selection ?? selection, state.draft),
  }));
}

/** Positions that were only worked out for display are written to the flow once its graph or layout is edited. */
function changed(draft: Flow, change: (flow: Flow) => Flow): Flow {
  const placed = withPositions(draft);
  const next = change(placed);
  const settingsOnly = next.layout === placed.layout && next.connections === placed.connections;
  return settingsOnly ? patched(next, { layout: draft.layout }) : next;
}

/** The one way to change the draft. `label` names the step for undo. No secret gets past it into the draft. */
export function edit(label: string, change: (flow: Flow) => Flow, { gesture, typing }: EditOptions = {}): void {
  const { draft, past, selection } = useWorkspace.getState();
  const next = changed(draft, change);
  if (!typing) holdBack(false);
  const whole = last?.flow === draft ? last.whole : draft;
  const isSame = changedParts(draft, next).length === 0;
  if (isSame && (typing || whole === draft)) return;
  if (isViewer()) return void toast(READ_ONLY_MESSAGE);
  const { flow: extracted, values } = secretsIn(next);
  if (typing && Object.keys(values).length > 0) return void holdBack();
  const named = withSecretValues(extracted, values);
  const flow = typing ? named : dropOrphanedSecrets(whole, named);
  if (isSame && flow === next) return;
  const continues =
    isSame ||
    (gesture !== undefined &&
      last?.gesture === gesture &&
      last.flow === draft &&
      (!typing || Date.now() - last.time < GESTURE_MS));
  last = { gesture, flow, whole: typing ? whole : flow, time: Date.now() };
  showDraft({
    draft: flow,
    past: continues ? past : [...past.slice(1 - HISTORY_STEPS), { label, flow: draft, selection }],
    future: [],
  });
}

/** Takes the last step off one list, and puts the present on the other. */
function moveInHistory(from: 'past' | 'future', to: 'past' | 'future'): void {
  const state = useWorkspace.getState();
  const { draft, past, future, selection } = state;
  const step = state[from].at(-1);
  if (!step) return;
  const lists = {
    past,
    future,
    [from]: state[from].slice(0, -1),
    [to]: [...state[to], { label: step.label, flow: draft, selection }],
  };
  showDraft({ ...lists, draft: step.flow, selection: step.selection });
}

export function undo(): void {
  moveInHistory('past', 'future');
}

export function redo(): void {
  moveInHistory('future', 'past');
}

let counted: { saved: Flow; draft: Flow; count: number } | undefined;

/** How many things Apply would change: `useWorkspace(unappliedChanges)`. */
export function unappliedChanges({ saved: { flow: saved }, draft }: WorkspaceState): number {
  if (counted?.saved !== saved || counted.draft !== draft) {
    const parts = changedParts(saved, draft);
    // A processor that is added or removed is one change, though its position comes or goes with it.
    const graphChanged = !sameData(Object.keys(saved.processors).sort(), Object.keys(draft.processors).sort());
    // So is a setting and its own secret.
    const owned = new Map([...ownSecrets(saved), ...ownSecrets(draft)]);
    const places = parts
      .filter(([section, part]) => !(graphChanged && section === 'layout' && part === 'positions'))
      .map((path) => (path[0] === 'parameters' && owned.get(path[1] ?? '')?.path.slice(0, 2)) || path);
    counted = { saved, draft, count: new Set(places.map((path) => path.join('/'))).size };
  }
  return counted.count;
}

function discardChanges(): void {
  const { saved, newer, draft, past } = useWorkspace.getState();
  // Undoing onto someone else's version would take their changes back unseen, so that history ends here.
  if (newer) showDraft({ saved: newer, newer: undefined, draft: newer.flow, past: [], future: [] });
  else showDraft({ draft: saved.flow, past: [...past, { label: 'Discard changes', flow: draft }], future: [] });
}

/** Makes one undo step of the edits that `run` makes, under the first one's label. */
export function asOneStep(run: () => void): void {
  const before = useWorkspace.getState().past;
  run();
  const { past } = useWorkspace.getState();
  useWorkspace.setState({ past: past.slice(0, past.findIndex((step) => !before.includes(step)) + 1 || undefined) });
}

export async function askToDiscard(): Promise<void> {
  const question = {
    title: `Discard ${plural(unappliedChanges(useWorkspace.getState()), 'unapplied change')}?`,
    message: 'The draft goes back to the latest saved version.',
    action: 'Discard',
    danger: true,
  };
  if (await confirm(question)) discardChanges();
}
