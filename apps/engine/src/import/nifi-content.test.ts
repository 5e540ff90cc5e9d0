// What NiFi's processors for text, XML and Jolt do after an import, on a real engine.
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { nifiImporter } from '@millrace/importers';
import { builtIn } from '@millrace/processors';
import { describe, expect, onTestFinished, test } from 'vitest';
import { mockServer } from '../../../../test-support/mock-server.ts';
import { nifiDefinition } from '../../../../test-support/nifi-export.ts';
import { generate, getFile, run } from '../../../../test-support/nifi-run.ts';

const LEAVES_BY = {
  ExtractText: 'matched',
  EvaluateXPath: 'matched',
  EvaluateJsonPath: 'matched',
  SplitText: 'splits',
  SplitContent: 'splits',
  SplitXml: 'split',
  SplitJson: 'split',
  InvokeHTTP: 'Response',
};

/** Processors in a row, which ends in the sink `out` unless `last` names the last one's relationships. */
function row(components, last?) {
  const links = components.flatMap(([type], at) => {
    const isLast = at === components.length - 1;
    if (isLast && last) return last.map((name) => `p${at}:${name}>${name}`);
    return `p${at}:${LEAVES_BY[type] ?? 'success'}>${isLast ? 'out' : `p${at + 1}`}`;
  });
  const ended = components.map(([type, properties]) => [type, properties, { ends: ['unmatched', 'original'] }]);
  return { processors: Object.fromEntries(ended.map((it, at) => [`p${at}`, it])), links };
}

const fromFile = (text, components, last?) => run({ files: { 'a.txt': text }, ...row([getFile, ...components], last) });
const texts = (...all) => all.map((text) => ({ text }));
const lines = ['SplitText', { 'Line Split Count': '1' }];
const asRecord = (names) => ['AttributesToJSON', { 'Attributes List': names, Destination: 'flowfile-content' }];
const readJson = ['EvaluateJsonPath', { Destination: 'flowfile-attribute', id: '$.id' }];
const ENTIRE = { 'Evaluation Mode': 'Entire text' };
const replace = (search, value, more = {}) => [
  'ReplaceText',
  { 'Search Value': search, 'Replacement Value': value, ...more },
];
const by = (strategy, more = {}) => ({ 'Replacement Strategy': strategy, ...more });
const jolt = (spec, more = {}) => ['JoltTransformJSON', { 'Jolt Specification': spec, ...more }];

