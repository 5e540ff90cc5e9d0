import './workspace.css';
import { FileQuestion } from 'lucide-react';
import { type ReactElement, useEffect, useState } from 'react';
import { Link } from 'wouter';
import { isViewer } from '../access/caller.ts';
import { ApiError, readdressRequests } from '../api/client.ts';
import { closeDialog, useOpenDialog } from '../app/dialogs.ts';
import { paths } from '../app/paths.ts';
import { Canvas } from '../canvas/canvas.tsx';
import { canvasCommands } from '../canvas/canvas-commands.ts';
import { useOfferCommands } from '../commands/command.ts';
import { ConflictBanner, ConflictDialog } from '../conflict/conflict-dialog.tsx';
import { DataPanel } from '../data-panel/data-panel.tsx';
import { exportCommands } from '../import-export/export-commands.ts';
import { Inspector } from '../inspector/inspector.tsx';
import { useOnline } from '../live/live-store.ts';
import { Palette } from '../palette/palette.tsx';
import { StartDialog } from '../run/start-dialog.tsx';
import { ServiceSheet } from '../services/service-sheet.tsx';
import { toWhatRuns } from '../sub-flows/addressing.ts';
import { MakeSubFlowDialog } from '../sub-flows/make-dialog.tsx';
import { NOWHERE, usePlace } from '../sub-flows/place.ts';
import { EmptyState, Skeleton } from '../ui/index.ts';
import { VersionsDialog } from '../versions/versions-dialog.tsx';
import { FileBanner } from './file-banner.tsx';
import { flowCommands } from './flow-commands.ts';
import { Header } from './header.tsx';
import { OtherDraftBanner } from './other-draft-banner.tsx';
import { SidePanel } from './side-panel.tsx';
import { closedWorkspace, useWorkspace } from './store.ts';
import { openFlow } from './sync.ts';
import { WorkspaceEffects } from './workspace-effects.ts';

const COMMANDS = [...Object.values(flowCommands), ...exportCommands, ...Object.values(canvasCommands)];

readdressRequests(toWhatRuns);

function Dialogs(): ReactElement {
  const dialog = useOpenDialog();
  const service = useWorkspace((state) => state.service);
  return (
    <>
      {dialog === 'versions' && <VersionsDialog onClose={closeDialog} />}
      {dialog === 'start' && <StartDialog />}
      {dialog === 'sub-flow' && <MakeSubFlowDialog />}
      {dialog === 'conflict' && <ConflictDialog />}
      {service !== undefined && <ServiceSheet key={service} id={service} />}
    </>
  );
}

function Workspace({ flowId }: { flowId: string }): ReactElement {
  useOfferCommands(COMMANDS);
  return (
    <div className="screen">
      <WorkspaceEffects flow={flowId} />
      <Header />
      <FileBanner flow={flowId} />
      <ConflictBanner />
      <OtherDraftBanner />
      <div className="workspace">
        {!isViewer() && (
          <SidePanel name="palette">
            <Palette />
          </SidePanel>
        )}
        <div className="workspace-centre">
          <Canvas />
          <SidePanel name="data">
            <DataPanel />
          </SidePanel>
        </div>
        <SidePanel name="inspector">
          <Inspector />
        </SidePanel>
      </div>
      <Dialogs />
    </div>
  );
}

export default function WorkspaceScreen({ flowId }: { flowId: string }): ReactElement {
  const [outcome, setOutcome] = useState<'open' | Error>();
  const online = useOnline();
  const waiting = outcome === undefined || (outcome instanceof ApiError && outcome.status === 0);
  useEffect(() => {
    if (!(waiting && online)) return;
    const leaving = new AbortController();
    openFlow(flowId, leaving.signal).then(
      () => setOutcome('open'),
      (error: Error) => leaving.signal.aborted || setOutcome(error),
    );
    return () => leaving.abort();
  }, [flowId, waiting, online]);
  useEffect(
    () => () => {
      // After the workspace's own clean-up, which writes the draft away.
      queueMicrotask(() => useWorkspace.setState(closedWorkspace()));
      usePlace.setState(NOWHERE);
      closeDialog();
    },
    [],
  );

  if (outcome === 'open') return <Workspace flowId={flowId} />;
  if (outcome) {
    return (
      <EmptyState
        icon={FileQuestion}
        title="This flow cannot be opened"
        action={
          <Link className="button" href={paths.flows}>
            Show all flows
          </Link>
        }
      >
        {outcome.message}
      </EmptyState>
    );
  }
  return (
    <div className="screen-header">
      <Skeleton width={200} />
    </div>
  );
}
