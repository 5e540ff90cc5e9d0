import type { RouteName, RouteResponse } from '@millrace/flow/api';
import { stringify } from '@millrace/records';
import { QueryClient, type UseQueryOptions, type UseQueryResult, useQuery } from '@tanstack/react-query';
import { type ApiError, type ApiRequest, api } from './client.ts';

export const queryClient = new QueryClient({
  defaultOptions: {
    queries: {
      // The live connection refetches everything when the engine is back.
      retry: false,
      refetchOnWindowFocus: false,
      // The engine is usually on this machine, so it answers with the network off.
      networkMode: 'always',
    },
    mutations: { networkMode: 'always' },
  },
});

type Options<Name extends RouteName> = Omit<UseQueryOptions<RouteResponse<Name>, ApiError>, 'queryKey' | 'queryFn'>;

/** A route's answer, cached by its request. A request that is no longer wanted is aborted. */
export function useApi<Name extends RouteName>(
  name: Name,
  request: ApiRequest<Name>,
  options: Options<Name> = {},
): UseQueryResult<RouteResponse<Name>, ApiError> {
  const call = api as (name: Name, request: ApiRequest<Name>) => Promise<RouteResponse<Name>>;
  return useQuery({
    queryKey: [name, stringify(request)],
    queryFn: ({ signal }) => call(name, { ...request, signal }),
    ...options,
  });
}

/** Has these routes asked again, after a change. */
export function invalidate(...names: RouteName[]): void {
  for (const name of names) void queryClient.invalidateQueries({ queryKey: [name] });
}
