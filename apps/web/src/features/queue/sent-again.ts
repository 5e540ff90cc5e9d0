import { useLive } from '../../stores/live/live-store.ts';
import { plural, toast } from '../../ui/index.ts';

/** Says that records are on their way again, or that they wait for a stopped flow. */
export function toastSentAgain(flow: string, verb: 'Retrying' | 'Replaying', count: number): void {
  const when = useLive.getState().flows[flow]?.state === 'stopped' ? ' once the flow is started' : '';
  toast(`${verb} ${plural(count, 'record')}${when}`);
}
