import { useApi } from './queries.ts';

/** For answers that know a flow by its id only. */
export function useFlowNames(): (id: string) => string {
  const flows = useApi('listFlows', {}).data;
  return (id) => flows?.find((flow) => flow.id === id)?.name ?? id;
}
