import type { Value } from '@millrace/records';
import type { FetchConfig } from '../fetch-settings.ts';
import { FetchFailure } from './fetch-failure.ts';
import type { Fetched, Fetcher } from './fetcher.ts';
import type { Subject } from './request.ts';

/** What goes at the result path: one response as it is, or the records of all pages. */
export function resultOf(pages: Fetched[], { paging }: FetchConfig): Value | undefined {
  return paging ? pages.flatMap(({ result }) => result ?? []) : pages[0]?.result;
}

/** All pages of one record's request. They are held together, so together they have the limit of one response. */
export async function allPages(
  fetcher: Fetcher,
  subject: Subject | undefined,
  { maxSize }: FetchConfig,
  waitsOutOutages = false,
): Promise<Fetched[]> {
  const pages: Fetched[] = [];
  let size = 0;
  for await (const page of fetcher.pages(subject, undefined, waitsOutOutages)) {
    pages.push(page);
    size += page.size;
    if (size <= maxSize) continue;
    const message = `The pages up to ${page.attributes['http.url']} take more than ${maxSize} bytes together. Raise maxSize.`;
    throw new FetchFailure('http_too_large', message, page.attributes, true);
  }
  return pages;
}
