import { type Conversion, type Converter, type Step, Unconvertible } from '../conversion.ts';
import { asValue } from '../expressions.ts';
import { csvDialect, schemaOf } from '../formats.ts';
import type { Part } from '../part.ts';
import { mongoCollection } from './mongo.ts';
import { sqlLookup } from './sql/queries.ts';

const VALUE_FIELD = ['Lookup Value Field', 'mongo-lookup-value-field', 'Lookup Value Column', 'lookup-value-column'];

function mongoLookup(service: Part): Step {
  const config = {
    ...mongoCollection(service),
    lookupValueField: service.fixed(...VALUE_FIELD),
    projection: service.json('Projection'),
  };
  if (schemaOf(service)) service.differs('A document comes back with all its fields, whatever the schema lists.');
  service.differs('A text key also finds the number that it spells. Of several matches, the lowest _id wins.');
  if (config.lookupValueField?.includes('.')) service.differs('Dots in the lookup value field are steps of a path.');
  return { type: 'MongoDBLookupService', config };
}

function csvLookup(service: Part): Step {
  const config = {
    path: service.required('CSV File'),
    format: 'csv',
    keyField: service.required('Lookup Key Column'),
    valueField: service.fixed(...VALUE_FIELD),
    ...csvDialect(service),
  };
  service.differs('Of several rows with one key, the first is used, not the last.');
  if (!config.valueField) service.differs('A result has the key column too.');
  return { type: 'FileLookupService', config };
}

export const serviceConverters: Record<string, (service: Part) => Step> = {
  MongoDBLookupService: mongoLookup,
  DatabaseRecordLookupService: sqlLookup,
  SimpleDatabaseLookupService: sqlLookup,
  CSVRecordLookupService: csvLookup,
  SimpleCsvFileLookupService: csvLookup,
  SimpleKeyValueLookupService: (service) => ({
    type: 'SimpleKeyValueLookupService',
    config: { entries: Object.fromEntries(service.dynamic()) },
  }),
};

function lookupService(part: Part): { id: string; givesValue: boolean; column?: string } {
  const service = part.service('Lookup Service');
  if (!service) throw new Unconvertible('It has no Lookup Service.');
  const givesValue = service.type === 'SimpleKeyValueLookupService' || service.text(...VALUE_FIELD) !== undefined;
  const column = service.type.includes('Database') ? service.required('Lookup Key Column') : undefined;
  return { id: part.around.lookupService(service.component, part.processor), givesValue, column };
}

function lookupRecord(part: Part): Conversion {
  const { id: service, givesValue, column } = lookupService(part);
  const routes = /matched/.test(part.choice('Routing Strategy') ?? '');
  const merges = /fields/.test(part.choice('Record Result Contents') ?? '');
  const replaces = /replace/.test(part.choice('Record Update Strategy') ?? '');
  const resultPath = part.fixed('Result RecordPath')?.trim();
  const shared = { service, rootPath: part.fixed('Root Record Path'), routing: routes ? 'matched' : undefined };
  part.skip('Cache Size');
  const keys = part
    .dynamic()
    .map(([name, path]) => [name === 'key' ? (column ?? name) : name, part.settled(path) ?? path] as const);
  if (keys.some(([, path]) => path.includes('${')))
    throw new Unconvertible('The path of a key is computed for each FlowFile.');
  part.differs('An error fails or retries single records, not a whole file.');
  if (replaces) {
    const [first, ...others] = keys.map(([, path]) => ({
      name: `Look up ${path}`,
      type: 'LookupRecord',
      config: { ...shared, keys: { [column ?? 'key']: path }, result: 'replace' },
    }));
    if (!first || (routes && others.length > 0))
      throw new Unconvertible('To replace values and route, LookupRecord takes one path.');
    return { type: first.type, config: first.config, outlets: { success: { through: others } } };
  }
  if (resultPath && resultPath.lastIndexOf('/') > 0) part.differs('It creates the missing parents of its result path.');
  const isRoot = resultPath === '/';
  return {
    type: 'LookupRecord',
    config: {
      ...shared,
      keys: Object.fromEntries(keys),
      result: resultPath && !givesValue && (merges || isRoot) ? 'merge' : undefined,
      resultPath: isRoot ? undefined : resultPath,
    },
  };
}

function lookupAttribute(part: Part): Conversion {
  const { id: service, column } = lookupService(part);
  if (part.flag(true, 'Include Empty Values')) {
    part.differs('A miss is unmatched and writes nothing. In NiFi it wrote the text "null", and counted as matched.');
  }
  const attributes = Object.fromEntries(part.dynamic().map(([name, key]) => [name, asValue(key)]));
  return { type: 'LookupAttribute', config: { service, attributes, storedField: column } };
}

export const lookupConverters: Record<string, Converter> = {
  LookupRecord: lookupRecord,
  LookupAttribute: lookupAttribute,
};
