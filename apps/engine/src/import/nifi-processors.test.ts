// What NiFi's processors do after an import, on a real engine.
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { mockServer } from '../../../../test-support/mock-server.ts';
import { generate, getFile, run } from '../../../../test-support/nifi-run.ts';

const toJson = (names) => ['AttributesToJSON', { 'Attributes List': names, Destination: 'flowfile-content' }];
const avro = (fields) => ({
  'Schema Access Strategy': 'schema-text-property',
  'Schema Text': JSON.stringify({
    type: 'record',
    fields: Object.entries(fields).map(([name, type]) => ({ name, type })),
  }),
});
const TEAS = [
  { name: 'Assam', stock: 3, origin: 'IN' },
  { name: "Earl's", stock: 40, origin: null },
  { name: 'Sencha', stock: 12, origin: 'JP' },
];

test('JSON with expressions, parameters and variables in it becomes records of the same types', async () => {
  const text =
    '{"n": ${literal(#{size}):plus(1)}, "s": "${literal(2):plus(1)}", "in": {"at": ["/${town}", "/x"], "up": "${town:toUpper()}"}}';
  const { out } = await run({
    parameterContextName: 'Test',
    variables: { town: 'Mons' },
    top: { parameterContexts: { Test: { parameters: [{ name: 'size', value: '4' }] } } },
    processors: { make: generate(text, { 'Batch Size': '2' }) },
    links: ['make>out'],
  });
  expect(out).toEqual(Array(2).fill({ n: 5, s: '3', in: { at: ['/Mons', '/x'], up: 'MONS' } }));
});

test('SplitJson, EvaluateJsonPath and RouteOnAttribute, with the original passed on', async () => {
  const shelf = { shelves: [{ a: [TEAS[0]] }, { b: TEAS.slice(1) }] };
  const kept = await run({
    processors: {
      make: generate(shelf),
      split: ['SplitJson', { 'JsonPath Expression': '$.shelves.*.*' }],
      read: ['EvaluateJsonPath', { Destination: 'flowfile-attribute', left: "$['stock']", token: '$.name' }],
      route: [
        'RouteOnAttribute',
        { 'Routing Strategy': "Route to 'match' if all match", many: '${left:gt(5)}', few: '${left:lt(20)}' },
        { ends: ['unmatched'] },
      ],
      json: toJson('token, left,absent'),
    },
    links: [
      'make>split',
      'split:split>read',
      'split:original>whole',
      'read:matched>route',
      'route:matched>json',
      'json>out',
    ],
  });
  expect(kept).toEqual({ whole: [shelf], out: [{ token: 'Sencha', left: '12', absent: '' }] });
});

test('QueryRecord routes by simple SQL, in which null is unequal to nothing', async () => {
  const queries = {
    abroad: "select name from FLOWFILE where origin <> 'IN'",
    odd: `SELECT * FROM FLOWFILE WHERE name = 'Earl''s' OR ("stock" <= 12 AND origin IS NOT NULL AND stock > 3);`,
  };
  const kept = await run({
    processors: { make: generate(TEAS), query: ['QueryRecord', queries] },
    links: ['make>query', 'query:abroad>abroad', 'query:odd>odd'],
  });
  expect(kept).toEqual({ abroad: [{ name: 'Sencha' }], odd: TEAS.slice(1) });
});

test("a reader's schema names and types the columns, and a writer's chooses fields and format", async () => {
  const { folder } = await run({
    files: { 'teas.dat': '007|12|x\n' },
    services: {
      reader: [
        'CSVReader',
        { ...avro({ code: 'string', stock: ['null', 'int'], note: 'string' }), 'Value Separator': '|' },
      ],
      writer: [
        'JsonRecordSetWriter',
        { ...avro({ code: 'string', stock: 'int' }), 'output-grouping': 'output-oneline' },
      ],
    },
    processors: {
      get: getFile,
      convert: ['ConvertRecord', { 'record-reader': 'reader', 'record-writer': 'writer' }],
      name: ['UpdateAttribute', { filename: "${filename:substringBefore('.')}.json" }],
      put: ['PutFile', { Directory: 'out/', 'Conflict Resolution Strategy': 'replace' }, { ends: ['success'] }],
    },
    links: ['get>convert', 'convert>name', 'name>put'],
  });
  expect(readdirSync(path.join(folder, 'out'))).toEqual(['teas.json']);
  expect(readFileSync(path.join(folder, 'out/teas.json'), 'utf8')).toBe('{"code":"007","stock":12}\n');
});

