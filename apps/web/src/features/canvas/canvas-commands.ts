import { type Point, SUB_FLOW, updateProcessor } from '@millrace/flow';
import {
  AlignHorizontalSpaceAround,
  AlignStartHorizontal,
  AlignStartVertical,
  AlignVerticalSpaceAround,
  Ban,
  BoxSelect,
  Cable,
  ClipboardPaste,
  Copy,
  CopyPlus,
  Eye,
  Group,
  Maximize,
  Pencil,
  Play,
  Plus,
  Replace,
  Scissors,
  SlidersHorizontal,
  Square,
  StepForward,
  StickyNote,
  Trash2,
  Ungroup,
  WandSparkles,
  Workflow,
  X,
  ZoomIn,
  ZoomOut,
} from 'lucide-react';
import { type Command, isEnabled, menuItem } from '../../stores/commands.ts';
import { openDialog } from '../../stores/dialogs.ts';
import { edit } from '../../stores/draft/draft.ts';
import { setPanel } from '../../stores/panels.ts';
import { currentStatus, isStarted, runOnce, startProcessors, stop } from '../../stores/run.ts';
import { openSubFlow } from '../../stores/sub-flows/opening.ts';
import {
  contentsOf,
  highlightPath,
  openDataTab,
  type Selection,
  select,
  selectedProcessor,
  selectionSize,
  useWorkspace,
} from '../../stores/workspace.ts';
import type { MenuItem } from '../../ui/index.ts';
import { addNote, cornerFor, looseOutlet } from './adding.ts';
import { align, distribute, groupSelection, tidyUp, ungroupSelection } from './arranging.ts';
import { currentScene, movableProcessors, selectedShapes, selectionOf, useCanvas } from './canvas-store.ts';
import { askForType } from './change-type.tsx';
import { copySelection, deleteSelection, duplicateSelection, pasteFromClipboard } from './clipboard.ts';
import { fitView } from './viewport.ts';

const selection = (): Selection => useWorkspace.getState().selection;
const single = (): string | undefined => selectedProcessor(useWorkspace.getState());
const processors = (): string[] => contentsOf(useWorkspace.getState().draft, selection()).processors;
const isDisabled = (id: string): boolean => useWorkspace.getState().draft.processors[id]?.disabled === true;
const isStep = (): boolean => useWorkspace.getState().draft.processors[single() ?? '']?.type === SUB_FLOW;
const started = (): string[] => processors().filter((id) => isStarted(currentStatus()?.processors[id]));
const startable = (): string[] =>
  processors().filter((id) => !isStarted(currentStatus()?.processors[id]) && !isDisabled(id));
const shapesAtLeast = (count: number) => (): boolean => selectedShapes().length >= count;

/** Opens the inspector and puts the focus on the first of these that it has. */
function inspect(...targets: string[]): void {
  const [note] = selection().notes;
  if (note !== undefined && selectionSize(selection()) === 1) {
    useCanvas.setState({ writing: note });
    return;
  }
  setPanel('inspector', { open: true });
  setTimeout(() => {
    const target = targets
      .map((selector) => document.querySelector<HTMLElement>(`[data-panel=inspector] ${selector}`))
      .find(Boolean);
    target?.focus();
    if (target instanceof HTMLInputElement) target.select();
  });
}

function connectSelected(): void {
  const from = single() ?? '';
  const relationship = currentScene().shapes.get(from)?.ports[0]?.name ?? 'success';
  useCanvas.setState({ quickAdd: { outlet: looseOutlet() ?? { from, relationship } } });
}

function setDisabled(disabled: boolean): void {
  edit(disabled ? 'Disable' : 'Enable', (flow) =>
    processors().reduce((rest, id) => updateProcessor(rest, id, { disabled: disabled || undefined }), flow),
  );
}

