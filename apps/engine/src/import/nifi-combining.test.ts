import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { converted, generate, getFile, run } from '../../../../test-support/nifi-run.ts';

const SALES = [
  { tea: 'Assam', cups: 2 },
  { tea: 'Sencha', cups: 1 },
  { tea: 'Assam', cups: 5 },
];
const ENDS = { ends: ['original'] };

test('QueryRecord groups and orders in one query, and filters in another', async () => {
  const totals = 'SELECT tea, SUM(cups) AS cups FROM FLOWFILE GROUP BY tea ORDER BY cups DESC';
  const { sums, large } = await run({
    processors: {
      make: generate(SALES),
      ask: ['QueryRecord', { totals, many: 'SELECT cups FROM FLOWFILE WHERE cups > 4' }, ENDS],
    },
    links: ['make>ask', 'ask:totals>sums', 'ask:many>large'],
  });
  expect(sums).toEqual([
    { tea: 'Assam', cups: 7 },
    { tea: 'Sencha', cups: 1 },
  ]);
  expect(large).toEqual([{ cups: 5 }]);
});

test('QueryRecord with a function that may mean something else is a placeholder', () => {
  const processors = { make: generate(SALES), ask: ['QueryRecord', { all: 'SELECT INITCAP(tea) FROM FLOWFILE' }] };
  expect(converted({ processors, links: ['make>ask'] }).processors.ask.type).toBe('nifi:QueryRecord');
});

const SQL = 'SELECT o.cups, e.label FROM original o JOIN enrichment e ON o.tea = e.tea';

test.each([
  [{ 'Join Strategy': 'Wrapper' }, (sale, label) => ({ original: sale, enrichment: { tea: sale.tea, label } })],
  [{ 'Join Strategy': 'Insert Enrichment Fields' }, (sale, label) => ({ ...sale, label })],
  [{ 'Join Strategy': 'SQL', SQL }, ({ cups }, label) => ({ cups, label })],
])('ForkEnrichment and JoinEnrichment pair each record with its own: %o', async (strategy, expected) => {
  const { out } = await run({
    processors: {
      make: generate(SALES),
      fork: ['ForkEnrichment'],
      label: ['UpdateRecord', { 'Replacement Value Strategy': 'record-path-value', '/label': 'toUpperCase(/tea)' }],
      trim: ['RemoveRecordField', { cups: '/cups' }],
      join: ['JoinEnrichment', strategy, { ends: ['original', 'timeout'] }],
    },
    links: ['make>fork', 'fork:original>join', 'fork:enrichment>label', 'label>trim', 'trim>join', 'join:joined>out'],
  });
  expect(out).toHaveLength(SALES.length);
  expect(out).toEqual(expect.arrayContaining(SALES.map((sale) => expected(sale, sale.tea.toUpperCase()))));
});

test('CompressContent unpacks behind a source, and packs before a sink', async () => {
  const gzip = (Mode) => ['CompressContent', { Mode, 'Compression Format': 'gzip', 'Update Filename': 'true' }];
  const { folder } = await run({
    files: { 'sales.json.gz': gzipSync(JSON.stringify(SALES)) },
    processors: {
      get: getFile,
      unpack: gzip('decompress'),
      pack: gzip('compress'),
      put: ['PutFile', { Directory: 'out', 'Conflict Resolution Strategy': 'replace' }, { ends: ['success'] }],
    },
    links: ['get>unpack', 'unpack>pack', 'pack>put'],
  });
  expect(readdirSync(path.join(folder, 'out'))).toEqual(['sales.json.gz']);
  expect(JSON.parse(`${gunzipSync(readFileSync(path.join(folder, 'out/sales.json.gz')))}`)).toEqual(SALES);
});

test('a filter that no glob can say takes the same files', async () => {
  const { out } = await run({
    files: { 'a.json': '{"n":1}', 'a.old.json': '{"n":2}', 'b.txt': 'three' },
    processors: { get: ['GetFile', { 'Input Directory': 'in', 'File Filter': '[^\\.]*.json' }] },
    links: ['get>out'],
  });
  expect(out).toEqual([{ n: 1 }]);
});

test('ControlRate keeps its rate, and is a placeholder where it counts files of many records', () => {
  const limit = [
    'ControlRate',
    { 'Rate Control Criteria': 'flowfile count', 'Maximum Rate': '5', 'Time Duration': '2 sec' },
  ];
  const behind = (source) => converted({ processors: { source, limit }, links: ['source>limit'] }).processors.limit;
  expect(behind(generate(SALES[0]))).toMatchObject({ type: 'Throttle', config: { records: 5, per: '2 sec' } });
  expect(behind(getFile).type).toBe('nifi:ControlRate');
});

test('custom text may be CSV with quotes', async () => {
  const { out } = await run({
    services: { csv: ['CSVReader'] },
    processors: {
      make: generate('"tea","cups"\n"Assam, ""bold""",2\n\nSencha,1'),
      read: ['ConvertRecord', { 'Record Reader': 'csv' }],
    },
    links: ['make>read', 'read>out'],
  });
  expect(out).toEqual([
    { tea: 'Assam, "bold"', cups: 2 },
    { tea: 'Sencha', cups: 1 },
  ]);
});

test('copies of a group, whose parts have the same ids, keep their own connections and services', async () => {
  const copy = (tea, colour) => ({
    services: { colours: ['SimpleKeyValueLookupService', { [tea]: colour }] },
    processors: {
      make: generate({ tea }),
      find: ['LookupRecord', { 'Lookup Service': 'colours', 'Result RecordPath': '/colour', key: '/tea' }],
    },
    identifier: tea,
    outputPorts: ['found'],
    links: ['make>find', 'find>found'],
  });
  const { out } = await run({
    groups: { black: copy('Assam', 'amber'), green: copy('Sencha', 'jade') },
    links: ['Assam', 'Sencha'].map((groupId) => ['found>out', { source: { id: 'found', groupId } }]),
  });
  expect(out.sort((a, b) => a.tea.localeCompare(b.tea))).toEqual([
    { tea: 'Assam', colour: 'amber' },
    { tea: 'Sencha', colour: 'jade' },
  ]);
});
