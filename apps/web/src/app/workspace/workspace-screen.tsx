import './workspace.css';
import { FileQuestion } from 'lucide-react';
import { type ReactElement, useEffect, useState } from 'react';
import { Link } from 'wouter';
import { isViewer } from '../../api/caller.ts';
import { ApiError, rewriteRequests } from '../../api/client.ts';
import { Canvas } from '../../features/canvas/canvas.tsx';
import { canvasCommands } from '../../features/canvas/canvas-commands.ts';
import { ConflictBanner, ConflictDialog } from '../../features/drafts/conflict-dialog.tsx';
import { FileBanner } from '../../features/drafts/file-banner.tsx';
import { OtherDraftBanner } from '../../features/drafts/other-draft-banner.tsx';
import { exportCommands } from '../../features/import-export/export-commands.ts';
import { Inspector } from '../../features/inspector/inspector.tsx';
import { Palette } from '../../features/palette/palette.tsx';
import { StartDialog } from '../../features/run/start-dialog.tsx';
import { ServiceSheet } from '../../features/services/service-sheet.tsx';
import { MakeSubFlowDialog } from '../../features/sub-flows/make-dialog.tsx';
import { VersionsDialog } from '../../features/versions/versions-dialog.tsx';
import { useOfferCommands } from '../../stores/commands.ts';
import { closeDialog, useOpenDialog } from '../../stores/dialogs.ts';
import { openFlow } from '../../stores/draft/sync.ts';
import { useOnline } from '../../stores/live/live-store.ts';
import { paths } from '../../stores/paths.ts';
import { NOT_NESTED, useNesting } from '../../stores/sub-flows/nesting.ts';
import { rewriteForRunningFlow } from '../../stores/sub-flows/rewrite-request.ts';
import { closedWorkspace, useWorkspace } from '../../stores/workspace.ts';
import { EmptyState, Skeleton } from '../../ui/index.ts';
import { DataPanel } from './data-panel.tsx';
import { flowCommands } from './flow-commands.ts';
import { Header } from './header.tsx';
import { SidePanel } from './side-panel.tsx';
import { WorkspaceEffects } from './workspace-effects.ts';

const COMMANDS = [...Object.values(flowCommands), ...exportCommands, ...Object.values(canvasCommands)];

rewriteRequests(rewriteForRunningFlow);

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
      useNesting.setState(NOT_NESTED);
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
