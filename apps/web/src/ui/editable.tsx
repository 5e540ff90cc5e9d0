import type { ReactNode } from 'react';
import { isViewer } from '../api/caller.ts';

/** Disables the controls in it for a viewer. */
export function Editable({ children }: { children: ReactNode }): ReactNode {
  if (!isViewer()) return children;
  return (
    <fieldset disabled className="stack">
      {children}
    </fieldset>
  );
}
