import type { ReactNode } from 'react';
import { useApi } from '../../api/queries.ts';
import { localDraft } from '../../stores/draft/local-draft.ts';
import { useNesting } from '../../stores/sub-flows/nesting.ts';
import { openSubFlow } from '../../stores/sub-flows/opening.ts';
import { Banner, Button } from '../../ui/index.ts';

function UnappliedSubFlow({ flow, step }: { flow: string; step: string }): ReactNode {
  const saved = useApi('getFlow', { flow }).data;
  if (!saved || !localDraft(saved)) return null;
  return (
    <Banner
      inset
      tone="warn"
      actions={
        <Button small onClick={() => openSubFlow(step)}>
          Open it
        </Button>
      }
    >
      Your changes to the sub-flow <strong>{saved.flow.name}</strong> are not applied. It will run without them.
    </Banner>
  );
}

/** Start applies only the open flow's draft: a sub-flow's would change the other flows that use it too. */
export function UnappliedSubFlows(): ReactNode {
  const { subFlows } = useNesting();
  const steps = new Map(Object.entries(subFlows).map(([step, { id }]) => [id, step]));
  return [...steps].map(([flow, step]) => flow && <UnappliedSubFlow key={flow} flow={flow} step={step} />);
}
