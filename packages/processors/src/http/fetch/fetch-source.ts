import { createHash } from 'node:crypto';
import { isSecretName } from '@millrace/flow';
import { RecordError, setIn, stringify, type Value } from '@millrace/records';
import { type DecodedPiece, PIECE_BYTES, unreadableBatch } from '@millrace/records/formats';
import { Template } from '@millrace/records/languages';
import { type Chunk, Fault, type SourceContext } from '@millrace/sdk';
import { gather, limited } from '@millrace/sdk/kit/http/body';
import type { Attributes, Received } from '@millrace/sdk/kit/http/received';
import { withoutCredentials } from '@millrace/sdk/kit/http/request-url';
import type { FetchConfig } from '../fetch-settings.ts';
import { piecesOf } from '../message.ts';
import { allPages, resultOf } from './all-pages.ts';
import { FetchFailure } from './fetch-failure.ts';
import { cookiesFor, Fetcher } from './fetcher.ts';
import { OnlyNew, type Progress } from './only-new.ts';
import { firstPage, type Page, pageRequest, withoutSecrets, withSecrets } from './paging.ts';
import { namedFormat, readOptions } from './response.ts';

const CHUNK_RECORDS = 4096;
const CHECKED_BYTES = 2 ** 20;
const START_OVER = 'Start the run over, with --fresh on the command line.';

type Position = {
  /** The page to ask for, or null once all is read. */
  page: Page | null;
  /** How many of its records and unreadable lines are committed, and a hash of those records. */
  done?: { records: number; unreadable: number; digest: string };
  /** A digest of the settings that it was read under. */
  request?: string;
  hasFailed?: boolean;
  onlyNew?: Progress;
};

/** Some records of one response. */
interface Slice {
  lines: string[];
  unreadable?: Received['unreadable'];
  /** On a response's last slice: the page after it, or null. */
  next?: Page | null;
}

function* slicesOf(records: Value[], next: Page | undefined): Iterable<Slice> {
  let [lines, size] = [[] as string[], 0];
  for (const record of records) {
    if (lines.length === CHUNK_RECORDS || size > PIECE_BYTES) {
      yield { lines };
      [lines, size] = [[], 0];
    }
    size += lines[lines.push(stringify(record)) - 1]?.length ?? 0;
  }
  yield { lines, next: next ?? null };
}

/** One response's chunks. What `from` says is committed is left out, once it has proved to be the same. */
async function* chunksOf(
  slices: Iterable<Slice> | AsyncIterable<Slice>,
  from: Position,
  attributes: Attributes,
): AsyncIterable<Chunk> {
  const { done: before = { records: 0, unreadable: 0, digest: '' } } = from;
  const hash = createHash('sha256');
  const seen = { records: 0, unreadable: 0 };
  const textOf = (lines: string[]): string => lines.map((line) => `${line}\n`).join('');
  for await (const slice of slices) {
    const old = slice.lines.splice(0, Math.max(0, before.records - seen.records));
    hash.update(textOf(old));
    seen.records += old.length;
    const isBehind = seen.records < before.records;
    if (isBehind ? slice.next !== undefined : old.length > 0 && hash.copy().digest('hex') !== before.digest) {
      const message = `${attributes['http.url']} has changed since its first ${before.records} records were read. ${START_OVER}`;
      throw new Fault('input_changed', message);
    }
    const unreadable = slice.unreadable?.filter(() => ++seen.unreadable > before.unreadable);
    if (isBehind) continue;
    const bytes = Buffer.from(textOf(slice.lines));
    seen.records += slice.lines.length;
    const done = { ...seen, digest: hash.update(bytes).copy().digest('hex') };
    const isLast = slice.next !== undefined;
    const position: Position = isLast ? { page: slice.next ?? null } : { page: from.page, done };
    const detail: Received = { messages: [[slice.lines.length, attributes]], unreadable };
    yield { bytes, detail, position, counts: { pages: Number(isLast) } };
  }
}

