import {
  Check,
  CircleAlert,
  Columns3,
  History,
  PanelBottom,
  PanelLeft,
  PanelRight,
  Play,
  Redo2,
  RotateCcw,
  Search,
  Settings2,
  Square,
  Undo2,
  Workflow,
} from 'lucide-react';
import type { Command } from '../../stores/commands.ts';
import { openDialog } from '../../stores/dialogs.ts';
import { askToDiscard, redo, unappliedChanges, undo } from '../../stores/draft/draft.ts';
import { apply } from '../../stores/draft/sync.ts';
import { focusCanvas, setPanel, togglePanel } from '../../stores/panels.ts';
import { askToStart, currentStatus, isActive, stop } from '../../stores/run.ts';
import { openDataTab, select, useWorkspace } from '../../stores/workspace.ts';

const changes = (): number => unappliedChanges(useWorkspace.getState());

function focusNextPanel(): void {
  const panels = [...document.querySelectorAll<HTMLElement>('[data-panel]')];
  const current = panels.findIndex((panel) => panel.contains(document.activeElement));
  panels[(current + 1) % panels.length]?.focus();
}

export const flowCommands = {
  apply: { label: 'Apply changes', group: 'Flow', icon: Check, keys: 'Mod+S', scope: 'always', run: apply },
  start: { label: 'Start flow', group: 'Flow', icon: Play, run: askToStart },
  stop: {
    label: 'Stop flow',
    group: 'Flow',
    icon: Square,
    enabled: () => isActive(currentStatus()),
    run: () => stop(),
  },
  versions: { label: 'Compare versions', group: 'Flow', acts: false, icon: History, run: () => openDialog('versions') },
  settings: {
    label: 'Flow settings',
    group: 'Flow',
    acts: false,
    icon: Settings2,
    run: () => {
      select({});
      setPanel('inspector', { open: true });
    },
  },
  problems: {
    label: 'Show problems',
    group: 'Flow',
    acts: false,
    icon: CircleAlert,
    run: () => openDataTab('problems'),
  },
  discard: {
    label: 'Discard unapplied changes',
    group: 'Flow',
    icon: RotateCcw,
    danger: true,
    enabled: () => changes() > 0,
    run: askToDiscard,
  },
  find: {
    label: 'Find a processor',
    group: 'General',
    icon: Search,
    keys: 'Mod+F',
    scope: 'always',
    run: () => openDialog('find'),
  },
  undo: {
    label: 'Undo',
    group: 'Edit',
    icon: Undo2,
    keys: 'Mod+Z',
    scope: 'page',
    enabled: () => useWorkspace.getState().past.length > 0,
    run: undo,
  },
  redo: {
    label: 'Redo',
    group: 'Edit',
    icon: Redo2,
    keys: 'Mod+Shift+Z',
    scope: 'page',
    enabled: () => useWorkspace.getState().future.length > 0,
    run: redo,
  },
  palette: { label: 'Show or hide the palette', group: 'View', icon: PanelLeft, run: () => togglePanel('palette') },
  data: { label: 'Show or hide the data panel', group: 'View', icon: PanelBottom, run: () => togglePanel('data') },
  inspector: {
    label: 'Show or hide the inspector',
    group: 'View',
    icon: PanelRight,
    run: () => togglePanel('inspector'),
  },
  back: {
    label: 'Back to the canvas',
    group: 'View',
    icon: Workflow,
    keys: 'Escape',
    scope: 'always',
    run: focusCanvas,
  },
  nextPanel: {
    label: 'Go to the next panel',
    group: 'View',
    icon: Columns3,
    keys: 'F6',
    scope: 'always',
    run: focusNextPanel,
  },
} satisfies Record<string, Command>;
