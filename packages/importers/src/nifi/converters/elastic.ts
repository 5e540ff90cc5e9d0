import { isJsonObject } from '@millrace/flow';
import type { JsonObject } from '@millrace/records';
import { type AddedStep, type Conversion, type Converter, ITS_INPUT, type Step, Unconvertible } from '../conversion.ts';
import { OUTSIDE_SERVICE } from '../model.ts';
import type { Part } from '../part.ts';
import { fieldBehind } from './attributes.ts';
import { noteKeyStore } from './http.ts';

const MODES = new Map(Object.entries({ index: 'replace', create: 'insert', upsert: 'deep', update: 'deep' }));
/** What a search gives that names no size, unless it pages. */
const DEFAULT_HITS = 10;
const AS_HIT = 'const { _id, ..._source } = record;\nreturn { _id, _source };';

/** Older processors have the server's address themselves, and newer ones in a client service. */
function server(part: Part): Step['config'] {
  const client = part.service('Client Service', 'el-rest-client-service');
  const holder = client ?? part;
  const hosts = holder.fixed('HTTP Hosts', 'el-cs-http-hosts', 'Elasticsearch URL', 'elasticsearch-http-url');
  const [first = '', ...others] = (hosts ?? part.around.references.missing('elastic_url'))
    .split(',')
    .map((host) => host.trim());
  if (others.length > 0) part.differs('It uses the first of its hosts.');
  const user = holder.fixed('Username', 'el-cs-username');
  const hasKey = holder.text('API Key ID', 'api-key-id') !== undefined;
  if (hasKey) part.differs('Its API key is the encoded one, which has the id in it.');
  const config = {
    url: first + (holder.fixed('Path Prefix', 'el-cs-path-prefix')?.replace(/^\/?/, '/') ?? ''),
    index: part.required('Index', 'el-rest-fetch-index', 'put-es-record-index', 'put-es-index'),
    user,
    password: user && holder.secret('Password', 'el-cs-password'),
    apiKey: hasKey ? holder.secret('API Key', 'api-key') : undefined,
  };
  noteKeyStore(holder);
  holder.expect(undefined, 'Proxy Configuration Service', 'proxy-configuration-service');
  holder.skip(
    'Authorization Scheme',
    'authorization-scheme',
    'Connect timeout',
    'el-cs-connect-timeout',
    'Read Timeout',
  );
  holder.skip(
    'el-cs-socket-timeout',
    'Charset',
    'el-cs-charset',
    'Node Selector',
    'Sniffer Interval',
    'Sniffer Request Timeout',
  );
  holder.skip('Sniffer Failure Delay', 'Send Meta Header', 'Connection Timeout', 'Response Timeout');
  if (client?.type !== OUTSIDE_SERVICE) client?.reportUnread();
  part.skip(
    'Type',
    'el-rest-type',
    'put-es-record-type',
    'put-es-type',
    'Max JSON Field String Length',
    'Character Set',
  );
  return config;
}

function put(part: Part): Conversion {
  const operation = part.choice('Index Operation', 'put-es-record-index-op', 'put-es-index-op') ?? 'index';
  const mode = MODES.get(operation);
  if (!mode)
    throw new Unconvertible(
      'ElasticStore deletes only what its source reports as removed, and has one mode for all records.',
    );
  if (operation === 'update') part.differs('A record that matches no document is indexed.');
  part.expect(undefined, 'Index Operation Record Path', 'put-es-record-index-op-path');
  part.expect(undefined, 'Index Record Path', 'put-es-record-index-record-path');
  part.expect(undefined, 'Script', 'put-es-json-script');
  part.expect(undefined, 'Script Record Path', 'put-es-record-script-path');
  part.expect(undefined, '@timestamp Value', 'put-es-record-at-timestamp', 'Timestamp Value');
  part.expect(undefined, '@timestamp Record Path', 'put-es-record-at-timestamp-path', 'Timestamp Record Path');
  part.skip(
    'Batch Size',
    'put-es-record-batch-size',
    'put-es-json-charset',
    'put-es-not_found-is-error',
    'Treat "Not Found" as Success',
  );

  const path = part.fixed('ID Record Path', 'put-es-record-id-path', 'Identifier Record Path');
  const isKept = part.flag(part.type.includes('Http'), 'Retain ID (Record Path)', 'put-es-record-retain-id-field');
  const attribute = part.fixed('Identifier Attribute', 'put-es-json-id-attr', 'put-es-id-attr');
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
  const whole = part.json('Query', 'el-rest-query');
  const pieces = {
    query: part.json('Query Clause', 'el-rest-query-clause'),
    sort: part.json('Sort', 'es-rest-query-sort'),
    size: part.integer('Size', 'es-rest-size'),
    aggs: part.json('Aggregations', 'es-rest-query-aggs'),
  };
  const isBuilt = part.choice('Query Definition Style', 'el-rest-query-definition-style')?.startsWith('build');
  const search = isBuilt
    ? Object.fromEntries(Object.entries(pieces).filter(([, piece]) => piece !== undefined))
    : whole;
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
  const format = part.choice('Search Results Format', 'el-rest-format-hits') ?? 'full';
  part.skip(
    'Search Results Split',
    'el-rest-split-up-hits',
    'Aggregation Results Split',
    'el-rest-split-up-aggregations',
  );
  part.skip('Aggregation Results Format', 'el-rest-format-aggregations', 'Pagination Type', 'el-rest-pagination-type');
  part.skip('Pagination Keep Alive', 'el-rest-pagination-keep-alive', 'Restart On Finish?', 'restart-on-finish');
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
