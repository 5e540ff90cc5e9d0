import type { ReactElement } from 'react';

/** Always mounted. While `usePanels().data.open` is false it has the height of a tab bar. */
export function DataPanel(): ReactElement {
  return <div className="tab-bar" />;
}
