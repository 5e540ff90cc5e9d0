import {
  type FieldPath,
  formatPath,
  getIn,
  isObject,
  plainText,
  quote,
  RecordError,
  stringify,
  type Value,
} from '@millrace/records';
import type { HttpResponse } from '@millrace/sdk/kit/http/index';
import type { FetchConfig, Paging } from '../fetch-settings.ts';
import { type Field, fieldsAround, isFilled, nameOf, statusIn } from './envelope.ts';
import { nextLink } from './link-header.ts';
import type { Page } from './paging.ts';
import type { Content } from './response.ts';

/** The usual names of what says whether pages follow. They count if the settings name no field. */
const HAS_MORE = /^has_?(more|next(_?page)?)$/i;
const TOTAL_PAGES = /^total_?pages$/i;
const NEXT = /^(@odata\.)?next_?(cursor|page|url|link|(page_?)?token)?$/i;
const MOST_FIELDS = 50;

/** A page's own word on whether more follow, and the field that has it. */
interface Claim {
  hasMore: boolean;
  by: string;
  /** The settings name the field. */
  isNamed: boolean;
}

type Step = Pick<Page, 'url' | 'value' | 'isGuess'>;

function incomplete(reason: string): RecordError {
  return new RecordError('paging_incomplete', `it is not known to be the last page: ${reason}`);
}

/** Finds the page after one that has been read. Throws a RecordError if there is none, yet this may not be the last. */
class Turn {
  private readonly fields: Field[];

  constructor(
    private readonly page: Page,
    private readonly response: HttpResponse,
    private readonly content: Content,
    private readonly paging: Paging,
    private readonly recordsPath: FieldPath | undefined,
  ) {
    this.fields = fieldsAround(content.document, content.result);
  }

  next(): Page | undefined {
    const claim = this.claim();
    const step = claim?.isNamed && !claim.hasMore ? undefined : this.step(claim);
    if (!step) return void this.checkEnd(claim);
    const { document, format } = this.content;
    const names = [...(this.page.before?.fields ?? []), ...(isObject(document) ? document.keys() : [])];
    const before = format
      ? { format, fields: [...new Set(names)].slice(0, MOST_FIELDS), status: statusIn(document) }
      : this.page.before;
    return { number: this.page.number + 1, ...step, ...(before && { before }) };
  }

  private step(claim: Claim | undefined): Step | undefined {
    const { page, paging, response } = this;
    const { document, records } = this.content;
    if (paging === 'linkHeader') return this.toUrl(nextLink(response.headers.link ?? '', response.url));
    if ('nextUrl' in paging) return this.toUrl(given(getIn(document, paging.nextUrl)));
    if ('cursor' in paging) {
      const cursor = given(getIn(document, paging.cursor));
      if (cursor === undefined) return undefined;
      const isRepeated = page.value !== undefined && stringify(cursor) === page.value;
      const isEnd = isRepeated && (records.length === 0 || claim?.hasMore === false || paging.endsOnRepeat);
      return isEnd ? undefined : { value: stringify(cursor) };
    }
    // From here on the server names no page, so only a claim says that there is one.
    const isGuess = claim ? {} : { isGuess: true };
    if (claim?.hasMore === false || (records.length === 0 && !(claim && 'page' in paging))) return undefined;
    if ('first' in paging)
      return { value: `${Number(page.value) + ('page' in paging ? 1 : records.length)}`, ...isGuess };
    const id = given(getIn(records.at(-1), paging.lastRecord));
    if (id === undefined) throw incomplete(`its last record has nothing at ${formatPath(paging.lastRecord)}`);
    return { value: stringify(id), ...isGuess };
  }

  private toUrl(link: Value | undefined): Step | undefined {
    if (link === undefined) return undefined;
    const url = typeof link === 'string' && URL.parse(link, this.response.url.href);
    if (!url) throw new RecordError('invalid_next_url', `it gives ${quote(link)} as the next page's URL`);
    url.hash = url.username = url.password = '';
    return url.href === this.page.url && this.content.records.length === 0 ? undefined : { url: url.href };
  }

