import { isError } from '@millrace/flow';
import { ChevronRight, CircleAlert, History, PanelBottom, PanelLeft, PanelRight } from 'lucide-react';
import type { ReactElement } from 'react';
import { Link } from 'wouter';
import { StateBadge } from '../../components/state-badge.tsx';
import { exportCommands } from '../../features/import-export/export-commands.ts';
import { RunButtons } from '../../features/run/run-buttons.tsx';
import { BackButton, Breadcrumbs } from '../../features/sub-flows/breadcrumbs.tsx';
import { type Command, menuItem } from '../../stores/commands.ts';
import { unappliedChanges } from '../../stores/draft/draft.ts';
import { useApplying } from '../../stores/draft/sync.ts';
import { useHeldBack } from '../../stores/draft/typing.ts';
import { useLive } from '../../stores/live/live-store.ts';
import { usePanels } from '../../stores/panels.ts';
import { paths } from '../../stores/paths.ts';
import { isActive } from '../../stores/run.ts';
import { useNesting } from '../../stores/sub-flows/nesting.ts';
import { useWorkspace } from '../../stores/workspace.ts';
import { Badge, Button, formatCompact, IconButton, MoreMenu, plural, Tooltip, usePageTitle } from '../../ui/index.ts';
import { flowCommands as commands } from './flow-commands.ts';

function Title(): ReactElement {
  const flowId = useWorkspace((state) => state.flowId);
  const name = useWorkspace(({ draft }) => draft.name) || 'Untitled flow';
  const errors = useWorkspace(({ draft, problems }) =>
    // An empty canvas says what to do by itself.
    Object.keys(draft.processors).length === 0 ? 0 : problems.filter(isError).length,
  );
  const state = useLive(({ flows }) => flows[flowId]?.state);
  const held = useLive(({ flows }) => flows[flowId]?.held ?? 0);
  const troubles = [errors > 0 && plural(errors, 'error'), held > 0 && `${formatCompact(held)} failed`].filter(Boolean);
  usePageTitle(name);
  return (
    <div className="row grow">
      <Link href={paths.flows} className="crumb">
        Flows
      </Link>
      <ChevronRight size={14} className="muted" />
      <Breadcrumbs />
      <h1 className="workspace-title-row">
        <Tooltip content={commands.settings.label}>
          <button type="button" className="workspace-title truncate" onClick={commands.settings.run}>
            {name}
          </button>
        </Tooltip>
      </h1>
      {state && (
        <span className="row" role="status" aria-label="Flow state" style={{ flex: 'none' }}>
          <StateBadge state={state} />
        </span>
      )}
      {troubles.length > 0 && (
        <button type="button" className="row" style={{ flex: 'none', height: 24 }} onClick={commands.problems.run}>
          <Badge tone="danger" icon={CircleAlert}>
            {troubles.join(', ')}
          </Badge>
        </button>
      )}
    </div>
  );
}

function HistoryButton({ command, steps }: { command: Command; steps: 'past' | 'future' }): ReactElement {
  const step = useWorkspace((state) => state[steps].at(-1)?.label);
  const { icon, label, keys, run } = command;
  const title = step ? `${label}: ${step}` : label;
  return <IconButton repeats icon={icon} label={title} keys={keys} disabled={!step} onClick={run} />;
}

function PanelButtons(): ReactElement {
  const { palette, data, inspector } = usePanels();
  return (
    <div className="row" style={{ gap: 0, flex: 'none' }}>
      <IconButton icon={PanelLeft} label="Palette" acts aria-pressed={palette.open} onClick={commands.palette.run} />
      <IconButton icon={PanelBottom} label="Data panel" aria-pressed={data.open} onClick={commands.data.run} />
      <IconButton icon={PanelRight} label="Inspector" aria-pressed={inspector.open} onClick={commands.inspector.run} />
      <MoreMenu
        label="Flow menu"
        items={() => [
          menuItem(commands.settings),
          menuItem(commands.versions),
          ...exportCommands.map(menuItem),
          'separator',
          menuItem(commands.discard),
        ]}
      />
    </div>
  );
}

function ApplyButton(): ReactElement {
  const flowId = useWorkspace((state) => state.flowId);
  const changes = useWorkspace(unappliedChanges);
  const active = useLive(({ flows }) => isActive(flows[flowId]));
  const applying = useApplying();
  const isHeldBack = useHeldBack();
  return (
    <Tooltip content="Save a version and update the running flow" keys={commands.apply.keys}>
      <Button
        variant={active && changes > 0 ? 'primary' : 'outline'}
        disabled={changes === 0 && !isHeldBack}
        busy={applying}
        onClick={commands.apply.run}
      >
        Apply
      </Button>
    </Tooltip>
  );
}

function Unapplied(): ReactElement {
  const changes = useWorkspace(unappliedChanges);
  const version = useWorkspace(({ saved }) => saved.version);
  return (
    <span className="unapplied">
      {changes > 0 && <span className="edit-dot" />}
      {changes > 0 ? plural(changes, 'unapplied change') : `Version ${version}`}
    </span>
  );
}

export function Header(): ReactElement {
  const within = useNesting((place) => place.within);
  return (
    <header className="screen-header">
      <Title />
      <Unapplied />
      <div className="row" style={{ gap: 0, flex: 'none' }}>
        <HistoryButton command={commands.undo} steps="past" />
        <HistoryButton command={commands.redo} steps="future" />
        <IconButton icon={History} label="Versions" onClick={commands.versions.run} />
      </div>
      <span className="divider" />
      <PanelButtons />
      <ApplyButton />
      {within ? <BackButton within={within} /> : <RunButtons />}
    </header>
  );
}
