import { getBOMEncoding } from '@exodus/bytes/encoding.js';
import { isCredentialParameter, isSecretName } from '@millrace/flow';
import { toValue, type Value } from '@millrace/records';
import {
  type DecodedPiece,
  type FormatName,
  isRaw,
  loadFormat,
  type ReadOptions,
  START,
  StreamSource,
  toUtf8,
} from '@millrace/records/formats';
import type { Attributes } from '@millrace/sdk/kit/http/received';
import { withoutCredentials } from '@millrace/sdk/kit/http/request-url';

// What reading a response and reading a webhook's request have in common.

const FORMATS_BY_TYPE: [RegExp, FormatName][] = [
  [/[/+-](ndjson|jsonl|jsonlines|json-lines)$/, 'jsonl'],
  [/[/+]json$/, 'json'],
  [/\/(x-)?csv$/, 'csv'],
  [/\/(xml|(rss|atom)\+xml)$/, 'xml'],
  [/spreadsheetml\.sheet$/, 'xlsx'],
  [/parquet$/, 'parquet'],
  [/avro$/, 'avro'],
  [/\/tab-separated-values$/, 'tsv'],
  [/\/(x-)?turtle$/, 'turtle'],
  [/\/(x-)?trig$/, 'trig'],
  [/\/n-quads$/, 'nquads'],
  [/\/n-triples$/, 'ntriples'],
];

/** They are about the connection, and say nothing of the records. */
const TRANSPORT = /^(connection|keep-alive|transfer-encoding|content-encoding|accept-encoding)$/;
const LONGEST_BOM = 3;
const HAS_URLS = /^(link|(content-)?location|referer|x-(original|forwarded)-ur[il])$/;
const CREDENTIAL = /cookie|authenticat|session|signature|jwt/;

export function formatOfType(mediaType: string): FormatName | undefined {
  return FORMATS_BY_TYPE.find(([pattern]) => pattern.test(mediaType))?.[1];
}

export function headerAttributes(
  headers: Record<string, string | string[] | undefined>,
  conceal: (text: string) => string,
): Attributes {
  const attributes: Attributes = {};
  for (const [name, value] of Object.entries(headers)) {
    if (TRANSPORT.test(name) || CREDENTIAL.test(name) || isSecretName(name)) continue;
    const text = conceal(String(value));
    attributes[`http.header.${name}`] = HAS_URLS.test(name)
      ? text.replace(/[^<>\s]+/g, (url) => withoutCredentials(url, isCredentialParameter))
      : text;
  }
  return attributes;
}

/** A body of records in UTF-8. As on the web, a byte order mark goes before the label. */
export async function* inUtf8(chunks: AsyncIterable<Uint8Array>, label = 'utf-8'): AsyncIterable<Uint8Array> {
  const rest = (async function* () {
    yield* chunks;
  })();
  let start = Buffer.of();
  for (let next = await rest.next(); !next.done; next = await rest.next()) {
    start = Buffer.concat([start, next.value]);
    if (start.length >= LONGEST_BOM) break;
  }
  const whole = (async function* () {
    try {
      yield start;
      yield* rest;
    } finally {
      await rest.return();
    }
  })();
  const encoding = getBOMEncoding(start) ?? label;
  yield* /^utf-?8$/i.test(encoding) ? whole : toUtf8(whole, encoding);
}

export function binaryValue(bytes: Buffer): Value {
  return toValue({ $binary: { base64: bytes.toString('base64'), subType: '00' } });
}

export async function* asChunks(bytes: Uint8Array): AsyncIterable<Uint8Array> {
  yield bytes;
}

/** A body's records, as they arrive, read as a file of this format would be. */
export async function* piecesOf(
  body: AsyncIterable<Uint8Array>,
  name: FormatName,
  options: ReadOptions,
): AsyncIterable<DecodedPiece> {
  const format = await loadFormat(name);
  const source = new StreamSource(isRaw(name) ? body : inUtf8(body, options.encoding));
  for await (const piece of format.read(source, START, options)) yield format.decode(piece, options);
}
