import type { Flow } from '@millrace/flow';
import type { ServiceCheck } from '@millrace/flow/api';
import { stringify } from '@millrace/records';
import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import { CircleAlert, CircleCheck, CircleDashed } from 'lucide-react';
import type { ReactElement } from 'react';
import { isViewer } from '../../api/caller.ts';
import { api } from '../../api/client.ts';
import { Badge } from '../../ui/index.ts';

export type ServiceHealth = UseQueryResult<ServiceCheck>;

/** Tests a service as it is in `draft`, or else as saved. The answer is kept for a minute, or until `refetch`. */
export function useServiceHealth(flow: string, service: string, draft?: Flow, enabled = true): ServiceHealth {
  return useQuery({
    queryKey: ['testService', flow, service, stringify([draft?.services[service]?.config, draft?.parameters])],
    queryFn: ({ signal }) => api('testService', { flow, service, body: { flow: draft }, signal }),
    staleTime: 60_000,
    enabled: enabled && !isViewer(),
  });
}

/** Why a service does not work, if it does not. */
export function healthProblem({ data, error }: ServiceHealth): string | undefined {
  return error?.message ?? data?.stages.find(({ ok }) => !ok)?.message;
}

export function HealthBadge({ health }: { health: ServiceHealth }): ReactElement {
  if (health.isFetching) return <Badge icon={CircleDashed}>Checking</Badge>;
  if (health.isPending) return <Badge icon={CircleDashed}>Not tested</Badge>;
  if (!health.error && health.data.ok)
    return (
      <Badge tone="ok" icon={CircleCheck}>
        Working
      </Badge>
    );
  return (
    <Badge tone="danger" icon={CircleAlert}>
      Failing
    </Badge>
  );
}
