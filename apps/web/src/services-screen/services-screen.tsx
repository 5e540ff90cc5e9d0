import type { ReactElement } from 'react';
import { Screen } from '../ui/index.ts';

export function ServicesScreen(): ReactElement {
  return <Screen title="Services" />;
}
