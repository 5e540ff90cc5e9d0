import { Play, Square } from 'lucide-react';
import { type ReactElement, useState } from 'react';
import { useLive, useOnline } from '../../stores/live/live-store.ts';
import { askToStart, isActive, stop } from '../../stores/run.ts';
import { useWorkspace } from '../../stores/workspace.ts';
import { Button } from '../../ui/index.ts';

export function RunButtons(): ReactElement {
  const flowId = useWorkspace((state) => state.flowId);
  const empty = useWorkspace(({ draft }) => Object.keys(draft.processors).length === 0);
  const active = useLive(({ flows }) => isActive(flows[flowId]));
  const elsewhere = useLive(({ flows }) => flows[flowId]?.state === 'elsewhere');
  const someStopped = useLive(({ flows }) =>
    Object.values(flows[flowId]?.processors ?? {}).some(({ state }) => state === 'stopped'),
  );
  const online = useOnline();
  const [stopping, setStopping] = useState(false);
  if (!active) {
    return (
      <Button acts variant="primary" icon={Play} disabled={!online || empty || elsewhere} onClick={askToStart}>
        Start
      </Button>
    );
  }
  return (
    <>
      {someStopped && (
        <Button acts icon={Play} disabled={!online} onClick={askToStart}>
          Start the rest
        </Button>
      )}
      <Button
        acts
        icon={Square}
        disabled={!online}
        busy={stopping}
        onClick={() => {
          setStopping(true);
          void stop().then(() => setStopping(false));
        }}
      >
        Stop
      </Button>
    </>
  );
}
