import { describe, expect, test } from 'vitest';
import { converted, generate, getFile, run } from '../../../../test-support/nifi-run.ts';
import { connectTo, newSqliteUri } from '../../../../test-support/sql-rig.ts';

const POOL = { 'Database Connection Pooling Service': 'pool' };
const TEAS = { ...POOL, 'Table Name': 'teas' };
const TRICKY = "O'Long'); drop table teas; --";

async function shop() {
  const database = await connectTo(await newSqliteUri());
  await database.run(
    'create table teas (id integer primary key, tea_name text, stock integer)',
    "insert into teas values (1, 'Assam', 12), (2, 'Sencha', 0)",
  );
  const services = {
    pool: ['DBCPConnectionPool', { 'Database Connection URL': `jdbc:${database.uri}` }],
    json: ['JsonTreeReader'],
    table: ['DatabaseRecordLookupService', { ...TEAS, 'Lookup Key Column': 'id', 'Lookup Value Columns': 'tea_name' }],
  };
  return { services, rows: () => database.records('select * from teas order by id') };
}

const ASSAM = { id: 1, tea_name: 'Assam', stock: 12 };
const SENCHA = { id: 2, tea_name: 'Sencha', stock: 0 };

describe('reading', () => {
  test('ExecuteSQL gives rows, through Avro and SplitJson', async () => {
    const { services } = await shop();
    const { out } = await run({
      services,
      processors: {
        ask: ['ExecuteSQL', { ...POOL, 'SQL select query': 'SELECT * FROM teas WHERE stock > 0' }],
        recode: ['ConvertAvroToJSON'],
        split: ['SplitJson', { 'JsonPath Expression': '$.*' }, { ends: ['original'] }],
      },
      links: ['ask>recode', 'recode>split', 'split:split>out'],
    });
    expect(out).toEqual([ASSAM]);
  });

  test('an attribute in a query is a parameter', async () => {
    const { services } = await shop();
    const query = "SELECT id FROM teas WHERE tea_name = '${tea}' OR stock = ${stock}";
    const { out } = await run({
      services,
      processors: {
        make: generate({ tea: "x' OR '1'='1", stock: 0 }),
        take: [
          'EvaluateJsonPath',
          { Destination: 'flowfile-attribute', tea: '$.tea', stock: '$.stock' },
          { ends: ['unmatched'] },
        ],
        ask: ['ExecuteSQL', { ...POOL, 'SQL select query': query }],
      },
      links: ['make>take', 'take:matched>ask', 'ask>out'],
    });
    expect(out).toEqual([{ id: 2 }]);
  });

  test('QueryDatabaseTable keeps its columns and its condition', async () => {
    const { services } = await shop();
    const settings = {
      'Columns to Return': 'id',
      'Additional WHERE Clause': 'stock = 0',
      'Maximum-value Columns': 'id',
    };
    const { out } = await run({
      services,
      processors: { ask: ['QueryDatabaseTable', { ...TEAS, ...settings }] },
      links: ['ask>out'],
    });
    expect(out).toEqual([{ id: 2 }]);
  });

  test('GenerateTableFetch and its ExecuteSQL read each row once', async () => {
    const { services } = await shop();
    const { out } = await run({
      services,
      processors: { plan: ['GenerateTableFetch', { ...TEAS, 'Partition Size': '1' }], ask: ['ExecuteSQL', POOL] },
      links: ['plan>ask', 'ask>out'],
    });
    expect(out).toEqual([ASSAM, SENCHA]);
  });

  test('a lookup gives the listed columns', async () => {
    const { services } = await shop();
    const lookup = { 'Lookup Service': 'table', 'Result RecordPath': '/tea', 'Routing Strategy': 'route-to-success' };
    const { out } = await run({
      services,
      processors: {
        make: generate([{ teaId: 2 }, { teaId: 9 }]),
        find: ['LookupRecord', { ...lookup, key: '/teaId' }],
      },
      links: ['make>find', 'find>out'],
    });
    expect(out).toEqual([{ teaId: 2, tea: { tea_name: 'Sencha' } }, { teaId: 9 }]);
  });
});

