import { isJsonObject } from '@millrace/flow';
import type { JsonObject } from '@millrace/records';
import { type AddedStep, type Conversion, type Converter, ITS_INPUT, type Step, Unconvertible } from '../conversion.ts';
import type { Part } from '../part.ts';
import { fieldBehind } from './attributes.ts';
import { noteKeyStore } from './http.ts';

const MODES = new Map(Object.entries({ index: 'replace', create: 'insert', upsert: 'deep', update: 'deep' }));
/** What a search gives that names no size, unless it pages. */
const DEFAULT_HITS = 10;
const AS_HIT = 'const { _id, ..._source } = record;\nreturn { _id, _source };';

/** Older processors have the server's address themselves, and newer ones in a client service. */
function server(part: Part): Step['config'] {
  const client = part.service('Client Service');
  const holder = client ?? part;
  const hosts = holder.fixed('HTTP Hosts', 'Elasticsearch URL');
  const [first = '', ...others] = (hosts ?? part.around.references.missing('elastic_url'))
    .split(',')
    .map((host) => host.trim());
  if (others.length > 0) part.differs('It uses the first of its hosts.');
  const user = holder.fixed('Username');
  const hasKey = holder.text('API Key ID') !== undefined;
  if (hasKey) part.differs('Its API key is the encoded one, which has the id in it.');
  const config = {
    url: first + (holder.fixed('Path Prefix')?.replace(/^\/?/, '/') ?? ''),
    index: part.required('Index'),
    user,
    password: user && holder.secret('Password'),
    apiKey: hasKey ? holder.secret('API Key') : undefined,
  };
  noteKeyStore(holder);
  holder.expect(undefined, 'Proxy Configuration Service');
  holder.skip('Authorization Scheme', 'Connect timeout', 'Read Timeout');
  holder.skip('el-cs-socket-timeout', 'Charset', 'Node Selector', 'Sniffer Interval', 'Sniffer Request Timeout');
  holder.skip('Sniffer Failure Delay', 'Send Meta Header', 'Connection Timeout', 'Response Timeout');
  part.skip('Type', 'Max JSON Field String Length', 'Character Set');
  return config;
}

function put(part: Part): Conversion {
  const operation = part.choice('Index Operation') ?? 'index';
  const mode = MODES.get(operation);
  if (!mode)
    throw new Unconvertible(
      'ElasticStore deletes only what its source reports as removed, and has one mode for all records.',
    );
  if (operation === 'update') part.differs('A record that matches no document is indexed.');
  part.expect(undefined, 'Index Operation Record Path');
  part.expect(undefined, 'Index Record Path');
  part.expect(undefined, 'Script');
  part.expect(undefined, 'Script Record Path');
  part.expect(undefined, '@timestamp Value');
  part.expect(undefined, '@timestamp Record Path');
  part.skip('Batch Size', 'put-es-json-charset');

  const path = part.fixed('ID Record Path', 'put-es-record-id-path');
  const isKept = part.flag(part.type.includes('Http'), 'Retain ID (Record Path)', 'put-es-record-retain-id-field');
  const attribute = part.fixed('Identifier Attribute');
  // Every FlowFile has a uuid of its own, so that one adds each record as new.
  const key = path ?? (attribute && attribute !== 'uuid' ? fieldBehind(part, attribute) : undefined);
  if (!key && attribute && attribute !== 'uuid') {
    throw new Unconvertible('Its identifier is an attribute. Use ElasticStore, and give it fields as its key.');
  }
  // Until NiFi 2, "success" got the whole FlowFile, and others the records that were stored or refused.
  const outlets = {
    successful: 'success',
    successful_records: 'success',
    errors: 'failure',
    failed_records: 'failure',
  };
  return {
    type: 'ElasticStore',
    config: { ...server(part), key: key && [key], mode, omit: path && !isKept ? [path] : undefined },
    outlets: { ...outlets, retry: [], original: ITS_INPUT },
  };
}

function searchOf(part: Part): JsonObject {
  const pieces = (): JsonObject => {
    const given = {
      query: part.json('Query Clause'),
      sort: part.json('Sort'),
      size: part.integer('Size'),
      aggs: part.json('Aggregations'),
    };
    return Object.fromEntries(Object.entries(given).filter(([, piece]) => piece !== undefined)) as JsonObject;
  };
  const search = part.choice('Query Definition Style')?.startsWith('build') ? pieces() : part.json('Query');
  if (!isJsonObject(search))
    throw new Unconvertible('Its query is not written in the processor. Give it to ElasticQuery as its search.');
  if (search.aggs ?? search.aggregations)
    throw new Unconvertible('ElasticQuery gives hits. Ask for aggregations with HttpFetch.');
  return search;
}

function search(part: Part): Conversion {
  if (part.isFed)
    throw new Unconvertible('It searches for each FlowFile. Use ElasticQuery after Queries, or ElasticComplement.');
  const { size, ...body } = searchOf(part);
  const format = part.choice('Search Results Format') ?? 'full';
  part.skip('Search Results Split', 'Aggregation Results Split');
  part.skip('Aggregation Results Format', 'Pagination Type');
  part.skip('Pagination Keep Alive');
  if (format.includes('metadata')) throw new Unconvertible('It gives only the metadata of hits.');
  const shape: AddedStep = format.includes('source')
    ? { name: 'Keep the source', type: 'Omit', config: { fields: ['_id'] } }
    : { name: 'Shape it as a hit', type: 'Script', config: { code: AS_HIT } };
  if (shape.type === 'Script') part.differs('A hit has _id and _source, and no other metadata.');
  const limit = part.type === 'JsonQueryElasticsearch' ? (size ?? DEFAULT_HITS) : undefined;
  return {
    type: 'ElasticQuery',
    config: { ...server(part), search: body, limit },
    outlets: { hits: { through: [shape] }, aggregations: [], retry: [], original: [] },
  };
}

export const elasticConverters: Record<string, Converter> = {
  PutElasticsearchRecord: put,
  PutElasticsearchJson: put,
  PutElasticsearchHttp: put,
  PutElasticsearchHttpRecord: put,
  SearchElasticsearch: search,
  JsonQueryElasticsearch: search,
  PaginatedJsonQueryElasticsearch: search,
};
