// No property of NiFi's is dropped in silence: changing one changes the flow or the report, unless it is declared harmless.
import { nifiImporter } from '@millrace/importers';
import { processorConverters, serviceConverters } from '@millrace/importers/nifi/converters/index';
import { Part } from '@millrace/importers/nifi/part';
import { knownProperties } from '@millrace/importers/nifi/properties';
import { builtIn } from '@millrace/processors';
import { afterEach, expect, test, vi } from 'vitest';
import { nifiDefinition } from '../../../../test-support/nifi-export.ts';

const catalogue = builtIn.catalogue();
const MONGO = { 'Mongo URI': 'mongodb://db.test', 'Mongo Database Name': 'shop', 'Mongo Collection Name': 'teas' };
const INDEX = { Index: 'teas' };
const SEARCH = { ...INDEX, Query: '{}' };
const SFTP = { Hostname: 'files.test', Username: 'shop' };
const POOL = { 'Database Connection Pooling Service': 'pool' };
const TABLE = { ...POOL, 'Table Name': 'teas' };
const CSV_TABLE = { 'CSV File': 'teas.csv', 'Lookup Key Column': 'id' };
const SCHEMA = '{"type": "record", "fields": [{"name": "id", "type": "int"}]}';

/** The least with which each type converts, where that is more than nothing. */
const NEEDS = {
  GetFile: { 'Input Directory': '/in' },
  ListFile: { 'Input Directory': '/in' },
  PutFile: { Directory: '/out' },
  InvokeHTTP: { 'HTTP URL': 'http://api.test/' },
  GetHTTP: { URL: 'http://api.test/' },
  PostHTTP: { URL: 'http://api.test/' },
  HandleHttpResponse: { 'HTTP Status Code': '200' },
  TailFile: { 'Files to Tail': '/logs/shop.log' },
  ListS3: { Bucket: 'shop' },
  PutS3Object: { Bucket: 'shop' },
  GetSFTP: SFTP,
  ListSFTP: SFTP,
  FetchSFTP: { 'Remote File': '${path}/${filename}' },
  PutSFTP: SFTP,
  CompressContent: { 'Compression Format': 'gzip' },
  ConsumeKafka: { Topics: 'orders' },
  ConsumeKafkaRecord: { 'Topic Name(s)': 'orders' },
  PublishKafka: { 'Topic Name': 'orders' },
  PublishKafkaRecord: { 'Topic Name': 'orders' },
  ConsumeMQTT: { 'Broker URI': 'tcp://broker.test', 'Topic Filter': 'orders' },
  PublishMQTT: { 'Broker URI': 'tcp://broker.test', Topic: 'orders' },
  DBCPConnectionPool: { 'Database Connection URL': 'jdbc:postgresql://db.test/shop' },
  HikariCPConnectionPool: { 'Database Connection URL': 'jdbc:postgresql://db.test/shop' },
  ExecuteSQL: { ...POOL, 'SQL Query': 'SELECT 1' },
  ExecuteSQLRecord: { ...POOL, 'SQL Query': 'SELECT 1' },
  PutSQL: { 'JDBC Connection Pool': 'pool', 'SQL Statement': 'DELETE FROM teas' },
  ConvertJSONToSQL: { 'JDBC Connection Pool': 'pool', 'Table Name': 'teas', 'Statement Type': 'UPDATE' },
  QueryDatabaseTable: TABLE,
  QueryDatabaseTableRecord: TABLE,
  GenerateTableFetch: TABLE,
  UpdateDatabaseTable: TABLE,
  PutDatabaseRecord: { ...TABLE, 'Statement Type': 'UPSERT' },
  DatabaseRecordLookupService: { ...TABLE, 'Lookup Key Column': 'id' },
  SimpleDatabaseLookupService: { ...TABLE, 'Lookup Key Column': 'id' },
  ControlRate: { 'Rate Control Criteria': 'flowfile count', 'Maximum Rate': '5' },
  AttributesToCSV: { 'Attribute List': 'id', Destination: 'flowfile-content' },
  GetMongo: MONGO,
  GetMongoRecord: MONGO,
  RunMongoAggregation: MONGO,
  PutMongo: MONGO,
  PutMongoRecord: MONGO,
  MongoDBLookupService: MONGO,
  PutElasticsearchRecord: INDEX,
  PutElasticsearchJson: INDEX,
  PutElasticsearchHttp: INDEX,
  PutElasticsearchHttpRecord: INDEX,
  SearchElasticsearch: SEARCH,
  JsonQueryElasticsearch: SEARCH,
  PaginatedJsonQueryElasticsearch: SEARCH,
  CSVRecordLookupService: CSV_TABLE,
  SimpleCsvFileLookupService: CSV_TABLE,
  LookupRecord: { 'Lookup Service': 'words', key: '/id' },
  LookupAttribute: { 'Lookup Service': 'words', word: '${id}' },
  UpdateRecord: { '/id': '/code' },
  EvaluateJsonPath: { id: '$.id' },
  RouteOnAttribute: { big: '${id:gt(5)}' },
  SplitJson: { 'JsonPath Expression': '$.items' },
  ForkRecord: { items: '/items' },
  ValidateRecord: { 'Schema Access Strategy': 'schema-text-property', 'Schema Text': SCHEMA },
  ValidateJson: { 'JSON Schema': '{}' },
  AttributesToJSON: { 'Attributes List': 'id', Destination: 'flowfile-content' },
  GetHTMLElement: { 'CSS Selector': 'b', 'Output Type': 'Text' },
  ReplaceText: { 'Replacement Strategy': 'Always Replace', 'Replacement Value': '{"id": 1}' },
  ExtractText: { id: '(\\d+) ' },
  RouteOnContent: { digits: '\\d+' },
  RouteText: { 'Matching Strategy': 'Contains', tea: 'Assam' },
  ScanAttribute: { 'Attribute Pattern': 'tea', 'Dictionary File': 'teas.txt' },
  SplitContent: { 'Byte Sequence Format': 'Text', 'Byte Sequence': '3b' },
  EvaluateXPath: { id: '/tea/@id', 'Return Type': 'nodeset' },
  JoltTransformJSON: { 'Jolt Specification': '[{"operation": "shift", "spec": {"*": {"id": "[&1].key"}}}]' },
  JoltTransformRecord: { 'Jolt Specification': '[{"operation": "remove", "spec": {"id": ""}}]' },
};