export const canvasCommands = {
  add: {
    label: 'Add a processor',
    group: 'Canvas',
    icon: Plus,
    keys: 'A',
    run: () => useCanvas.setState({ quickAdd: {} }),
  },
  connect: {
    label: 'Connect to…',
    group: 'Canvas',
    icon: Cable,
    keys: 'C',
    enabled: () => single() !== undefined,
    run: connectSelected,
  },
  note: { label: 'Add a note', group: 'Canvas', icon: StickyNote, keys: 'N', run: () => addNote() },
  preview: {
    label: 'Preview',
    group: 'Canvas',
    icon: Eye,
    keys: 'P',
    enabled: () => single() !== undefined,
    run: () => openDataTab('preview'),
  },
  inspect: {
    label: 'Edit settings',
    group: 'Canvas',
    acts: false,
    icon: SlidersHorizontal,
    keys: 'Enter',
    run: () => inspect('[data-place] :is(input, textarea, .select, .cm-content)', 'input', 'button'),
  },
  rename: {
    label: 'Rename',
    group: 'Canvas',
    icon: Pencil,
    keys: 'F2',
    enabled: () => selectedShapes().length === 1,
    run: () => inspect('[aria-label=Name]'),
  },
  changeType: {
    label: 'Change type…',
    group: 'Edit',
    icon: Replace,
    enabled: () => single() !== undefined,
    run: () => askForType(single()),
  },
  deselect: {
    label: 'Select nothing',
    group: 'Canvas',
    acts: false,
    icon: X,
    keys: 'Escape',
    run: () => {
      select({});
      highlightPath(undefined);
    },
  },
  start: {
    label: 'Start selected',
    group: 'Canvas',
    icon: Play,
    enabled: () => startable().length > 0,
    run: () => startProcessors(startable()),
  },
  stop: {
    label: 'Stop selected',
    group: 'Canvas',
    icon: Square,
    enabled: () => started().length > 0,
    run: () => stop(started()),
  },
  runOnce: {
    label: 'Run once',
    group: 'Canvas',
    icon: StepForward,
    enabled: () => single() !== undefined && !isStep() && startable().length > 0,
    run: () => runOnce(single() ?? ''),
  },
  disable: {
    label: 'Disable',
    group: 'Canvas',
    icon: Ban,
    enabled: () => !processors().every(isDisabled),
    run: () => setDisabled(true),
  },
  enable: {
    label: 'Enable',
    group: 'Canvas',
    icon: Ban,
    enabled: () => processors().some(isDisabled),
    run: () => setDisabled(false),
  },
  selectAll: {
    label: 'Select all',
    group: 'Edit',
    acts: false,
    icon: BoxSelect,
    keys: 'Mod+A',
    run: () => select(selectionOf([...currentScene().shapes.values()])),
  },
  copy: {
    label: 'Copy',
    group: 'Edit',
    acts: false,
    icon: Copy,
    keys: 'Mod+C',
    enabled: shapesAtLeast(1),
    run: copySelection,
  },
  cut: {
    label: 'Cut',
    group: 'Edit',
    icon: Scissors,
    keys: 'Mod+X',
    enabled: shapesAtLeast(1),
    run: () => {
      copySelection();
      return deleteSelection();
    },
  },
  paste: {
    label: 'Paste',
    group: 'Edit',
    icon: ClipboardPaste,
    keys: 'Mod+V',
    native: true,
    run: () => pasteFromClipboard(),
  },
  duplicate: {
    label: 'Duplicate',
    group: 'Edit',
    icon: CopyPlus,
    keys: 'Mod+D',
    enabled: shapesAtLeast(1),
    run: duplicateSelection,
  },
  delete: {
    label: 'Delete',
    group: 'Edit',
    icon: Trash2,
    keys: 'Delete',
    danger: true,
    enabled: () => selectionSize(selection()) > 0,
    run: deleteSelection,
  },
  tidy: {
    label: 'Tidy up',
    group: 'Arrange',
    icon: WandSparkles,
    keys: 'L',
    enabled: () => currentScene().shapes.size > 1,
    run: tidyUp,
  },
  group: {
    label: 'Group',
    group: 'Arrange',
    icon: Group,
    keys: 'Mod+G',
    enabled: () => selection().processors.length > 0,
    run: groupSelection,
  },
  ungroup: {
    label: 'Ungroup',
    group: 'Arrange',
    icon: Ungroup,
    keys: 'Mod+Shift+G',
    enabled: () => selection().groups.length > 0,
    run: ungroupSelection,
  },
  makeSubFlow: {
    label: 'Make a sub-flow…',
    group: 'Arrange',
    icon: Workflow,
    enabled: () => movableProcessors().length > 0,
    run: () => openDialog('sub-flow'),
  },
  openSubFlow: {
    label: 'Open sub-flow',
    group: 'Canvas',
    acts: false,
    icon: Workflow,
    enabled: isStep,
    run: () => openSubFlow(single() ?? ''),
  },
  alignTop: {
    label: 'Align in a row',
    group: 'Arrange',
    icon: AlignStartHorizontal,
    enabled: shapesAtLeast(2),
    run: () => align('y'),
  },
  alignLeft: {
    label: 'Align in a column',
    group: 'Arrange',
    icon: AlignStartVertical,
    enabled: shapesAtLeast(2),
    run: () => align('x'),
  },
  spaceAcross: {
    label: 'Space evenly across',
    group: 'Arrange',
    icon: AlignHorizontalSpaceAround,
    enabled: shapesAtLeast(3),
    run: () => distribute('x'),
  },
  spaceDown: {
    label: 'Space evenly down',
    group: 'Arrange',
    icon: AlignVerticalSpaceAround,
    enabled: shapesAtLeast(3),
    run: () => distribute('y'),
  },
  fit: { label: 'Fit the flow in view', group: 'View', icon: Maximize, keys: '1', run: fitView },
  zoomIn: { label: 'Zoom in', group: 'View', icon: ZoomIn, keys: '+', run: () => useCanvas.getState().view?.zoomIn() },
  zoomOut: {
    label: 'Zoom out',
    group: 'View',
    icon: ZoomOut,
    keys: '-',
    run: () => useCanvas.getState().view?.zoomOut(),
  },
} satisfies Record<string, Command>;

/** What can be done with the selection. */
export function selectionMenu(): MenuItem[] {
  const all = canvasCommands;
  const sections: Command[][] = [
    [all.openSubFlow, all.start, all.stop, all.runOnce, all.preview, all.connect],
    [all.rename, all.changeType, all.copy, all.duplicate, all.disable, all.enable],
    [all.group, all.ungroup, all.makeSubFlow, all.alignTop, all.alignLeft],
    [all.delete],
  ];
  return sections
    .map((section) => section.filter(isEnabled).map(menuItem))
    .filter((items) => items.length > 0)
    .flatMap((items, index) => (index > 0 ? ['separator' as const, ...items] : items));
}

/** What can be done at an empty spot. */
export function spotMenu(spot: Point): MenuItem[] {
  const { add, note, paste, selectAll, tidy, fit } = canvasCommands;
  return [
    menuItem({ ...add, run: () => useCanvas.setState({ quickAdd: { at: cornerFor(spot) } }) }),
    menuItem({ ...note, run: () => addNote(spot) }),
    menuItem({ ...paste, run: () => pasteFromClipboard(spot) }),
    'separator',
    ...[selectAll, tidy, fit].map(menuItem),
  ];
}
