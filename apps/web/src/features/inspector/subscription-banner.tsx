import { lagText } from '@millrace/flow';
import type { Subscription } from '@millrace/flow/api';
import { Gauge } from 'lucide-react';
import type { ReactNode } from 'react';
import { useApi } from '../../api/queries.ts';
import { dropSubscriptions, subscriptionName } from '../../stores/subscriptions.ts';
import { useWorkspace } from '../../stores/workspace.ts';
import { Banner, Button, confirm, toast, toastError } from '../../ui/index.ts';

const REFRESH_MS = 5000;

async function drop(flow: string, subscription: Subscription): Promise<void> {
  const isSure = await confirm({
    title: `Drop the ${subscription.kind}?`,
    message: `The source is stopped, and the server forgets the ${subscriptionName(subscription)}. The source can then no longer go on from where it was.`,
    action: 'Drop',
    danger: true,
  });
  if (!isSure) return;
  await dropSubscriptions(flow, [subscription]);
  toast(`Dropped the ${subscription.kind}`);
}

/** How far a source, as it is applied, is behind its server. */
export function SubscriptionBanner({ processor }: { processor: string }): ReactNode {
  const flow = useWorkspace((state) => state.flowId);
  const { data } = useApi('listSubscriptions', { flow, query: { processor } }, { refetchInterval: REFRESH_MS });
  const [subscription] = data ?? [];
  if (!subscription) return null;
  const { kind, name, lag, note, problem, canDrop } = subscription;
  return (
    <Banner
      inset
      icon={Gauge}
      tone={problem ? 'warn' : 'neutral'}
      actions={
        canDrop &&
        name && (
          <Button acts small onClick={() => drop(flow, { ...subscription, processor }).catch(toastError)}>
            Drop…
          </Button>
        )
      }
    >
      <div aria-live="off" style={{ overflowWrap: 'anywhere' }}>
        Its {kind} {name && <code>{name}</code>}
        {lag ? (
          <>
            {' '}
            is <strong>{lagText(lag)}</strong>.
          </>
        ) : (
          ':'
        )}{' '}
        {note} {problem}
      </div>
    </Banner>
  );
}