const BY_TEXT = { 'Schema Access Strategy': 'schema-text-property', 'Schema Text': SCHEMA };
/** Properties that count only beside others, by their name or by their type and name. */
const BESIDE = {
  'Schema Text': BY_TEXT,
  'Schema Name': { 'Schema Access Strategy': 'schema-name', 'Schema Registry': 'schemas', 'Schema Name': 'tea' },
  'Treat First Line as Header': BY_TEXT,
  'Starting Field Strategy': { 'Starting Field Name': 'teas' },
  'Update Query Key': { Mode: 'update' },
  'Update Mode': { 'Update Key Fields': 'id' },
  'Retain ID (Record Path)': { 'ID Record Path': '/id' },
  'Query Definition Style': { 'Query Clause': '{"match_all": {}}' },
  'Record Result Contents': { 'Lookup Service': 'table', 'Result RecordPath': '/tea' },
  'Byte Sequence Location': { 'Keep Byte Sequence': 'true' },
  'EvaluateXPath Return Type': { Destination: 'flowfile-attribute' },
  'Search Value': { 'Replacement Strategy': 'Regex Replace' },
  'Attribute Name': { 'Output Type': 'Attribute' },
  'Include Parent Fields': { Mode: 'extract' },
  'Request Body Enabled': { 'HTTP Method': 'POST' },
  'Request Content-Type': { 'HTTP Method': 'POST' },
  'GetMongoRecord Schema Name': {},
  'ValidateJson Schema Name': {},
  'Database Driver Class Name': { 'Database Connection URL': '#{url}' },
  'CSV Format': { 'Value Separator': ';' },
};

/** Values that give what the default gives, here as in NiFi. */
const AS_USUAL = [
  'Conflict Resolution = REPLACE',
  'Packaging Format = zip',
  'MQTT Specification Version = 4',
  'Security Protocol = PLAINTEXT',
];

const SOURCES =
  /^(Get(?!HTML)|List|Listen|Generate|Consume|Tail|QueryDatabase|HandleHttpRequest|RunMongo)|(Search|Query)Elasticsearch/;
/** The types that stand before or behind each type, where it needs certain ones. */
const BEFORE = {
  FetchFile: ['ListFile'],
  FetchSFTP: ['ListSFTP'],
  FetchS3Object: ['ListS3'],
  PutSQL: ['GenerateFlowFile'],
  ControlRate: ['GenerateFlowFile'],
  JoinEnrichment: ['GetFile', 'ForkEnrichment'],
  InputPort: [],
  ExtractText: ['GetFile', 'SplitText'],
};
const BEHIND = {
  ListFile: [['FetchFile']],
  ListSFTP: [['FetchSFTP', NEEDS.FetchSFTP]],
  ListS3: [['FetchS3Object']],
  GenerateTableFetch: [['ExecuteSQL', POOL]],
  ConvertJSONToSQL: [['PutSQL', { 'JDBC Connection Pool': 'pool' }]],
  UpdateDatabaseTable: [['PutDatabaseRecord', NEEDS.PutDatabaseRecord]],
};
/** For each service that is folded into processors: the type that uses it, and by which property. */
const USERS = {
  CSVReader: ['ConvertRecord', 'Record Reader'],
  JsonTreeReader: ['ConvertRecord', 'Record Reader'],
  XMLReader: ['ConvertRecord', 'Record Reader'],
  AvroReader: ['ConvertRecord', 'Record Reader'],
  CSVRecordSetWriter: ['ConvertRecord', 'Record Writer'],
  JsonRecordSetWriter: ['ConvertRecord', 'Record Writer'],
  XMLRecordSetWriter: ['ConvertRecord', 'Record Writer'],
  AvroRecordSetWriter: ['ConvertRecord', 'Record Writer'],
  DBCPConnectionPool: ['PutDatabaseRecord', 'Database Connection Pooling Service'],
  HikariCPConnectionPool: ['PutDatabaseRecord', 'Database Connection Pooling Service'],
  Kafka3ConnectionService: ['PublishKafka', 'Kafka Connection Service'],
  AWSCredentialsProviderControllerService: ['PutS3Object', 'AWS Credentials Provider Service'],
  MongoDBControllerService: ['PutMongo', 'Client Service'],
  ElasticSearchClientServiceImpl: ['PutElasticsearchJson', 'Client Service'],
};