async function* streamed(
  pieces: AsyncIterable<DecodedPiece>,
  attributes: Attributes,
  checkEnd: () => Promise<void>,
): AsyncIterable<Slice> {
  for await (const piece of pieces) {
    const bad = unreadableBatch(piece.unreadable, `${attributes['http.url']}`);
    const unreadable = bad
      .texts()
      .map((text, at): [string, Attributes] => [text, { ...attributes, ...bad.attributesOf(at) }]);
    yield { lines: piece.records.texts(), unreadable };
  }
  await checkEnd();
  yield { lines: [], next: null };
}

/** What else is wrong with a streamed response, its reader has dealt with. */
function ifReported(error: RecordError): void {
  if (error.code === 'response_error') throw error;
}

/** A single response, which is streamed if it is a file of records. */
async function* readWhole(fetcher: Fetcher, from: Position, config: FetchConfig): AsyncIterable<Chunk> {
  const page = firstPage(config);
  const call = pageRequest(config, undefined, page);
  const response = await fetcher.send(call, (request) =>
    fetcher.client.stream({ ...request, maxBytes: Number.POSITIVE_INFINITY }),
  );
  const attributes = fetcher.attributesOf(response);
  const format = namedFormat(response, config);
  try {
    if (format && format !== 'text' && format !== 'binary') {
      // A small response is read a second time, whole, for the errors that it may report beside its list.
      let kept: Buffer[] | undefined = format === 'json' && config.recordsPath ? [] : undefined;
      async function* keeping(): AsyncIterable<Buffer> {
        let size = 0;
        for await (const chunk of response.body) {
          size += chunk.length;
          if (size > CHECKED_BYTES) kept = undefined;
          kept?.push(chunk);
          yield chunk;
        }
      }
      const checkEnd = async (): Promise<void> => {
        if (kept) await fetcher.read(call, { ...response, body: Buffer.concat(kept) }, page).catch(ifReported);
      };
      const pieces = piecesOf(keeping(), format, readOptions(response, config));
      return yield* chunksOf(streamed(pieces, attributes, checkEnd), from, attributes);
    }
    const body = await gather(limited(response.body, config.maxSize));
    const { records } = await fetcher.read(call, { ...response, body }, page);
    yield* chunksOf(slicesOf(records, undefined), from, attributes);
  } catch (error) {
    // After a body that is cut off the engine tries again, and what was committed is skipped then.
    throw error instanceof FetchFailure ? error : fetcher.explain(call, error, attributes);
  }
}

async function* readPages(fetcher: Fetcher, from: Position, config: FetchConfig): AsyncIterable<Chunk> {
  const { resultPath, paging } = config;
  if (resultPath) {
    const pages = await allPages(fetcher, undefined, config);
    const record = setIn(undefined, resultPath, resultOf(pages, config) ?? null);
    return yield* chunksOf(slicesOf([record], undefined), from, pages.at(-1)?.attributes ?? {});
  }
  if (!paging) return yield* readWhole(fetcher, from, config);
  for await (const { page, records, next, attributes } of fetcher.pages(undefined, from.page ?? undefined)) {
    yield* chunksOf(slicesOf(records, next), page.number === from.page?.number ? from : { page }, attributes);
  }
}

function digestOf(settings: unknown[]): string {
  const spelled = (_name: string, value: unknown): unknown =>
    value instanceof Template ? value.source : value instanceof Map ? [...value] : value;
  return createHash('sha256').update(JSON.stringify(settings, spelled)).digest('hex').slice(0, 16);
}

/** The settings that decide which records come. Credentials may be replaced in the middle of a run. */
function requestSettings({ method, url, query = [], body, recordsPath }: FetchConfig): unknown[] {
  return [method, withoutCredentials(url.source), query.filter(([name]) => !isSecretName(name)), body, recordsPath];
}

