import type { ReactElement } from 'react';
import { usePanelQuery } from './panel-state.ts';
import { ProvenanceView } from './provenance-view.tsx';

export function ProvenanceTab({ flow }: { flow: string }): ReactElement {
  const { query } = usePanelQuery();
  return (
    <ProvenanceView
      compact
      query={query.flow === flow ? query : { flow }}
      onChange={(changed) => usePanelQuery.setState({ query: changed })}
    />
  );
}
