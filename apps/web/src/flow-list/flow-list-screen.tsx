import type { ReactElement } from 'react';
import { Screen } from '../ui/index.ts';

export function FlowListScreen(): ReactElement {
  return <Screen title="Flows" />;
}
