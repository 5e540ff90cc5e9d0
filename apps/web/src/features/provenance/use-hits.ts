import type { Search, SearchResult } from '@millrace/flow/api';
import { type InfiniteData, type UseInfiniteQueryResult, useInfiniteQuery } from '@tanstack/react-query';
import { api } from '../../api/client.ts';

const PAGE_SIZE = 200;

function joined({ pages }: InfiniteData<SearchResult>): SearchResult {
  return { more: false, ...pages.at(-1), hits: pages.flatMap(({ hits }) => hits) };
}

/** The hits of a search, as many pages as have been asked for. */
export function useHits(search: Search): UseInfiniteQueryResult<SearchResult> {
  return useInfiniteQuery({
    queryKey: ['searchProvenance', search],
    queryFn: ({ pageParam: after, signal }) =>
      api('searchProvenance', { query: { ...search, limit: PAGE_SIZE, after }, signal }),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: ({ hits, more }) => (more ? hits.at(-1)?.id : undefined),
    select: joined,
  });
}
