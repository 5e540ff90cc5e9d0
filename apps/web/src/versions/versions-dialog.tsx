import type { ReactElement } from 'react';
import { Dialog } from '../ui/index.ts';

export function VersionsDialog({ onClose }: { onClose: () => void }): ReactElement {
  return <Dialog title="Versions" onClose={onClose} />;
}
