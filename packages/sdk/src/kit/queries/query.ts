import {
  decodeValue,
  isObject,
  parseValue,
  plainText,
  quote,
  RecordError,
  stringify,
  type Value,
  type ValueObject,
} from '@millrace/records';
import type { Batch } from '@millrace/records/batch';
import type { ProcessorContext, Query } from '../../contract/context.ts';

/** The whole query that a record comes from. Attributes pass to the records that are made from it. */
export const QUERY_ATTRIBUTE = 'query.json';
/** The list of the queries in a record's batch, after Multiplex. */
export const BATCH_QUERIES_ATTRIBUTE = 'multiplex.queries';

export function queryOf(fields: ValueObject): Query {
  return { type: fields.get('type') as string, term: fields.get('term') as Value, fields };
}

export function queryProblem(fields: ValueObject): string | undefined {
  const [type, term] = [fields.get('type'), fields.get('term') ?? ''];
  if (typeof type !== 'string' || type === '') return 'A query needs a type, such as "http_url".';
  return term === '' ? 'A query needs a term, which is text or an object.' : undefined;
}

export function attributesOf({ type, term, fields }: Query): Record<string, string> {
  return { 'query.type': type, 'query.term': plainText(term), [QUERY_ATTRIBUTE]: stringify(fields) };
}

export function queryInText(json: string): Query {
  return queryOf(decodeValue(json) as ValueObject);
}

/** The query that a record remembers. */
export function ownQuery(batch: Batch, index: number): Query | undefined {
  const json = batch.attribute(index, QUERY_ATTRIBUTE);
  return json === undefined ? undefined : queryInText(json);
}

export function noQuery(): RecordError {
  return new RecordError('no_query', 'The record does not come from a query. Connect a Queries source before this.');
}

/** A term that is an object, or the JSON text of one. */
export function objectTerm({ type, term }: Query): ValueObject {
  let value = term;
  let reason = '';
  try {
    if (typeof term === 'string') value = parseValue(term);
  } catch (error) {
    reason = ` (${(error as Error).message})`;
  }
  if (isObject(value)) return value;
  const message = `The term of a ${type} query must be a JSON object, such as {"name": "value"}, but it is ${quote(term)}${reason}.`;
  throw new RecordError('term_not_object', message);
}

/** What `prepare` makes of the queries that hold for a record: those of its Multiplex batch, or else all of the flow's. */
export async function queriesInForce<Prepared>(
  context: ProcessorContext,
  prepare: (queries: Query[]) => Prepared,
): Promise<(batch: Batch, index: number) => Prepared> {
  const all = await context.queries();
  let last: { listed: string | undefined; prepared: Prepared } | undefined;
  return (batch, index) => {
    const listed = batch.attribute(index, BATCH_QUERIES_ATTRIBUTE);
    if (!last || last.listed !== listed) {
      const queries = listed === undefined ? all : (decodeValue(listed) as ValueObject[]).map(queryOf);
      last = { listed, prepared: prepare(queries) };
    }
    return last.prepared;
  };
}
