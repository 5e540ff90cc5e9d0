import './app.css';
import { QueryClientProvider } from '@tanstack/react-query';
import { Unplug } from 'lucide-react';
import { Tooltip } from 'radix-ui';
import { lazy, type ReactElement, Suspense } from 'react';
import { Redirect, Route, Switch, useLocation } from 'wouter';
import { useSignedOut } from '../api/client.ts';
import { queryClient } from '../api/queries.ts';
import { FlowListScreen } from '../features/flow-list/flow-list-screen.tsx';
import { ImportDialog } from '../features/import-export/import-dialog.tsx';
import { ProvenanceScreen } from '../features/provenance/provenance-screen.tsx';
import { ServicesScreen } from '../features/services/services-screen.tsx';
import { closeDialog, useOpenDialog } from '../stores/dialogs.ts';
import { useOnline } from '../stores/live/live-store.ts';
import { paths } from '../stores/paths.ts';
import { ConfirmHost, EmptyState, ErrorBoundary, ToastHost } from '../ui/index.ts';
import { CommandHost } from './commands/command-host.tsx';
import { OfflineBanner } from './offline-banner.tsx';
import { Rail } from './rail.tsx';
import { useSession } from './session.ts';
import { SignInScreen } from './sign-in-screen.tsx';
import { ViewerBanner } from './viewer-banner.tsx';

const WorkspaceScreen = lazy(() => import('./workspace/workspace-screen.tsx'));
const CrawlsScreen = lazy(() => import('../features/crawls/crawls-screen.tsx'));
const WorkersScreen = lazy(() => import('../features/workers/workers-screen.tsx'));
const AccessScreen = lazy(() => import('../features/access/access-screen.tsx'));
const StreamsScreen = lazy(() => import('../features/streams/streams-screen.tsx'));

function Shell(): ReactElement {
  const online = useOnline();
  const dialog = useOpenDialog();
  const [address] = useLocation();
  // Read from the address itself: the router decodes some characters of an id and not others.
  const flowId = (): string => decodeURIComponent(location.pathname.slice('/flows/'.length));
  return (
    <div className="app" data-offline={!online}>
      <Rail />
      <main className="app-main">
        <OfflineBanner />
        <ViewerBanner />
        <ErrorBoundary key={address}>
          <Suspense>
            <Switch>
              <Route path={paths.flows} component={FlowListScreen} />
              <Route path="/flows/:id">{() => <WorkspaceScreen flowId={flowId()} />}</Route>
              <Route path={paths.provenance()} component={ProvenanceScreen} />
              <Route path={paths.crawls()} component={CrawlsScreen} />
              <Route path={paths.streams} component={StreamsScreen} />
              <Route path={paths.services} component={ServicesScreen} />
              <Route path={paths.workers} component={WorkersScreen} />
              <Route path={paths.access} component={AccessScreen} />
              <Redirect to={paths.flows} replace />
            </Switch>
          </Suspense>
        </ErrorBoundary>
      </main>
      {dialog === 'import' && <ImportDialog onClose={closeDialog} />}
      <CommandHost />
      <ConfirmHost />
      <ToastHost />
    </div>
  );
}

export function App(): ReactElement | null {
  const { phase } = useSession();
  const refusal = useSignedOut();
  if (refusal) return <SignInScreen refusal={refusal} />;
  if (phase === 'loading') return null;
  if (phase === 'unreachable') {
    return (
      <EmptyState icon={Unplug} title="The engine is not answering">
        Start it with <code>millrace serve</code>. This page will carry on by itself.
      </EmptyState>
    );
  }
  return (
    <QueryClientProvider client={queryClient}>
      <Tooltip.Provider delayDuration={400} disableHoverableContent>
        <Shell />
      </Tooltip.Provider>
    </QueryClientProvider>
  );
}
