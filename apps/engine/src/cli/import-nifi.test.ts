import { expect, test } from 'vitest';
import { Terminal } from '../../../../test-support/cli.ts';
import { nifiDefinition, nifiTemplate } from '../../../../test-support/nifi-export.ts';
import { useTestDatabase } from '../../../../test-support/test-database.ts';

const mongo = useTestDatabase();

const NEW_KEYS = {
  'record-reader': 'Record Reader',
  'record-writer': 'Record Writer',
  'lookup-service': 'Lookup Service',
  'routing-strategy': 'Routing Strategy',
  'result-record-path': 'Result RecordPath',
  'mongo-lookup-client-service': 'Client Service',
  'mongo-client-service': 'Client Service',
  'mongo-db-name': 'Mongo Database Name',
  'mongo-collection-name': 'Mongo Collection Name',
  'mongo-lookup-value-field': 'Lookup Value Field',
  'mongo-uri': 'Mongo URI',
  'schema-access-strategy': 'Schema Access Strategy',
};

function enrichment(folder, keys) {
  const spelled = (properties) =>
    Object.fromEntries(Object.entries(properties).map(([key, value]) => [keys[key] ?? key, value]));
  const database = mongo.db.databaseName;
  return {
    services: {
      client: ['MongoDBControllerService', spelled({ 'mongo-uri': mongo.server.uri, Password: null })],
      reader: ['CSVReader', spelled({ 'schema-access-strategy': 'infer-schema', 'Value Separator': ';' })],
      writer: ['JsonRecordSetWriter'],
      json: ['JsonTreeReader'],
      depots: [
        'MongoDBLookupService',
        spelled({
          'mongo-lookup-client-service': 'client',
          'mongo-db-name': database,
          'mongo-collection-name': 'depots',
          'mongo-lookup-value-field': 'town',
        }),
      ],
    },
    processors: {
      get: ['GetFile', { 'Input Directory': folder, 'File Filter': '.*\\.csv' }],
      find: [
        'LookupRecord',
        spelled({
          'record-reader': 'reader',
          'record-writer': 'writer',
          'lookup-service': 'depots',
          'routing-strategy': 'route-to-matched-unmatched',
          'result-record-path': '/town',
          code: '/depot',
        }),
        { ends: ['failure'] },
      ],
      put: [
        'PutMongoRecord',
        spelled({
          'mongo-client-service': 'client',
          'record-reader': 'json',
          'Mongo Database Name': database,
          'Mongo Collection Name': 'parcels',
        }),
        { ends: ['success', 'failure'] },
      ],
    },
    links: ['get>find', 'find:matched,unmatched>put'],
  };
}

test.each([
  ['a template with the old keys', nifiTemplate, {}],
  ['a definition with the new keys', nifiDefinition, NEW_KEYS],
])('%s imports and runs with no edit', async (_, exported, keys) => {
  const terminal = new Terminal();
  await mongo.db.collection('depots').insertOne({ code: 4, town: 'Namur' });
  terminal.write('in/day/parcels.csv', 'id;depot\n1;4\n2;9\n');
  terminal.write('in/readme.txt', 'Not data');
  terminal.write('export', exported(enrichment(terminal.path('in'), keys)));

  const imported = await terminal.run('import nifi export -o flows/shop.json --report report.json');
  expect(imported).toMatchObject({ status: 0, stdout: '', stderr: expect.stringContaining('It is ready to run.') });
  expect(imported.stderr).toContain('"get": It does not delete the files that it has read.');
  expect(JSON.parse(terminal.read('report.json')).findings).not.toContainEqual(
    expect.objectContaining({ kind: 'manual' }),
  );

  expect(await terminal.run('run flows/shop.json')).toMatchObject({ status: 0 });
  const stored = await mongo.db
    .collection('parcels')
    .find({}, { projection: { _id: 0 }, sort: { id: 1 } })
    .toArray();
  expect(stored).toEqual([
    { id: 1, depot: 4, town: 'Namur' },
    { id: 2, depot: 9 },
  ]);
  expect(terminal.read('in/day/parcels.csv')).toBeDefined();
});

test('GetMongo with an input asks for each record, whose values stay values', async () => {
  const terminal = new Terminal();
  await mongo.db.collection('depots').insertMany([
    { town: 'Namur', size: 3 },
    { town: 'Mons', size: 3 },
  ]);
  const at = (collection) => ({ 'Mongo URI': mongo.uri, 'Mongo Collection Name': collection });
  const towns = [{ town: 'Mons' }, { town: '", "town": {"$ne": ""}, "size": 3, "$comment": "' }];
  const processors = {
    make: ['GenerateFlowFile', { 'Custom Text': JSON.stringify(towns) }],
    get: ['GetMongo', { ...at('depots'), Query: '{town: "${town}", size: {$gt: ${literal(1):plus(1)}}}' }],
    put: ['PutMongo', at('found')],
  };
  terminal.write('export', nifiDefinition({ processors, links: ['make>get', 'get>put'] }));
  await terminal.run('import nifi export -o flow.json');
  expect(await terminal.run('run flow.json')).toMatchObject({ status: 0 });
  expect(await mongo.db.collection('found').distinct('town')).toEqual(['Mons']);
});

test('a placeholder blocks the run, and neither a refusal nor a second import touches the flow', async () => {
  const terminal = new Terminal();
  const text = nifiDefinition({ processors: { sql: ['SelectHiveQL', { 'hive-query': 'SELECT 1' }] } });
  terminal.write('export.json', text);
  terminal.write('cut.json', text.slice(0, 200));
  expect((await terminal.run('import nifi export.json -o flow.json')).stderr).toMatch(/Needs a person:\n- "sql"/);
  const flow = terminal.read('flow.json');
  const [run, again, cut] = await Promise.all(
    ['run flow.json', 'import nifi export.json -o flow.json', 'import nifi cut.json -o flow.json --force'].map((it) =>
      terminal.run(it),
    ),
  );
  expect(run).toMatchObject({ status: 2, stderr: expect.stringContaining("placeholder for NiFi's SelectHiveQL") });
  expect(again).toMatchObject({ status: 2, stderr: expect.stringContaining('[file_exists]') });
  expect(cut).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/Nothing was imported. Line \d+.*\[invalid_json\]/),
  });
  expect(terminal.read('flow.json')).toBe(flow);
});
