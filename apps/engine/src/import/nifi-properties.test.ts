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
  ExtractText: { id: '(\\d+)' },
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
  'Search Value': { 'Replacement Strategy': 'Regex Replace' },
  'Attribute Name': { 'Output Type': 'Attribute' },
  'Include Parent Fields': { Mode: 'extract' },
  'Request Body Enabled': { 'HTTP Method': 'POST' },
  'Request Content-Type': { 'HTTP Method': 'POST' },
  'GetMongoRecord Schema Name': {},
  'ValidateJson Schema Name': {},
  'CSV Format': { 'Value Separator': ';' },
};

const SOURCES =
  /^(Get(?!HTML)|List|Listen|Generate|Consume|Tail|QueryDatabase|HandleHttpRequest|RunMongo)|(Search|Query)Elasticsearch/;
/** The types that stand before or behind each type, where it needs certain ones. */
const BEFORE = { FetchFile: ['ListFile'], ExtractText: ['GetFile', 'SplitText'] };
const BEHIND = { ListFile: ['FetchFile'] };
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
    ...[...(BEHIND[user] ?? []), 'PutFile'].map((each) => component(each)),
  ];
  const services = {
    words: ['SimpleKeyValueLookupService', { 1: 'one' }],
    table: component('CSVRecordLookupService'),
    schemas: ['AvroSchemaRegistry', { tea: SCHEMA }],
    ...(isService && { service: component(type, change) }),
  };
  const processors = Object.fromEntries(line.map((each, index) => [`p${index}`, each]));
  const links = line.slice(1).map((_, index) => `p${index}>p${index + 1}`);
  return nifiImporter.convert(nifiDefinition({ processors, services, links }), catalogue, '');
}

function otherValues({ defaultValue, choices }) {
  if (/^(true|false)$/i.test(defaultValue)) return [String(!/true/i.test(defaultValue))];
  return choices.length > 0 ? choices : [/^\d+$/.test(defaultValue) ? `${Number(defaultValue) + 7}` : 'other'];
}

function silentProperties(type) {
  const skip = vi.spyOn(Part.prototype, 'skip');
  const usual = importWith(type);
  expect(JSON.stringify(usual.flow), JSON.stringify(usual.report)).not.toContain('nifi:');
  const declared = skip.mock.calls.filter((_, index) => skip.mock.contexts[index].type === type);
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
      .map((value) => `${names[0]} = ${value}`);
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
