import { randomUUID } from 'node:crypto';
import { RecordError, stringify } from '@millrace/records';
import type { Batch } from '@millrace/records/batch';
import type { Attributes } from '@millrace/sdk/kit/http/received';
import { urlFor } from '@millrace/sdk/kit/http/request-url';
import { digest } from '@millrace/sdk/kit/values/value-key';
import type { FetchConfig } from '../fetch-settings.ts';
import { reportedError } from './envelope.ts';
import { FetchFailure } from './fetch-failure.ts';
import type { Fetched } from './fetcher.ts';
import { type Body, filled } from './request-body.ts';

type Batching = NonNullable<FetchConfig['batch']>;

export const IDEMPOTENCY_KEY = 'idempotency-key';

/** A record as an item of a request's body. */
function itemOf({ body }: FetchConfig, records: Batch, index: number): string {
  return body === undefined ? records.text(index) : stringify(filled(body, records, index));
}

/** Each group is one request: its records have one URL and the same headers. One that has no request is alone, and fails there. */
export function groupsOf(config: FetchConfig, records: Batch, indexes: number[]): number[][] {
  const { url, query = [], headers = [], batch } = config;
  if (!batch) return indexes.map((index) => [index]);
  const shared = [...query, ...headers.filter(([name]) => name.toLowerCase() !== IDEMPOTENCY_KEY)];
  const groups: number[][] = [];
  const open = new Map<string, { indexes: number[]; bytes: number }>();
  for (const index of indexes) {
    try {
      urlFor(url, records, index);
      const key = JSON.stringify([url, ...shared.map(([, value]) => value)].map((it) => it.text(records, index)));
      const bytes = Buffer.byteLength(itemOf(config, records, index)) + 1;
      let group = open.get(key);
      if (!group || group.indexes.length === batch.size || group.bytes + bytes > batch.maxSize) {
        group = { indexes: [], bytes: Buffer.byteLength(enclosed([], batch)) };
        open.set(key, group);
        groups.push(group.indexes);
      }
      group.indexes.push(index);
      group.bytes += bytes;
    } catch (error) {
      if (!(error instanceof RecordError)) throw error;
      groups.push([index]);
    }
  }
  return groups;
}

function enclosed(items: string[], { format, path }: Batching): string {
  if (format === 'jsonl') return items.map((item) => `${item}\n`).join('');
  return (path ?? []).reduceRight((inner, name) => `{${JSON.stringify(name)}:${inner}}`, `[${items.join()}]`);
}

export function batchBody(
  config: FetchConfig,
  batch: Batching,
  records: Batch,
  indexes: number[],
  type?: string,
): Body {
  const items = indexes.map((index) => itemOf(config, records, index));
  return {
    content: enclosed(items, batch),
    type: type ?? (batch.format === 'jsonl' ? 'application/x-ndjson' : 'application/json'),
  };
}

/** A request's key stands for all of its records, so that one with other records never passes for a repeat. */
export const batchKey = (keys: string[]): string => digest(JSON.stringify(keys));

/** What a request's records have in common, so that one leads to the others in provenance. */
function requestAttributes(size: number): Attributes {
  return { 'http.batch.id': randomUUID(), 'http.batch.size': `${size}` };
}

export function ofBatch(error: RecordError, size: number): RecordError {
  if (!(error instanceof FetchFailure)) return error;
  const attributes = { ...error.attributes, ...requestAttributes(size) };
  return new FetchFailure(error.code, error.message, attributes, error.mayAskAgain);
}

/** Each record's share of the response: its own item of a list, or else all of it. */
export function sharesOf(response: Fetched, size: number, { resultPath }: FetchConfig): Fetched[] {
  const { result, document, attributes } = response;
  const refuse = (code: string, reason: string): never => {
    throw new FetchFailure(code, `${attributes['http.url']} got a batch of ${size}, but ${reason}.`, attributes, false);
  };
  // With a result for each record, the flow can tell which of them the error is about.
  const hasOwnResults = resultPath && Array.isArray(result);
  const error = reportedError(document, result);
  if (error && !hasOwnResults) refuse('response_error', `${error}. It may have taken some of the records`);
  if (hasOwnResults && result.length !== size)
    refuse('batch_mismatch', `its list has ${result.length} results. It may have taken the records`);
  const shared = { ...response, attributes: { ...attributes, ...requestAttributes(size) } };
  return Array.from({ length: size }, (_, at) => ({
    ...shared,
    result: hasOwnResults ? result[at] : result,
    isShared: at > 0,
  }));
}