describe('ReplaceText', () => {
  const setAttributes = ['UpdateAttribute', { odd: '$1\\x.', two: '2' }];

  test.each([
    [replace('(\\w)(\\d)', '$2-$1$3\\$1'), '1-a$3$1\n\n2-b$3$1 x.\n'],
    [replace('\\d', '${odd}${none}'), 'a$1\\x.\n\nb$1\\x. x.\n'],
    [replace('\\d', 'US$ \\'), 'aUS$ \\\n\nbUS$ \\ x.\n'],
    [replace('${odd:substring(3)}|${two}', ''), 'a1\n\nb \n'],
    [replace('\\n+', ';', ENTIRE), 'a1;b2 x.;'],
    [replace('(?s)(^.*$)', '<$1>', ENTIRE), '<a1\n\nb2 x.\n>'],
    [replace('(?s)(^.*$)', 'say \\"${two}\\"', ENTIRE), 'say "2"'],
    [replace('\\.$', '!', ENTIRE), 'a1\n\nb2 x!\n'],
    [replace('^(\\w)', '[$0]'), '[a]1\n\n[b]2 x.\n'],
    [replace('(\\w)(?=\\d)', '$1, '), 'a, 1\n\nb, 2 x.\n'],
    [replace('\\d\\s+', '_'), 'a_\nb_x.\n'],
    [replace('\\d', '#', { 'Line-by-Line Evaluation Mode': 'Except-First-Line' }), 'a1\n\nb# x.\n'],
    [replace('.', '$1${two}', by('Literal Replace')), 'a1\n\nb2 x$12\n'],
    [replace('1', '$1', by('Literal Replace', { 'Line-by-Line Evaluation Mode': 'First-Line' })), 'a$1\n\nb2 x.\n'],
    [replace('', '${two};', by('Prepend')), '2;a1\n2;\n2;b2 x.\n'],
    [replace('', '0', by('Append')), 'a10\n0\nb2 x.0\n'],
    [replace('', 'end', by('Append', ENTIRE)), 'a1\n\nb2 x.\nend'],
    [replace('', '', by('Surround', { 'Text to Prepend': "'", 'Text to Append': '$1' })), "'a1$1\n'$1\n'b2 x.$1\n"],
    [replace('', '/${two}', by('Always Replace', ENTIRE)), '/2'],
    [replace('', '${two:plus(1)}', by('Always Replace', ENTIRE)), '3'],
    [replace('', '', by('Always Replace', ENTIRE)), ''],
  ])('%j', async (component, expected) => {
    expect(await fromFile('a1\n\nb2 x.\n', [setAttributes, component])).toEqual({ out: texts(expected) });
  });

  test('makes JSON of lines, for a processor that reads JSON', async () => {
    const toJson = replace('^(\\w+) (\\d+)$', '{"id": $2, "tea": "$1"}');
    expect(await fromFile('Assam 7\r\nSencha 8\r\n', [lines, toJson, readJson])).toEqual({
      out: [
        { id: 7, tea: 'Assam' },
        { id: 8, tea: 'Sencha' },
      ],
    });
  });

  test("edits a record's JSON", async () => {
    const split = ['SplitJson', { 'JsonPath Expression': '$.*' }];
    const rename = replace('"text"', '"id"', by('Literal Replace'));
    expect(await fromFile('[{"text": 1, "n": [2]}]', [split, rename, readJson])).toEqual({ out: [{ id: 1, n: [2] }] });
  });

  test('a file is written as text', async () => {
    const { processors, links } = row([getFile, replace(';', ','), ['PutFile', { Directory: 'out' }]]);
    processors.p2[2].ends.push('success');
    const { folder } = await run({ files: { 'a.csv': 'a;b\n1;2\n' }, processors, links: links.slice(0, -1) });
    const [name] = readdirSync(path.join(folder, 'out'));
    expect(readFileSync(path.join(folder, 'out', name), 'utf8')).toBe('a,b\n1,2\n');
  });
});

describe('ExtractText', () => {
  test.each([
    [{ x: '(?s)(^.*$)' }, 'x', { x: 'id=1\nid=22\n' }],
    [{ x: '=(\\d+)$' }, 'x,x.0', { x: '22', 'x.0': '=22' }],
    [
      {
        x: 'ID=(\\d+) # digits',
        'Enable Case-insensitive Matching': 'true',
        'Permit Whitespace and Comments in Pattern': 'true',
      },
      'x',
      { x: '1' },
    ],
    [
      { x: '(\\w+)=(\\d+)', 'Enable repeating capture group': 'true' },
      'x,x.2,x.4',
      { x: 'id', 'x.2': '1', 'x.4': '22' },
    ],
    [{ x: 'id=(?<n>\\d+)', 'extract-text-enable-named-groups': 'true' }, 'x,x.n', { x: 'id=1', 'x.n': '1' }],
    [{ x: '(?<=id=)(\\d)\\1' }, 'x,x.0', { x: '2', 'x.0': '22' }],
  ])('%j', async (properties, names, expected) => {
    expect(await fromFile('id=1\nid=22\n', [['ExtractText', properties], asRecord(names)])).toEqual({
      out: [expected],
    });
  });

  test('takes a header before SplitText takes the lines', async () => {
    const label = replace('', '${head}: ', by('Prepend'));
    const kept = await fromFile('teas\nAssam\n\n', [['ExtractText', { head: '^(\\w+)' }], lines, label]);
    expect(kept).toEqual({ out: texts('teas: teas', 'teas: Assam') });
  });

  test('takes all of a response, or of a record', async () => {
    const server = await mockServer((_request, response) => void response.end('abc.def'));
    onTestFinished(server.close);
    const all = ['ExtractText', { all: '(.*)' }];
    const fetched = await run(row([generate(''), ['InvokeHTTP', { 'HTTP URL': server.origin }], all, asRecord('all')]));
    expect(fetched).toEqual({ out: [{ all: 'abc.def' }] });
    expect(await fromFile('{"id":1.50}', [readJson, all, asRecord('all')])).toEqual({ out: [{ all: '{"id":1.50}' }] });
  });
});