describe('writing', () => {
  const put = (more) => ['PutDatabaseRecord', { ...TEAS, 'Record Reader': 'json', ...more }, { ends: ['success'] }];

  test('PutDatabaseRecord translates names and ignores other fields', async () => {
    const { services, rows } = await shop();
    await run({
      services,
      processors: {
        make: generate([{ ID: 3, teaName: TRICKY, colour: 'blue' }]),
        put: put({ 'Statement Type': 'INSERT' }),
      },
      links: ['make>put'],
    });
    expect(await rows()).toEqual([ASSAM, SENCHA, { id: 3, tea_name: TRICKY, stock: null }]);
  });

  test('an upsert behind UpdateDatabaseTable adds the column, and keeps those that a record lacks', async () => {
    const { services, rows } = await shop();
    await run({
      services,
      processors: {
        make: generate([{ id: 2, stock: 5, colour: 'green' }]),
        widen: ['UpdateDatabaseTable', TEAS],
        put: put({ 'Statement Type': 'UPSERT', 'Update Keys': 'id' }),
      },
      links: ['make>widen', 'widen>put'],
    });
    expect(await rows()).toEqual([
      { ...ASSAM, colour: null },
      { ...SENCHA, stock: 5, colour: 'green' },
    ]);
  });

  test('ConvertJSONToSQL and its PutSQL store each record once', async () => {
    const { services, rows } = await shop();
    const pool = { 'JDBC Connection Pool': 'pool' };
    await run({
      services,
      processors: {
        make: generate({ id: 3, tea_name: 'Darjeeling', stock: 4 }),
        sql: [
          'ConvertJSONToSQL',
          { ...pool, 'Table Name': 'teas', 'Statement Type': 'INSERT' },
          { ends: ['original'] },
        ],
        put: ['PutSQL', pool, { ends: ['success'] }],
      },
      links: ['make>sql', 'sql:sql>put'],
    });
    expect(await rows()).toEqual([ASSAM, SENCHA, { id: 3, tea_name: 'Darjeeling', stock: 4 }]);
  });

  test('a statement that ReplaceText writes gets its values as parameters', async () => {
    const { services, rows } = await shop();
    const statement = "INSERT INTO teas VALUES (${id}, '${name} tea', ${stock:plus(1)})";
    await run({
      services,
      processors: {
        make: generate({ id: 3, name: TRICKY, stock: 4 }),
        take: [
          'EvaluateJsonPath',
          { Destination: 'flowfile-attribute', id: '$.id', name: '$.name', stock: '$.stock' },
          { ends: ['unmatched'] },
        ],
        write: ['ReplaceText', { 'Replacement Strategy': 'Always Replace', 'Replacement Value': statement }],
        put: ['PutSQL', { 'JDBC Connection Pool': 'pool' }, { ends: ['success'] }],
      },
      links: ['make>take', 'take:matched>write', 'write>put'],
    });
    expect(await rows()).toEqual([ASSAM, SENCHA, { id: 3, tea_name: `${TRICKY} tea`, stock: 5 }]);
  });

  test('a statement for a whole file runs once, and not for each of its records', async () => {
    const { services, rows } = await shop();
    const statement = { 'JDBC Connection Pool': 'pool', 'SQL Statement': 'UPDATE teas SET stock = stock + 1' };
    await run({
      files: { 'a.json': '[{"n":1},{"n":2},{"n":3}]' },
      services,
      processors: { get: getFile, put: ['PutSQL', statement, { ends: ['success'] }] },
      links: ['get>put'],
    });
    expect((await rows()).map(({ stock }) => stock)).toEqual([13, 1]);
  });
});

const asking = (url, query = 'SELECT 1') =>
  converted({
    services: { pool: ['DBCPConnectionPool', { 'Database Connection URL': url }] },
    processors: {
      make: generate('', { name: '${UUID()}' }),
      ask: ['ExecuteSQL', { ...POOL, 'SQL select query': query }],
    },
    links: ['make>ask'],
  }).processors.ask;

test.each([
  ['jdbc:postgresql://db.test:5433/shop?ssl=true', 'postgres://db.test:5433/shop?sslmode=require'],
  ['jdbc:mariadb://db.test/shop?useSSL=false', 'mysql://db.test/shop'],
  ['jdbc:oracle:thin:@db.test:1521:shop', undefined],
  ['jdbc:postgresql://one.test,two.test/shop', undefined],
])('the address %s', (url, uri) => {
  expect(asking(url)).toMatchObject(uri ? { type: 'SqlQuery', config: { uri } } : { type: 'nifi:ExecuteSQL' });
});

test('the password of a JDBC URL is not kept', () => {
  const { config } = asking('jdbc:mysql://db.test/shop?user=clerk&password=oolong-1234');
  expect(config).toMatchObject({ user: 'clerk', password: expect.stringMatching(/^#\{\w+\}$/) });
  expect(JSON.stringify(config)).not.toContain('oolong');
});

test.each([
  'SELECT * FROM ${name}',
  'SELECT * FROM teas WHERE id IN (${name})',
  'SELECT * FROM teas ORDER BY ${name}',
  "SELECT * FROM teas WHERE day = DATE '${name}'",
])('an attribute that spells SQL makes a placeholder: %s', (query) => {
  expect(asking('jdbc:postgresql://db.test/shop', query).type).toBe('nifi:ExecuteSQL');
});