test('ListFile, FetchFile, SplitText and ExtractText take lines apart', async () => {
  const kept = await run({
    files: { 'day.log': 'at 9 sold Assam\nclosed\n' },
    processors: {
      list: [
        'ListFile',
        { 'Input Directory': 'in', 'File Filter': '[^\\.].*\\.(log|txt)' },
        { schedulingPeriod: '1 min' },
      ],
      fetch: ['FetchFile', { 'File to Fetch': '${absolute.path}/${filename}' }, { ends: ['not.found'] }],
      lines: ['SplitText', { 'Line Split Count': '1' }, { ends: ['original'] }],
      extract: ['ExtractText', { sale: '(\\d+) sold (\\w+)' }],
      json: toJson('sale,sale.2,filename'),
    },
    links: [
      'list>fetch',
      'fetch>lines',
      'lines:splits>extract',
      'extract:matched>json',
      'extract:unmatched>other',
      'json>out',
    ],
  });
  expect(kept).toEqual({ out: [{ sale: '9', 'sale.2': 'Assam', filename: 'day.log' }], other: [{ text: 'closed' }] });
});

test('InvokeHTTP gives the response and the original, and RetryFlowFile gives up', async () => {
  const server = await mockServer(({ url }, response) => {
    if (url.endsWith('Assam')) return [{ price: 4 }, { price: 5 }];
    response.statusCode = 404;
    return {};
  });
  onTestFinished(server.close);
  const kept = await run({
    processors: {
      make: generate([{ name: 'Assam' }, { name: 'Mate' }]),
      call: ['InvokeHTTP', { 'Remote URL': `${server.origin}/\${name}`, 'X-Shop': 'north', 'disable-http2': 'True' }],
      status: ['RouteOnAttribute', { fine: '${invokehttp.status.code:equals(200)}' }, { ends: ['unmatched'] }],
      again: ['RetryFlowFile', { 'maximum-retries': '1' }],
    },
    links: [
      ...['make>call', 'call:Response>prices', 'call:Original>status', 'status:fine>asked'],
      ...['call:No Retry>again', 'call:Retry>call', 'again:retry>call', 'again:retries_exceeded>lost'],
    ],
  });
  expect(kept).toEqual({ prices: [{ price: 4 }, { price: 5 }], asked: [{ name: 'Assam' }], lost: [{ name: 'Mate' }] });
  expect(server.requests.map(({ url }) => url).sort()).toEqual(['/Assam', '/Mate', '/Mate']);
  expect(server.requests[0].headers['x-shop']).toBe('north');
  expect(server.requests[0].headers).not.toHaveProperty('disable-http2');
});

test('lookups in a CSV file and in a table merge, replace and set attributes', async () => {
  const { out } = await run({
    files: { 'lands.csv': 'code,land\nJP,Japan\n' },
    services: {
      lands: ['CSVRecordLookupService', { 'csv-file': 'in/lands.csv', 'lookup-key-column': 'code' }],
      words: ['SimpleKeyValueLookupService', { Sencha: 'green', 12: 'a dozen' }],
    },
    processors: {
      make: generate(TEAS[2]),
      merge: [
        'LookupRecord',
        { 'lookup-service': 'lands', 'result-contents': 'record-fields', 'result-record-path': '/', key: '/origin' },
      ],
      note: ['LookupAttribute', { 'lookup-service': 'words', colour: '${name}' }, { ends: ['unmatched'] }],
      swap: [
        'LookupRecord',
        { 'lookup-service': 'words', 'record-update-strategy': 'replace-existing-values', a: '/name', b: '/stock' },
      ],
      set: ['UpdateRecord', { '/colour': '${colour}', '/shelf': '/top' }],
      trim: ['RemoveRecordField', { first: '/origin', second: '/code' }],
    },
    links: ['make>merge', 'merge>note', 'note:matched>swap', 'swap>set', 'set>trim', 'trim>out'],
  });
  expect(out).toEqual([{ name: 'green', stock: 'a dozen', land: 'Japan', colour: 'green', shelf: '/top' }]);
});

