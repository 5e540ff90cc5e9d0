import { isCredentialParameter } from '@millrace/flow';
import { decodeValue, formatPath, getIn, isObject, type Value } from '@millrace/records';
import { headersFor } from '@millrace/sdk/kit/http/redirect';
import { withParameter } from '@millrace/sdk/kit/http/request-url';
import type { FetchConfig } from '../fetch-settings.ts';
import { pagingField } from './next-page.ts';
import { type Request, requestFor, type Subject } from './request.ts';
import type { Content } from './response.ts';
import { signed } from './sign-in.ts';

const DEEPEST_LIST = 3;
const MOST_LISTS = 5;

/** What sets a page's request apart. Plain JSON, since a source resumes from it. */
export type Page = {
  number: number;
  url?: string;
  /** Parameters that were taken out of the URL for storing, since they repeat the request's secrets. */
  secrets?: string[];
  /** The cursor, page number or offset, as JSON text. */
  value?: string;
  /** Nothing has said that it exists, so "no such page" is a good answer. */
  isGuess?: boolean;
  /** What the pages before it were like: their format, the names of their top-level fields, and the last one's status. */
  before?: { format: string; fields: string[]; status: string };
};

export function firstPage({ paging }: FetchConfig): Page {
  return { number: 1, ...(typeof paging === 'object' && 'first' in paging && { value: `${paging.first}` }) };
}

/** `home` is the URL that the flow gives, which alone is owed the credentials. */
export function pageRequest(
  config: FetchConfig,
  subject: Subject | undefined,
  { url, value }: Page,
): Request & { home: URL } {
  const { paging } = config;
  const pager =
    value === undefined || typeof paging !== 'object' || 'nextUrl' in paging
      ? undefined
      : {
          name: 'parameter' in paging ? paging.parameter : 'page' in paging ? paging.page : paging.offset,
          value: decodeValue(value),
          inBody: paging.inBody,
        };
  const request = requestFor(config, subject, pager);
  const next = url === undefined ? request.url : new URL(url);
  if (next.origin === request.url.origin)
    Object.assign(next, { username: request.url.username, password: request.url.password });
  return { ...request, url: next, headers: headersFor(next, request.url, request.headers), home: request.url };
}

const ownParameters = (config: FetchConfig): URLSearchParams =>
  signed(requestFor(config, undefined), config.auth).url.searchParams;

/** A source's page as it may be stored. A next URL often repeats the API key. */
export function withoutSecrets(page: Page, config: FetchConfig, conceal: (text: string) => string): Page {
  if (page.url === undefined) return page;
  const [url, own] = [new URL(page.url), ownParameters(config)];
  const secrets = [...url.searchParams]
    .filter(([name, value]) => own.get(name) === value && (isCredentialParameter(name) || conceal(value) !== value))
    .map(([name]) => name);
  if (secrets.length === 0) return page;
  return { ...page, secrets, url: secrets.reduce((it, name) => withParameter(it, name, ''), url).href };
}

export function withSecrets({ secrets, ...page }: Page, config: FetchConfig): Page {
  if (!secrets || page.url === undefined) return page;
  const own = ownParameters(config);
  const url = secrets.reduce((it, name) => withParameter(it, name, own.get(name) ?? ''), new URL(page.url));
  return { ...page, url: url.href };
}

/** A first page with no such field at all is more often a misspelt path than the only page. */
export function absentPagingField({ document }: Content, { paging }: FetchConfig): string | undefined {
  const path = pagingField(paging);
  return path && getIn(document, path) === undefined ? formatPath(path) : undefined;
}

/** The fields of a page that look like its list of records, if no records path names one. */
export function unnamedLists({ document }: Content, { paging, recordsPath }: FetchConfig): string[] {
  if (!paging || recordsPath) return [];
  const listsIn = (value: Value | undefined, path: string[]): string[] => {
    if (Array.isArray(value)) return path.length > 0 && isObject(value[0]) ? [formatPath(path)] : [];
    if (!isObject(value) || path.length === DEEPEST_LIST) return [];
    return [...value].flatMap(([name, inner]) => listsIn(inner, [...path, name]));
  };
  return listsIn(document, []).slice(0, MOST_LISTS);
}
