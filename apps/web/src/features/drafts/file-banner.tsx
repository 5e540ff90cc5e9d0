import type { ReactElement } from 'react';
import { useApi } from '../../api/queries.ts';
import { createFlow } from '../../stores/flow-actions.ts';
import { useLive } from '../../stores/live/live-store.ts';
import { useWorkspace } from '../../stores/workspace.ts';
import { Banner, Button, toastError, useDebounced } from '../../ui/index.ts';

/** Git and some editors remove a file for a moment when they replace it. */
const GONE_AFTER_MS = 1500;

function GoneBanner({ flow }: { flow: string }): ReactElement | null {
  // A flow also lacks live numbers while the first are on their way, so the engine is asked.
  const { error } = useApi('getFlow', { flow }, { gcTime: 0 });
  const isReplaced = useWorkspace((state) => state.isReplaced);
  if (error?.status !== 404 && !isReplaced) return null;
  const saveAsNew = (): unknown => createFlow({ flow: useWorkspace.getState().draft }).catch(toastError);
  return (
    <Banner
      tone="danger"
      actions={
        <Button acts small onClick={saveAsNew}>
          Save as a new flow
        </Button>
      }
    >
      <strong>
        {flow}.json was {isReplaced ? 'deleted, and is now another flow' : 'deleted or renamed'}.
      </strong>{' '}
      This page still has the flow, with your edits.
    </Banner>
  );
}

/** Says so when the open flow's file is damaged or gone. */
export function FileBanner({ flow }: { flow: string }): ReactElement | null {
  const damage = useLive(({ flows }) => flows[flow]?.damage);
  const isMissing = useLive(({ flows }) => flows[flow] === undefined);
  const wasMissing = useDebounced(isMissing, GONE_AFTER_MS);
  const isReplaced = useWorkspace((state) => state.isReplaced);
  if (isReplaced || (isMissing && wasMissing)) return <GoneBanner flow={flow} />;
  if (damage === undefined) return null;
  return (
    <Banner tone="warn">{damage} This is its last good version. Applying keeps the damaged file beside it.</Banner>
  );
}
