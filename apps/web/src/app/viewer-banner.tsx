import { Eye } from 'lucide-react';
import type { ReactElement } from 'react';
import { caller, isViewer, READ_ONLY_MESSAGE } from '../api/caller.ts';
import { Banner } from '../ui/index.ts';

export function ViewerBanner(): ReactElement | null {
  if (!isViewer()) return null;
  return (
    <Banner icon={Eye}>
      <strong>You are signed in as “{caller.name}”.</strong> {READ_ONLY_MESSAGE}
    </Banner>
  );
}