/** All chunks from a position on. A failure after which asking again could do harm is the last. */
async function* readFrom(from: Position, config: FetchConfig, context: SourceContext): AsyncIterable<Chunk> {
  // One at a time, so that the delay counts from the end of a response.
  const fetcher = new Fetcher({ ...config, concurrency: 1 }, context, await cookiesFor(config));
  try {
    for await (const chunk of readPages(
      fetcher,
      { ...from, page: from.page && withSecrets(from.page, config) },
      config,
    )) {
      const { page, ...rest } = chunk.position as Position;
      yield { ...chunk, position: { ...rest, page: page && withoutSecrets(page, config, fetcher.conceal) } };
    }
  } catch (error) {
    if (!(error instanceof RecordError)) throw error;
    if (!(error instanceof FetchFailure)) throw new Fault(error.code, error.message);
    if (error.mayAskAgain) throw await fetcher.patience.faultOf(error);
    // A fault would have the engine ask again.
    const attributes = { ...error.attributes, 'error.code': error.code, 'error.message': error.message };
    const detail: Received = {
      messages: [],
      unreadable: [[stringify({ url: error.attributes['http.url'] }), attributes]],
    };
    yield { bytes: Buffer.of(), detail, position: { page: null, hasFailed: true } satisfies Position };
  } finally {
    await fetcher.close();
  }
}

/** The cursor that a run begins with, or that an interrupted one goes on with. */
function progressOf(resumed: Progress | undefined, source: string, context: SourceContext): Progress {
  if (resumed) return { ...resumed, check: resumed.check === undefined || resumed.check === 'due' ? 'due' : 'broken' };
  const finished = (context.previousPosition as Position | undefined)?.onlyNew;
  if (finished?.source === source) return { ...finished, check: undefined };
  if (finished) context.inform('Its request is not that of the last run, so it reads from the beginning.');
  return { source, since: null, high: null };
}

async function* readOnlyNew(
  from: Position,
  source: string,
  config: FetchConfig,
  context: SourceContext,
): AsyncIterable<Chunk> {
  const { paging, maxPages = Number.POSITIVE_INFINITY } = config;
  const isPagedByKey = typeof paging === 'object' && 'parameter' in paging;
  const finished = (context.previousPosition as Position | undefined)?.onlyNew;
  let progress = progressOf(from.onlyNew, source, context);
  // A page is read again from its start: what it has already given is known, even if it has changed.
  for (let { page } = from; page; ) {
    const onlyNew = await OnlyNew.load(config, context, progress, finished);
    let isWhole = true;
    for await (const chunk of readFrom({ page }, onlyNew.request, context)) {
      const { page: next, hasFailed } = chunk.position as Position;
      const given = hasFailed ? chunk : onlyNew.filter(chunk, page.number > 1 && !isPagedByKey);
      isWhole = !hasFailed && (next?.number ?? 0) <= maxPages;
      page = next ?? page;
      yield { ...given, position: { page: hasFailed ? null : page, onlyNew: onlyNew.position } satisfies Position };
    }
    page = isWhole && onlyNew.finishPages() ? firstPage(config) : null;
    progress = onlyNew.position;
    yield { bytes: Buffer.of(), detail: { messages: [] } satisfies Received, position: { page, onlyNew: progress } };
  }
}

export async function* readSource(config: FetchConfig, context: SourceContext): AsyncIterable<Chunk> {
  const { onlyNewBy, sinceParameter, key, paging } = config;
  const cursorSettings = onlyNewBy ? [onlyNewBy, sinceParameter, key] : [];
  const request = digestOf([...requestSettings(config), paging, ...cursorSettings]);
  const from = (context.position as Position | undefined) ?? { page: firstPage(config), request };
  if (from.page === null) return;
  if (from.request !== request) {
    throw new Fault('input_changed', `Its request has been edited since the interrupted run began. ${START_OVER}`);
  }
  const chunks = onlyNewBy
    ? readOnlyNew(from, digestOf([...requestSettings(config), ...cursorSettings]), config, context)
    : readFrom(from, config, context);
  for await (const chunk of chunks) yield { ...chunk, position: { ...(chunk.position as Position), request } };
}