  private claim(): Claim | undefined {
    const { page, paging, content } = this;
    const settings = paging === 'linkHeader' ? undefined : paging;
    const isLeft = (total: Value): boolean | undefined => {
      const count = /^\d+$/.test(plainText(total)) ? Number(plainText(total)) : undefined;
      if (count === undefined || !settings || !('first' in settings)) return undefined;
      // Pages may be counted from 0, and offsets from 1.
      if ('page' in settings) return Math.max(page.number, Number(page.value)) < count;
      return Number(page.value) + content.records.length - Number(settings.first === 1) < count;
    };
    const isTrue = (flag: Value): boolean | undefined => ({ true: true, false: false })[plainText(flag)];
    const claimOf = ([path, value]: Field, read: typeof isTrue, isNamed: boolean): Claim | undefined => {
      const hasMore = read(value);
      return hasMore === undefined ? undefined : { hasMore, by: `${formatPath(path)} is ${quote(value)}`, isNamed };
    };

    const total = settings && ('page' in settings ? settings.totalPages : 'offset' in settings && settings.total);
    const path = settings?.hasMore ?? total;
    if (path) {
      const claim = claimOf([path, getIn(content.document, path) ?? null], settings?.hasMore ? isTrue : isLeft, true);
      if (claim || content.records.length === 0) return claim;
      throw incomplete(`${formatPath(path)} is not ${settings?.hasMore ? 'true or false' : 'a count'}`);
    }
    const isNumbered = settings && 'page' in settings;
    const claims = this.fields.flatMap((field) => {
      const read = HAS_MORE.test(nameOf(field)) ? isTrue : isNumbered && TOTAL_PAGES.test(nameOf(field)) && isLeft;
      return (read && claimOf(field, read, false)) || [];
    });
    return claims.every(({ hasMore }) => hasMore === claims[0]?.hasMore) ? claims[0] : undefined;
  }

  private checkEnd(claim: Claim | undefined): void {
    const { page, response, recordsPath } = this;
    const { document, format, error, hasList } = this.content;
    if (error) throw incomplete(error);
    if (claim?.hasMore) throw incomplete(`${claim.by}, but it does not lead to a next one. Check the paging settings`);
    if (claim) return;
    if (document === undefined) {
      if (page.number > 1 && !page.isGuess && response.status !== 204) throw incomplete('its body is empty');
      return;
    }
    if (page.number === 1) this.checkOnlyPage();
    const { before } = page;
    if (!before) return;
    if (format !== before.format) throw incomplete(`it is ${format}, and the pages before it were ${before.format}`);
    if (hasList || !isObject(document)) return;
    // Some APIs leave an empty list out. Others answer 200 with a message in place of the page.
    const status = statusIn(document);
    if (recordsPath && status && status !== before.status) throw incomplete(`it has no list of records, but ${status}`);
    const others = [...document].filter(([name, value]) => !before.fields.includes(name) && isFilled(value));
    const [other] = others;
    if (other && (recordsPath || others.length === document.size))
      throw incomplete(`it has no list of records, but ${other[0]} is ${quote(other[1])}`);
  }

  /** A misspelt path must not make the first page the only one. */
  private checkOnlyPage(): void {
    const path = pagingField(this.paging);
    if (!path || getIn(this.content.document, path) !== undefined) return;
    const isLikely = (field: Field): boolean => NEXT.test(nameOf(field)) || nameOf(field) === path.at(-1);
    const meant = this.fields.find((field) => isLikely(field) && isFilled(field[1]));
    if (meant) throw incomplete(`it has no field ${formatPath(path)}, but ${formatPath(meant[0])}. Check that path`);
  }
}

function given(value: Value | undefined): Value | undefined {
  return value === null || value === '' || value === false ? undefined : value;
}

/** The response's field that leads to the next page. */
export function pagingField(paging: Paging | undefined): FieldPath | undefined {
  if (typeof paging !== 'object') return undefined;
  return 'nextUrl' in paging ? paging.nextUrl : 'cursor' in paging ? paging.cursor : undefined;
}

/** The page after this one, unless it is known to be the last. */
export function nextPage(
  page: Page,
  response: HttpResponse,
  content: Content,
  { paging, recordsPath }: FetchConfig,
): Page | undefined {
  return paging && new Turn(page, response, content, paging, recordsPath).next();
}