test('RouteOnContent sends a copy to each match', async () => {
  const routes = { 'Match Requirement': 'content must contain match', green: 'Sen\\w+', failure: '${tea}' };
  const components = [lines, ['UpdateAttribute', { tea: 'a.' }], ['RouteOnContent', routes]];
  expect(await fromFile('Sencha.\nSencha\nAssam\n', components, ['green', 'failure', 'unmatched'])).toEqual({
    green: texts('Sencha.', 'Sencha'),
    failure: texts('Sencha.'),
    unmatched: texts('Assam'),
  });
  const exact = await fromFile('7\n7a\n', [lines, ['RouteOnContent', { digits: '\\d+' }]], ['digits']);
  expect(exact).toEqual({ digits: texts('7') });
});

test.each([
  [{ 'Matching Strategy': 'Starts With', 'Ignore Case': 'true', hit: 'WARN' }, [' warn: low', 'WARN']],
  [{ 'Matching Strategy': 'Contains', hit: 'low' }, [' warn: low']],
  [
    { 'Matching Strategy': 'Matches Regular Expression', 'Ignore Leading/Trailing Whitespace': 'false', hit: '\\S.*' },
    ['WARN', 'ok'],
  ],
  [{ 'Matching Strategy': 'Satisfies Expression', hit: '${line:length():lt(3)}' }, ['ok']],
  [
    {
      'Matching Strategy': 'Equals',
      'Routing Strategy': "Route to 'matched' if lines matches any condition",
      a: 'ok',
      b: 'WARN',
    },
    ['WARN', 'ok'],
  ],
])('RouteText %j', async (properties, expected) => {
  const name = 'hit' in properties ? 'hit' : 'matched';
  // ExtractText makes the source read the file whole.
  for (const before of [[], [['ExtractText', { any: '(.)' }]]]) {
    const kept = await fromFile(' warn: low\nWARN\nok\n', [...before, ['RouteText', properties]], [name]);
    expect(kept).toEqual({ [name]: texts(...expected) });
  }
});

test('ScanAttribute looks attributes up in a list of terms', async () => {
  const scan = ['ScanAttribute', { 'Attribute Pattern': 'id|other', 'Dictionary File': 'in/.terms' }];
  const group = row([generate([{ id: 'a b' }, { id: 'a' }, { id: 7 }]), readJson, scan], ['matched', 'unmatched']);
  expect(await run({ files: { '.terms': 'a b\n7\n' }, ...group })).toEqual({
    matched: [{ id: 'a b' }, { id: 7 }],
    unmatched: [{ id: 'a' }],
  });
});

test.each([
  [{ 'Byte Sequence': '2e2e' }, ['a', 'b\nc']],
  [{ 'Byte Sequence Format': 'Text', 'Byte Sequence': '..', 'Keep Byte Sequence': 'true' }, ['a..', 'b\nc..']],
])('SplitContent %j', async (properties, expected) => {
  expect(await fromFile('a..b\nc..', [['SplitContent', properties]])).toEqual({ out: texts(...expected) });
});

test('SplitXml and EvaluateXPath take a document apart', async () => {
  const xml =
    '<?xml version="1.0"?>\n<shop><teas>\n<tea id="1"><name>Assam</name><name>Black</name></tea><tea id="2"/></teas></shop>';
  const split = ['SplitXml', { 'Split Depth': '2' }];
  const paths = ['EvaluateXPath', { Destination: 'flowfile-attribute', id: '/tea/@id', name: '//name' }];
  expect(await fromFile(xml, [split, paths, asRecord('id,name')])).toEqual({
    out: [
      { id: '1', name: 'Assam' },
      { id: '2', name: '' },
    ],
  });
  expect(await fromFile(xml, [split, ['EvaluateXPath', { first: '/tea/name[1]' }]], ['matched', 'unmatched'])).toEqual({
    matched: texts('<name>Assam</name>'),
    unmatched: texts('<tea id="2"/>'),
  });
});

