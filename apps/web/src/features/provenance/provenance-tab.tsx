import type { ReactElement } from 'react';
import { usePanelQuery } from '../../stores/provenance/panel-state.ts';
import { runningFlow } from '../../stores/sub-flows/nesting.ts';
import { ProvenanceView } from './provenance-view.tsx';

export function ProvenanceTab({ flow }: { flow: string }): ReactElement {
  const { query } = usePanelQuery();
  const running = runningFlow(flow);
  return (
    <ProvenanceView
      compact
      query={{ ...((query.flow === flow || query.flow === running) && query), flow: running }}
      onChange={(changed) => usePanelQuery.setState({ query: changed })}
    />
  );
}
