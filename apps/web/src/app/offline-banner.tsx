import { Unplug } from 'lucide-react';
import type { ReactElement } from 'react';
import { useLive } from '../stores/live/live-store.ts';
import { Banner, TimeAgo } from '../ui/index.ts';

export function OfflineBanner(): ReactElement | null {
  const lostAt = useLive((state) => state.lostAt);
  if (lostAt === undefined) return null;
  return (
    <Banner tone="warn" icon={Unplug}>
      <strong>The engine is not answering.</strong> Reconnecting by itself; your edits are kept. Numbers last updated{' '}
      <span aria-live="off">
        <TimeAgo time={lostAt} everyMs={1000} />
      </span>
      .
    </Banner>
  );
}
