import type { FlowStatus } from '@millrace/flow/api';
import { useEffect } from 'react';
import { useLive } from './live-store.ts';

/** While `enabled`, calls `listener` whenever records have moved in this flow or, with none, in any. */
export function useOnProgress(flow: string | undefined, enabled: boolean, listener: () => unknown): void {
  useEffect(() => {
    if (!enabled) return;
    const progress = (flows: Record<string, FlowStatus>): string =>
      Object.entries(flows)
        .filter(([id]) => flow === undefined || id === flow)
        .flatMap(([, { processors }]) => Object.values(processors).flatMap(({ out }) => Object.values(out)))
        .join();
    return useLive.subscribe((now, before) => progress(now.flows) !== progress(before.flows) && listener());
  }, [flow, enabled, listener]);
}