test('ForkRecord, the duplicate filters and the validators', async () => {
  const kept = await run({
    processors: {
      make: generate({ teas: [...TEAS, TEAS[0], { ...TEAS[0], stock: 4 }] }),
      fork: ['ForkRecord', { 'fork-mode': 'extract', teas: '/teas' }, { ends: ['original'] }],
      whole: ['DeduplicateRecord', {}, { ends: ['duplicate'] }],
      read: ['EvaluateJsonPath', { Destination: 'flowfile-attribute', tea: '$.name' }],
      once: ['DetectDuplicate', { 'Cache Entry Identifier': '${tea}' }],
      avro: ['ValidateRecord', avro({ name: 'string', origin: 'string' })],
      json: ['ValidateJson', { 'JSON Schema': '{"properties": {"stock": {"minimum": 5}}}' }, { ends: ['invalid'] }],
    },
    links: [
      ...['make>fork', 'fork:fork>whole', 'whole:non-duplicate>read', 'read:matched>once', 'once:duplicate>repeats'],
      ...['once:non-duplicate>avro', 'avro:invalid>invalid', 'avro:valid>json', 'json:valid>out'],
    ],
  });
  expect(kept).toEqual({ repeats: [{ ...TEAS[0], stock: 4 }], invalid: [TEAS[1]], out: [TEAS[2]] });
});

test('ReplaceText with new JSON, CSV as custom text, and GetHTMLElement', async () => {
  const replace = (text) => ['ReplaceText', { 'Replacement Strategy': 'Always Replace', 'Replacement Value': text }];
  const kept = await run({
    services: { csv: ['CSVReader'] },
    processors: {
      make: generate('id,tea\n7,Assam'),
      split: ['SplitRecord', { 'Record Reader': 'csv' }, { ends: ['original'] }],
      page: replace('{"body": "<b>${tea}</b><b>tea</b>"}'),
      dated: replace('{at: {"$date": 86400000}}'),
      html: ['GetHTMLElement', { 'CSS Selector': 'b', 'Output Type': 'Text' }, { ends: ['element not found'] }],
      json: toJson('HTMLElement'),
    },
    links: [
      'make>split',
      'split:splits>rows',
      'split:splits>page',
      'split:splits>dated',
      'dated>dates',
      'page>html',
      'html>json',
      'json>out',
    ],
  });
  expect(kept).toEqual({
    rows: [{ id: 7, tea: 'Assam' }],
    dates: [{ at: { $date: expect.stringMatching(/^1970-01-02T00:00:00/) } }],
    out: [{ HTMLElement: 'Assam' }, { HTMLElement: 'tea' }],
  });
});

test('whole numbers divide as they did in NiFi, in both languages', async () => {
  const strategy = 'Replacement Value Strategy';
  const { out } = await run({
    processors: {
      make: generate({ total: 7 }),
      path: ['UpdateRecord', { [strategy]: 'record-path-value', '/a': 'divide(/total, 2)' }],
      text: ['UpdateRecord', { [strategy]: 'literal-value', '/total': '${field.value:divide(4)}' }],
    },
    links: ['make>path', 'path>text', 'text>out'],
  });
  expect(out).toEqual([{ total: 1, a: 3 }]);
});
