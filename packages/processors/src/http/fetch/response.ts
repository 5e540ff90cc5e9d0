import { isUtf8 } from 'node:buffer';
import {
  type FieldPath,
  formatPath,
  getIn,
  isObject,
  listOf,
  parseValue,
  quote,
  RecordError,
  type Value,
} from '@millrace/records';
import { type FormatName, formatOfFile, type ReadOptions } from '@millrace/records/formats';
import { gather } from '@millrace/sdk/kit/http/body';
import { declaredCharset, decodeText, mediaType } from '@millrace/sdk/kit/http/charset';
import type { HttpResponse } from '@millrace/sdk/kit/http/index';
import type { FetchConfig } from '../fetch-settings.ts';
import { asChunks, binaryValue, formatOfType, inUtf8, piecesOf } from '../message.ts';
import { reportedError } from './envelope.ts';
import { pagingField } from './next-page.ts';

type Head = Pick<HttpResponse, 'url' | 'headers'>;
export type ResponseFormat = FormatName | 'text' | 'binary';

/** A response that was read whole. */
export interface Content {
  /** All of it, as one value. Undefined if it is empty. */
  document: Value | undefined;
  /** What the records path leads to, or else the document. */
  result: Value | undefined;
  records: Value[];
  /** Undefined if it is empty. */
  format?: ResponseFormat;
  /** The records are a list's, or are at the records path. */
  hasList?: boolean | undefined;
  /** What it says has gone wrong, in spite of its status. */
  error?: string | undefined;
}

const LOOKS_LIKE_JSON = /^(\xef\xbb\xbf)?\s*(\{\s*["}]|\[\s*[{\]])/;

/** The format that the settings, the Content-Type or the URL's extension names. */
export function namedFormat({ url, headers }: Head, config: FetchConfig): ResponseFormat | undefined {
  const { format, recordsPath, paging } = config;
  const needsJson = recordsPath || pagingField(paging);
  const type = mediaType(headers['content-type']);
  return (
    format ?? formatOfType(type) ?? (needsJson ? 'json' : type === 'text/html' ? undefined : formatOfFile(url.pathname))
  );
}

export function readOptions({ url, headers }: Head, config: FetchConfig): ReadOptions {
  const { encoding = declaredCharset(headers['content-type']), recordsPath, recordPer, fetchContexts } = config;
  // The rest of the URL may hold a secret, which relative IRIs would carry into the records.
  const baseIri = url.origin + url.pathname;
  return { encoding, recordsPath, recordPer, fetchContexts, baseIri, origin: url.href };
}

/** Many APIs label their JSON as plain text, or not at all. */
function guessedFormat({ headers, body }: HttpResponse): ResponseFormat {
  if (LOOKS_LIKE_JSON.test(body.toString('latin1', 0, 100))) return 'json';
  const type = mediaType(headers['content-type']);
  return /^text\/|xml$|javascript$/.test(type) || (type === '' && isUtf8(body)) ? 'text' : 'binary';
}

function invalid(reason: string): RecordError {
  return new RecordError('invalid_response', reason);
}

async function documentOf(response: HttpResponse, format: ResponseFormat, config: FetchConfig): Promise<Value> {
  const { body, headers } = response;
  const options = readOptions(response, config);
  if (format === 'binary') return binaryValue(body);
  if (format === 'text') return decodeText(body, headers['content-type'], options.encoding);
  if (format === 'json') {
    const bytes = await gather(inUtf8(asChunks(body), options.encoding));
    if (!isUtf8(bytes)) throw invalid("it is not valid UTF-8. Set encoding to the server's own");
    try {
      return parseValue(bytes.toString().replace(/^\ufeff/, ''));
    } catch (error) {
      throw invalid(`it is not JSON (${(error as Error).message})`);
    }
  }
  const records: Value[] = [];
  for await (const piece of piecesOf(asChunks(body), format, options)) {
    const [bad] = piece.unreadable;
    if (bad) throw invalid(`line ${bad.line} cannot be read: ${bad.reason}`);
    for (const record of piece.records.records()) records.push(record);
  }
  return records;
}

function missingPath(document: Value, path: FieldPath): RecordError {
  const has = isObject(document)
    ? `Its fields are ${listOf([...document.keys()].slice(0, 12), 'and')}`
    : `It is ${quote(document)}`;
  return new RecordError('records_path_missing', `it has nothing at the records path ${formatPath(path)}. ${has}`);
}

/** Throws a RecordError or a FormatError whose message continues a sentence about the response. */
export async function contentOf(response: HttpResponse, config: FetchConfig, isLaterPage: boolean): Promise<Content> {
  if (response.body.length === 0) return { document: undefined, result: undefined, records: [] };
  const { recordsPath, paging } = config;
  const format = namedFormat(response, config) ?? guessedFormat(response);
  const document = await documentOf(response, format, config);
  // The other formats have followed the path themselves.
  const path = format === 'json' ? recordsPath : undefined;
  const result = path ? getIn(document, path) : document;
  const items = Array.isArray(result) ? result : result === null || result === undefined ? [] : [result];
  // With no path and no paging, the response is the record, and its fields are data.
  const error = path || paging ? reportedError(document, result) : undefined;
  if (error && items.length === 0) throw new RecordError('response_error', error);
  // A later page may leave an empty list out. Paging sees to it that nothing else passes for that.
  if (path && result === undefined && !(isLaterPage && isObject(document))) throw missingPath(document, path);
  const name = recordsPath?.at(-1) ?? 'body';
  const records = items.map((item) => (isObject(item) ? item : new Map([[name, item]])));
  return { document, result, records, format, error, hasList: Array.isArray(result) || (path && items.length > 0) };
}
