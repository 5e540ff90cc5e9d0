import { ChevronDown, ChevronsDownUp, ChevronsUpDown, ChevronUp } from 'lucide-react';
import { type ReactElement, type ReactNode, useEffect, useState } from 'react';
import { isViewer } from '../../api/caller.ts';
import { type View, ViewSwitch } from '../../components/records/record-viewer.tsx';
import { PreviewStatus, PreviewTab } from '../../features/preview/preview-tab.tsx';
import { usePreview } from '../../features/preview/use-preview.ts';
import { ProblemCount, ProblemsTab } from '../../features/problems/problems-tab.tsx';
import { ProvenanceTab } from '../../features/provenance/provenance-tab.tsx';
import { QueueTab } from '../../features/queue/queue-tab.tsx';
import { useLive } from '../../stores/live/live-store.ts';
import { setPanel, togglePanel, usePanels } from '../../stores/panels.ts';
import { openAwaitedStory } from '../../stores/provenance/panel-state.ts';
import { type DataTab, openDataTab, useWorkspace } from '../../stores/workspace.ts';
import { Badge, formatCompact, IconButton, type Tab, Tabs } from '../../ui/index.ts';
import { keepCanvasCentred } from './canvas-centre.ts';

const USUAL_HEIGHT = 280;

function HeightButton(): ReactElement {
  const tall = Math.round(Math.max(USUAL_HEIGHT + 80, innerHeight * 0.6));
  const isTall = usePanels(({ data }) => data.size >= tall);
  return (
    <IconButton
      small
      icon={isTall ? ChevronsDownUp : ChevronsUpDown}
      label={isTall ? 'Make the data panel lower' : 'Make the data panel taller'}
      onClick={() => setPanel('data', { size: isTall ? USUAL_HEIGHT : tall })}
    />
  );
}

function QueuedCount({ flow }: { flow: string }): ReactNode {
  const count = useLive(({ flows }) => (flows[flow]?.queued ?? 0) + (flows[flow]?.held ?? 0));
  return count > 0 && <Badge className="live">{formatCompact(count)}</Badge>;
}

/** Always mounted, since its preview also feeds field completion. Folded, it has the height of its tab bar. */
export function DataPanel(): ReactElement {
  const flow = useWorkspace((state) => state.flowId);
  const tab = useWorkspace((state) => state.dataTab);
  const isOpen = usePanels(({ data }) => data.open);
  const [view, setView] = useState<View>('table');
  const preview = usePreview();
  useEffect(() => openAwaitedStory(flow), [flow]);
  useEffect(() => usePanels.subscribe(keepCanvasCentred), []);

  const tabs: Tab<DataTab>[] = [
    { value: 'preview', label: 'Preview', content: <PreviewTab live={preview} view={view} /> },
    {
      value: 'queue',
      label: (
        <>
          Queue <QueuedCount flow={flow} />
        </>
      ),
      content: <QueueTab />,
    },
    { value: 'provenance', label: 'Provenance', content: <ProvenanceTab flow={flow} /> },
    {
      value: 'problems',
      label: (
        <>
          Problems <ProblemCount />
        </>
      ),
      content: <ProblemsTab />,
    },
  ];
  const actions = (
    <>
      {isOpen && !isViewer() && tab === 'preview' && preview.processor !== undefined && (
        <>
          <PreviewStatus live={preview} />
          <ViewSwitch view={view} onChange={setView} />
        </>
      )}
      {isOpen && <HeightButton />}
      <IconButton
        small
        icon={isOpen ? ChevronDown : ChevronUp}
        label={isOpen ? 'Fold the data panel' : 'Open the data panel'}
        onClick={() => togglePanel('data')}
      />
    </>
  );
  return (
    <Tabs
      label="Data"
      value={tab}
      onChange={openDataTab}
      tabs={isOpen ? tabs : tabs.map((shown) => ({ ...shown, content: null }))}
      actions={actions}
      folded={!isOpen}
    />
  );
}
