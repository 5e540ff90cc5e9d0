function withQuery(path: string, query: Record<string, string | undefined>): string {
  const search = new URLSearchParams(
    Object.entries(query).filter((entry): entry is [string, string] => Boolean(entry[1])),
  );
  return search.size > 0 ? `${path}?${search}` : path;
}

/** The editor's addresses. */
export const paths = {
  flows: '/',
  /** Opens a flow, perhaps with a processor or a connection (by queue id) selected, or a service's settings open.
   * With `within`, it is shown as that flow's `step`. */
  flow: (
    id: string,
    show: { processor?: string; connection?: string; service?: string; within?: string; step?: string } = {},
  ): string => withQuery(`/flows/${encodeURIComponent(id)}`, show),
  provenance: (search: Record<string, string | undefined> = {}): string => withQuery('/provenance', search),
  crawls: (show: Record<string, string | undefined> = {}): string => withQuery('/crawls', show),
  streams: '/streams',
  services: '/services',
  workers: '/workers',
  access: '/access',
};
