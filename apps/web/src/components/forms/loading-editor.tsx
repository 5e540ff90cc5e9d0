import type { ReactNode } from 'react';

/** It takes the editor's place in the Tab order too, or keys meant for the editor would press the next button. */
export function LoadingEditor(): ReactNode {
  return <input className="code-editor" readOnly aria-busy aria-label="Loading" />;
}
