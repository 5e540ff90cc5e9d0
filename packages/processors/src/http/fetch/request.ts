import { plainText, RecordError, setIn, type Value } from '@millrace/records';
import { Batch } from '@millrace/records/batch';
import { RDF_MEDIA_TYPES, type RdfFormatName } from '@millrace/records/formats';
import { urlFor, withParameter } from '@millrace/sdk/kit/http/request-url';
import type { FetchConfig } from '../fetch-settings.ts';
import { batchBody, batchKey, IDEMPOTENCY_KEY } from './batches.ts';
import { type Body, encodeBody, encodeValue, filled } from './request-body.ts';

export interface Request {
  url: URL;
  method: string;
  headers: Record<string, string>;
  body?: string | Uint8Array;
}

/** The records that a request is made for: one, unless they are sent in batches. */
export type Subject = [records: Batch, indexes: number[]];

const NO_RECORD = Batch.of([{}]);
const SENDS_RECORD = new Set(['POST', 'PUT', 'PATCH']);

export function headerValue(name: string, text: string): string {
  if (/^[\t\x20-\x7e\x80-\uffff]*$/.test(text)) return Buffer.from(text.trim()).toString('latin1');
  throw new RecordError('invalid_header', `The header ${name} would have a line break or control character in it.`);
}

/** The request for a record, or with none for a source, before any sign-in. `pager` is a parameter that paging sets. */
export function requestFor(
  config: FetchConfig,
  subject: Subject | undefined,
  pager?: { name: string; value: Value; inBody?: boolean | undefined },
): Request {
  const { method, query = [], body: shape } = config;
  const [records, indexes] = subject ?? [NO_RECORD, [0]];
  const index = indexes[0] as number;
  const parameters = [
    ...(config.since === undefined
      ? []
      : [{ name: `${config.sinceParameter}`, value: config.since, inBody: config.sinceInBody }]),
    ...(pager ? [pager] : []),
  ];
  const inBody = parameters.filter((it) => it.inBody);
  let url = urlFor(config.url, records, index);
  for (const [name, value] of query) url = withParameter(url, name, value.text(records, index));
  for (const it of parameters) if (!it.inBody) url = withParameter(url, it.name, plainText(it.value));
  const headers: Request['headers'] = Object.fromEntries(
    (config.headers ?? []).map(([name, value]) => [name.toLowerCase(), headerValue(name, value.text(records, index))]),
  );
  // Servers of linked data choose their format by this header.
  const accept = RDF_MEDIA_TYPES[config.format as RdfFormatName];
  if (accept) headers.accept ??= accept;
  const given = headers['content-type'];
  let body: Body | undefined;
  if (config.batch && subject) {
    body = batchBody(config, config.batch, records, indexes, given);
    const key = config.headers?.find(([name]) => name.toLowerCase() === IDEMPOTENCY_KEY)?.[1];
    if (key) headers[IDEMPOTENCY_KEY] = batchKey(indexes.map((at) => key.text(records, at)));
  } else if (shape === undefined)
    body = subject && SENDS_RECORD.has(method) ? encodeValue(records.record(index), given) : undefined;
  else if (inBody.length > 0) {
    const whole = inBody.reduce(
      (it, { name, value }) => setIn(it, name.split('.'), value),
      filled(shape, records, index),
    );
    body = encodeValue(whole, given);
  } else body = encodeBody(shape, given, records, index);
  if (body) headers['content-type'] = body.type;
  return { url, method, headers, body: body?.content };
}
