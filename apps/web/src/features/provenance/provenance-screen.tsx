import type { ReactElement } from 'react';
import { navigate, useSearch } from 'wouter/use-browser-location';
import { paths } from '../../stores/paths.ts';
import { readQuery } from '../../stores/provenance/query.ts';
import { Screen } from '../../ui/index.ts';
import { ProvenanceView } from './provenance-view.tsx';

export function ProvenanceScreen(): ReactElement {
  const query = readQuery(new URLSearchParams(useSearch()));
  return (
    <Screen title="Provenance">
      <ProvenanceView query={query} onChange={(changed) => navigate(paths.provenance(changed))} />
    </Screen>
  );
}
