import { useApi } from '../api/queries.ts';

/** A datasource knows its flow by id only. */
export function useFlowNames(): (id: string) => string {
  const flows = useApi('listFlows', {}).data;
  return (id) => flows?.find((flow) => flow.id === id)?.name ?? id;
}
