import type { ReactElement } from 'react';
import { Dialog } from '../ui/index.ts';

export function ImportDialog({ onClose }: { onClose: () => void }): ReactElement {
  return <Dialog title="Import a flow" onClose={onClose} />;
}
