import { type Conversion, type Converter, ITS_INPUT, type Step, Unconvertible } from '../conversion.ts';
import { escapedTemplate } from '../expressions.ts';
import type { Part } from '../part.ts';
import { noteKeyStore } from './http.ts';

function withTls(uri: string): string {
  if (uri.includes('?')) return `${uri}&tls=true`;
  // What a parameter holds is not known here.
  if (uri.startsWith('#')) return uri;
  return `${uri}${/\/\/.*\//.test(uri) ? '' : '/'}?tls=true`;
}

/** Older versions have the URI in each processor, and newer ones in a client service. */
export function mongoCollection(part: Part): Step['config'] {
  const client = part.service('Client Service');
  const holder = client ?? part;
  const uris = ['URI', 'Mongo URI', 'mongo-uri'];
  // Some versions count the URI as sensitive, and leave it out of the export.
  const uri = holder.fixed(...uris) ?? holder.secret(...uris);
  const user = holder.fixed('Database User');
  const needsTls = noteKeyStore(holder) && !/[?&](tls|ssl)=/.test(uri);
  const config = {
    uri: needsTls ? withTls(uri) : uri,
    database: part.fixed('Mongo Database Name'),
    collection: part.required('Mongo Collection Name'),
    user,
    password: user && holder.secret('Password'),
  };
  if (needsTls && !config.uri.includes('tls=true')) part.differs('It uses TLS only if its URI has tls=true.');
  for (const each of new Set([holder, part])) {
    const concern = each.choice('Write Concern') ?? 'acknowledged';
    if (concern !== 'acknowledged') part.differs('The write concern is the one in the URI.');
    each.skip(...uris, 'Client Auth', 'ssl-client-auth', 'Character Set', 'mongo-charset', 'Password');
  }
  return config;
}

/** MongoQuery reads once for each query that a record brings. With no Query, NiFi takes the content for it. */
function queryFor(part: Part): string {
  const [given, start] = [part.text('Query'), '{"type":"mongodb_filter","term":'];
  if (!given) return `concat('${start}', escapeJson(/), '}')`;
  const filter = escapedTemplate(given);
  if (!filter)
    throw new Unconvertible('Its Query is not JSON with quoted expressions. Use MongoFetch or LookupRecord.');
  return `${start}${filter}}`;
}

function getMongo(part: Part): Conversion {
  part.skip('Batch Size', 'Results Per FlowFile', 'Pretty Print Results JSON');
  const isAggregation = part.type === 'RunMongoAggregation';
  const asksEach = part.isFed && !isAggregation;
  if (part.isFed && isAggregation)
    throw new Unconvertible('It aggregates for each FlowFile, and MongoQuery does so once a run.');
  const query = asksEach ? undefined : part.json('Query');
  const config = {
    ...mongoCollection(part),
    [isAggregation ? 'pipeline' : 'filter']: query,
    projection: part.json('Projection'),
    sort: part.json('Sort'),
    limit: part.integer('Limit') || undefined,
  };
  if (!asksEach) return { type: 'MongoQuery', config, outlets: { results: 'success', original: [] } };
  const through = [{ name: 'Run the query', type: 'MongoQuery', config }];
  return {
    type: 'UpdateAttribute',
    config: { set: { 'query.json': queryFor(part) } },
    outlets: { success: { through }, original: ITS_INPUT },
  };
}

const listOf = (text: string): string[] => text.split(',').map((item) => item.trim());

function putMongo(part: Part): Conversion {
  const config = mongoCollection(part);
  const key = part.fixed('Update Query Key') ?? '_id';
  if (part.choice('Mode') !== 'update') {
    part.skip('Upsert', 'Update Mode', 'Update Method');
    return { type: 'MongoStore', config: { ...config, mode: 'insert' } };
  }
  part.expect(undefined, 'Update Query');
  part.expect('doc', 'Update Mode');
  if (!part.flag(false, 'Upsert')) part.differs('A record that matches no document is inserted.');
  return { type: 'MongoStore', config: { ...config, key: listOf(key), mode: 'replace' } };
}

function putMongoRecord(part: Part): Conversion {
  const key = part.fixed('Update Key Fields');
  const updates = part.choice('Update Mode') ?? 'update_one';
  if (key && !/one$/.test(updates))
    throw new Unconvertible('MongoStore updates one document for each record, not many.');
  if (part.flag(false, 'Bypass Validation')) part.differs("The collection's validator applies.");
  part.skip('Insert Batch Size', 'Batch Size', 'ordered');
  return {
    type: 'MongoStore',
    config: { ...mongoCollection(part), ...(key ? { key: listOf(key) } : { mode: 'insert' }) },
  };
}

export const mongoConverters: Record<string, Converter> = {
  GetMongo: getMongo,
  GetMongoRecord: getMongo,
  RunMongoAggregation: getMongo,
  PutMongo: putMongo,
  PutMongoRecord: putMongoRecord,
};
