import type { Flow } from '@millrace/flow';
import type { ServiceCheck } from '@millrace/flow/api';
import { type UseQueryResult, useQuery } from '@tanstack/react-query';
import { CircleAlert, CircleCheck, CircleDashed } from 'lucide-react';
import type { ReactElement } from 'react';
import { isViewer } from '../../api/caller.ts';
import { Badge } from '../../ui/index.ts';
import { testQuery } from './connection/connection.ts';

export type ServiceHealth = UseQueryResult<ServiceCheck>;

export function useServiceHealth(flow: string, service: string, draft?: Flow, enabled = true): ServiceHealth {
  return useQuery({ ...testQuery(flow, { section: 'services', id: service }, draft), enabled: enabled && !isViewer() });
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
