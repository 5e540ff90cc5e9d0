import type { ReactElement } from 'react';
import { navigate, useSearch } from 'wouter/use-browser-location';
import { paths } from '../app/paths.ts';
import { Screen } from '../ui/index.ts';
import { ProvenanceView } from './provenance-view.tsx';
import { readQuery } from './query.ts';

export function ProvenanceScreen(): ReactElement {
  const query = readQuery(new URLSearchParams(useSearch()));
  return (
    <Screen title="Provenance">
      <ProvenanceView query={query} onChange={(changed) => navigate(paths.provenance(changed))} />
    </Screen>
  );
}