describe('Jolt', () => {
  const TEAS = '[{"id": 1, "tea": {"name": "Assam"}}, {"id": 2}]';

  test('a spec for a list, with comments and expressions', async () => {
    const spec = `[ // rename
      {"operation": "shift", "spec": {"*": {"id": "[&1].key"}}}, /* then */
      {"operation": "default", "spec": {"*": {"from": "//\${filename:append("!")}"}}}]`;
    expect(await fromFile(TEAS, [jolt(spec)])).toEqual({ out: [1, 2].map((key) => ({ key, from: '//a.txt!' })) });
  });

  test('a lone operation, by record', async () => {
    const properties = {
      'jolt-record-transform': 'jolt-transform-shift',
      'jolt-record-spec': '{"tea": {"*": "&1_&"}}',
    };
    const group = row([getFile, ['JoltTransformRecord', { ...properties, 'Record Reader': 'json' }]]);
    const kept = await run({ files: { 'a.txt': TEAS }, services: { json: ['JsonTreeReader'] }, ...group });
    expect(kept).toEqual({ out: [{ tea_name: 'Assam' }] });
  });
});

test.each([
  [{}, { 'a.b': [{ 'c.d': 1 }] }],
  [{ 'flatten-mode': 'normal', 'flatten-json-separator': '_' }, { 'a_b[0]_c_d': 1 }],
  [{ 'flatten-mode': 'dot notation' }, { 'a.b.0.c.d': 1 }],
])('FlattenJson %j', async (properties, flat) => {
  const [record, flatten] = [{ a: { b: [{ c: { d: 1 } }] } }, ['FlattenJson', properties]];
  expect(await fromFile(JSON.stringify(record), [flatten])).toEqual({ out: [flat] });
  const nest = ['FlattenJson', { ...properties, 'Return Type': 'unflatten' }];
  expect(await fromFile(JSON.stringify(flat), [nest])).toEqual({ out: [record] });
});

const toCsv = ['ConvertRecord', { 'Record Reader': 'json', 'Record Writer': 'csv' }];
const toList = ['ConvertRecord', { 'Record Reader': 'json', 'Record Writer': 'list' }];

test.each([
  [[toCsv, ['ExtractText', { head: '(.*)' }]], 'the text of records'],
  [[replace(';', ','), ['ConvertRecord', { 'Record Reader': 'table' }]], 'then read as records'],
  [[toList, replace('^(\\[.*\\])$', '{"rows": $1}')], 'brackets around a list'],
  [[toList, jolt('[{"operation": "shift", "spec": {"*": {"id": "ids[]"}}}]')], 'gathers'],
  [[toList, jolt('[{"operation": "shift", "spec": {"0": {"id": "id"}}}]')], 'gathers'],
  [[jolt('/etc/nifi/spec.json')], 'in a file'],
  [[jolt('[{"operation": "com.example.Own"}]')], 'class of its own'],
  [[replace('(a)', "${'$1':toUpper()}")], "pattern's groups"],
  [[['ExtractText', { x: '(a++)' }]], 'possessive'],
  [[['RouteOnContent', { x: '(?!a)' }]], 'look-around'],
  [
    [
      ['RouteText', { 'Matching Strategy': 'Contains', a: 'a' }],
      ['LogMessage', { 'log-message': '${RouteText.Route}' }],
    ],
    'RouteText.',
  ],
])('what would change its meaning stays a placeholder (%#)', (components, reason) => {
  const services = {
    json: ['JsonTreeReader'],
    list: ['JsonRecordSetWriter'],
    csv: ['CSVRecordSetWriter'],
    table: ['CSVReader'],
  };
  const { flow, report } = nifiImporter.convert(
    nifiDefinition({ services, ...row([getFile, ...components]) }),
    builtIn.catalogue(),
    '',
  );
  expect(Object.values(flow.processors).filter(({ type }) => type.startsWith('nifi:'))).toHaveLength(1);
  expect(report.findings).toContainEqual(
    expect.objectContaining({ kind: 'manual', message: expect.stringContaining(reason) }),
  );
});
