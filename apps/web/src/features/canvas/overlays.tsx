import { MiniMap, useStore, ViewportPortal } from '@xyflow/react';
import { Plus, Route, Workflow } from 'lucide-react';
import type { ReactElement } from 'react';
import { isViewer } from '../../api/caller.ts';
import { STATES } from '../../components/state-badge.tsx';
import { processorName } from '../../stores/catalogue.ts';
import { type Command, isEnabled } from '../../stores/commands.ts';
import { currentStatus } from '../../stores/run.ts';
import {
  highlightPath,
  selectedProcessor,
  selectionSize,
  useWorkspace,
  type WorkspaceState,
} from '../../stores/workspace.ts';
import { Button, EmptyState, IconButton, plural } from '../../ui/index.ts';
import { canvasCommands as commands } from './canvas-commands.ts';
import { useCanvas } from './canvas-store.ts';
import { problemsOf, shownState } from './processor-state.ts';

const MINIMAP = { width: 144, height: 88 };
const minimapClass = ({ type }: { type?: string }): string => `of-${type}`;

function CommandButton({ command, repeats }: { command: Command; repeats?: boolean }): ReactElement {
  const { icon, label, keys, run } = command;
  return (
    <IconButton
      icon={icon}
      label={label}
      keys={keys}
      repeats={repeats}
      disabled={isViewer() && !isEnabled(command)}
      onClick={() => run()}
    />
  );
}

function ZoomLevel(): ReactElement {
  const percent = useStore(({ transform }) => Math.round(transform[2] * 100));
  return (
    <Button
      variant="ghost"
      className="zoom-level"
      aria-label={`${percent}%: zoom to full size`}
      onClick={() => useCanvas.getState().view?.zoomTo(1)}
    >
      {percent}%
    </Button>
  );
}

export function Toolbars(): ReactElement {
  const lit = useWorkspace(({ highlight }) => highlight !== undefined);
  return (
    <>
      <div className="canvas-bar at-top">
        <Button acts variant="ghost" icon={Plus} aria-label="Add a processor" onClick={commands.add.run}>
          Add
        </Button>
        <span className="divider" />
        <CommandButton command={commands.note} />
        <CommandButton command={commands.tidy} />
        {lit && (
          <Button variant="ghost" icon={Route} onClick={() => highlightPath(undefined)}>
            Hide the record's path
          </Button>
        )}
      </div>
      <div className="canvas-bar at-bottom">
        <CommandButton repeats command={commands.zoomOut} />
        <ZoomLevel />
        <CommandButton repeats command={commands.zoomIn} />
        <CommandButton command={commands.fit} />
      </div>
    </>
  );
}

export function Overview(): ReactElement {
  return (
    <MiniMap
      pannable
      zoomable
      ariaLabel="Overview of the flow"
      nodeBorderRadius={12}
      nodeClassName={minimapClass}
      style={MINIMAP}
    />
  );
}

export function Guides(): ReactElement | null {
  const guides = useCanvas((state) => state.guides);
  if (guides.length === 0) return null;
  return (
    <ViewportPortal>
      <svg className="guides" aria-hidden="true">
        <path d={guides.map(([from, to]) => `M${from.x} ${from.y}L${to.x} ${to.y}`).join('')} />
      </svg>
    </ViewportPortal>
  );
}

export function EmptyCanvas(): ReactElement {
  return (
    <div className="canvas-empty">
      <EmptyState
        icon={Workflow}
        title="Start with a source"
        action={
          <Button acts icon={Plus} onClick={commands.add.run}>
            Choose a processor
          </Button>
        }
      >
        A flow reads records, changes them and stores them. Press A at any time to add a processor.
      </EmptyState>
    </div>
  );
}

function describeSelection(state: WorkspaceState): string {
  const { draft, selection } = state;
  const id = selectedProcessor(state);
  if (id === undefined)
    return selectionSize(selection) > 0 ? `${plural(selectionSize(selection), 'item')} selected` : '';
  const names = (ids: string[]): string => ids.map((other) => processorName(draft, other)).join(', ') || 'nothing';
  const { label } =
    STATES[shownState(currentStatus()?.processors[id], draft.processors[id]?.disabled, problemsOf(state, id))];
  const sources = draft.connections.flatMap(({ from, to }) => (to === id ? from : []));
  const targets = draft.connections.flatMap(({ from, to }) => (from === id ? to : []));
  return `${processorName(draft, id)}, ${draft.processors[id]?.type}, ${label}. From ${names(sources)}. To ${names(targets)}.`;
}

/** Tells a screen reader what is selected. Live numbers do not change it. */
export function SelectionAnnouncer(): ReactElement {
  return (
    <p className="visually-hidden" role="status" aria-label="Selection">
      {useWorkspace(describeSelection)}
    </p>
  );
}
