import type { ReactElement } from 'react';
import { Screen } from '../ui/index.ts';

export function ProvenanceScreen(): ReactElement {
  return <Screen title="Provenance" />;
}