/** A line of processors that has the type in it, with one of its properties changed. */
function importWith(type, change = {}) {
  const component = (each, more = {}) => [each, { ...NEEDS[each], ...more }];
  const isService = type in USERS || type in serviceConverters;
  const [user, by] = USERS[type] ?? (isService ? ['LookupRecord', 'Lookup Service'] : [type]);
  const line = [
    ...(BEFORE[user] ?? (SOURCES.test(user) ? [] : ['GetFile'])).map((each) => component(each)),
    component(user, isService ? { [by]: 'service' } : change),
    ...(BEHIND[user] ?? []),
    component('PutFile'),
  ];
  const services = {
    words: ['SimpleKeyValueLookupService', { 1: 'one' }],
    pool: component('DBCPConnectionPool'),
    table: component('CSVRecordLookupService'),
    schemas: ['AvroSchemaRegistry', { tea: SCHEMA }],
    ...(isService && { service: component(type, change) }),
  };
  const processors = Object.fromEntries(line.map((each, index) => [`p${index}`, each]));
  const links = line
    .slice(1)
    .map((_, index) => `p${index}:${line[index][0] === 'ConvertJSONToSQL' ? 'sql' : 'success'}>p${index + 1}`);
  return nifiImporter.convert(nifiDefinition({ processors, services, links }), catalogue, '');
}

function otherValues({ defaultValue, choices }) {
  if (/^(true|false)$/i.test(defaultValue)) return [String(!/true/i.test(defaultValue))];
  return choices.length > 0 ? choices : [/^\d+$/.test(defaultValue) ? `${Number(defaultValue) + 7}` : 'other'];
}

function silentProperties(type) {
  const skip = vi.spyOn(Part.prototype, 'skip');
  // A secret is a parameter with no value, whatever the export had.
  const secret = vi.spyOn(Part.prototype, 'secret');
  const usual = importWith(type);
  expect(JSON.stringify(usual.flow), JSON.stringify(usual.report)).not.toContain('nifi:');
  const declared = [skip, secret].flatMap(({ mock }) => mock.calls.filter((_, at) => mock.contexts[at].type === type));
  const harmless = new Set(declared.flat().map((name) => name.toLowerCase()));
  return knownProperties(type).flatMap((property) => {
    const { names, defaultValue, choices } = property;
    if (names.some((name) => harmless.has(name.toLowerCase()))) return [];
    const beside = BESIDE[`${type} ${names[0]}`] ?? BESIDE[names[0]];
    const base = { ...NEEDS[type], ...beside };
    const before = JSON.stringify(beside ? importWith(type, base) : usual);
    const key = names.find((name) => name in base) ?? names.at(-1);
    return otherValues(property)
      .filter((value) => value !== (base[key] ?? defaultValue ?? choices[0]))
      .filter((value) => JSON.stringify(importWith(type, { ...base, [key]: value })) === before)
      .map((value) => `${names[0]} = ${value}`)
      .filter((change) => !AS_USUAL.includes(change));
  });
}

afterEach(() => vi.restoreAllMocks());

test.each([processorConverters, serviceConverters, USERS].flatMap(Object.keys))('%s', (type) => {
  expect(silentProperties(type)).toEqual([]);
});

test('a converter that reads a property and drops it is found out', () => {
  const converter = processorConverters.PutFile;
  vi.spyOn(processorConverters, 'PutFile').mockImplementation((part) => {
    part.text('Permissions');
    return converter(part);
  });
  expect(silentProperties('PutFile')).toEqual(['Permissions = other']);
});

test('the report names a property that is switched off or unknown, and none that has its default', () => {
  const differences = (type, change) =>
    importWith(type, change).report.findings.flatMap(
      ({ message }) => /not carried over: (.*)\./.exec(message)?.[1] ?? [],
    );
  expect(differences('GetFile', { 'Ignore Hidden Files': 'true', 'Minimum File Age': '0 sec' })).toEqual([]);
  expect(differences('GetFile', { 'Ignore Hidden Files': 'false', Novelty: '0' })).toEqual([
    'Ignore Hidden Files, Novelty',
  ]);
  expect(differences('CSVReader', { 'Null String': 'NULL', 'Trim Fields': 'false' })).toEqual(['Null String']);
});
