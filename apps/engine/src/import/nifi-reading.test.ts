import { formatFlow, isError, NODE_WIDTH, nodeHeight, overlap, readFlow, reportLines } from '@millrace/flow';
import { ImportRefusal, importerFor, nifiImporter } from '@millrace/importers';
import { builtIn } from '@millrace/processors';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { nifiDefinition, nifiTemplate } from '../../../../test-support/nifi-export.ts';
import { scratchFolder } from '../../../../test-support/scratch-folder.ts';
import { prepareFlow } from '../flows/prepare.ts';

function convert(text) {
  const { flow, report } = nifiImporter.convert(text, builtIn.catalogue(), 'Unnamed');
  const errors = prepareFlow({ file: 'flow.json', flow, registry: builtIn }).problems.filter(isError);
  return { flow, report: reportLines(report).join('\n'), codes: errors.map(({ code }) => code) };
}

const SHOP = {
  services: {
    pool: ['DBCPConnectionPool', { URL: 'jdbc:h2:tcp://db/shop;password=marker-1', Password: 'marker-2' }],
    csv: ['CSVReader', { 'Value Separator': ';' }],
  },
  processors: {
    get: ['GetFile', { 'Input Directory': '/in' }, { schedulingPeriod: '5 min', name: 'Get orders' }],
    sql: [
      'PutSQL',
      { pool: 'pool', Statement: 'INSERT ${id}', 'sasl.auth': 'false' },
      { ends: ['success'], position: { x: 0, y: 600 } },
    ],
    log: ['LogAttribute', {}, { ends: ['success'], position: { x: 500, y: 600 }, comments: 'Ask *first*' }],
  },
  funnels: ['join', 'dump'],
  labels: [
    { label: 'Nightly\nSee https://me:marker-3@wiki.test/', position: { x: -300, y: 0 }, width: 200, height: 80 },
  ],
  groups: {
    Tidy: {
      position: { x: 0, y: 300 },
      variables: { town: 'Mons' },
      inputPorts: ['in'],
      outputPorts: ['out'],
      processors: {
        tag: ['UpdateRecord', { 'record-reader': 'csv', '/town': '${town}' }, { ends: ['failure'] }],
        sort: ['RouteOnAttribute', { big: '${total:gt(9)}' }, { ends: ['unmatched'] }],
        call: [
          'InvokeHTTP',
          { 'HTTP URL': 'https://api.test/${id}', Authorization: 'Bearer marker-4', 'Request Username': 'shop' },
        ],
      },
      links: ['in>tag', 'tag>sort', 'sort:big>call', 'call:Response>out', 'call:Failure>dump'],
    },
  },
  links: [
    ['get>in', {}],
    'out>join',
    [
      'join>sql',
      { backPressureObjectThreshold: 500, backPressureDataSizeThreshold: '20 MB', flowFileExpiration: '1 hour' },
    ],
    'join>log',
    'sql:retry>sql',
  ],
};

describe.each([nifiDefinition, nifiTemplate])('%o', (exported) => {
  const { flow, report, codes } = convert(exported(SHOP));

  test('dissolves funnels and ports, and keeps limits, schedules and ended relationships', () => {
    expect(flow.connections).toEqual([
      { from: 'call', to: 'log' },
      { from: 'call', to: 'sql', limit: 500, limitBytes: '20 MB' },
      { from: 'get-orders', to: 'tag', relationships: ['new', 'updated'] },
      { from: 'sort', to: 'call', relationships: ['big'] },
      { from: 'sql', to: 'sql', relationships: ['retry'] },
      { from: 'tag', to: 'sort' },
    ]);
    expect(flow.processors['get-orders']).toMatchObject({
      name: 'Get orders',
      schedule: { every: '5 min' },
      config: { path: '/in/**/*', format: 'csv', delimiter: ';', types: 'infer', emit: 'changes' },
    });
    expect(flow.processors.tag).toMatchObject({ discard: ['failure'], config: { set: { '/town': '#{town}' } } });
    expect(flow.processors.call.discard).toBeUndefined();
    expect(report).toContain('"sql": Records in its queue do not expire.');
  });

  test('keeps the settings of a placeholder, and no password', () => {
    expect(flow.processors.sql).toMatchObject({
      type: 'nifi:PutSQL',
      discard: ['success'],
      config: { Statement: 'INSERT ${id}', 'sasl.auth': false, pool: { settings: { Password: '#{pool_password}' } } },
    });
    expect(formatFlow(flow) + report).not.toContain('marker');
    expect(Object.values(flow.parameters).filter(({ secret }) => secret)).toHaveLength(4);
    expect(new Set(codes)).toEqual(new Set(['placeholder', 'parameter_without_value']));
  });

  test('opens a group in its place, and moves what is below it out of the way', () => {
    const { positions, groups, notes } = flow.layout;
    expect(groups).toEqual({ tidy: { name: 'Tidy', processors: ['call', 'sort', 'tag'] } });
    const column = Object.keys(positions).filter((id) => positions[id].x === 0);
    expect(column.sort((a, b) => positions[a].y - positions[b].y)).toEqual([
      'get-orders',
      'tag',
      'sort',
      'call',
      'sql',
    ]);
    expect(positions.log).toEqual({ x: 500, y: positions.sql.y });
    const boxes = Object.values(positions).map((at) => ({ ...at, width: NODE_WIDTH, height: nodeHeight(3) }));
    expect(boxes.filter((box) => boxes.some((other) => other !== box && overlap(box, other)))).toEqual([]);
    expect(Object.values(notes).map(({ text }) => text)).toEqual([
      expect.stringMatching(/^Nightly {2}\nSee /),
      'log: Ask \\*first\\*',
    ]);
  });
});

const sole = (...processor) => convert(nifiDefinition({ processors: { only: processor } }));

test.each([
  ['0 0/15 6-18 ? * 2-6', '1.28.1', '0-59/15 6-18 * * 1-5'],
  ['0 0/15 6-18 ? * 2-6', '2.4.0', '0-59/15 6-18 * * 2-6'],
  ['30 5 4 1/2 * ? *', '1.9.2', '30 5 4 1-31/2 * *'],
  ['0 0 6 1-7 * MON', '2.4.0', '0 6 1-7 * +MON'],
  ['0 0 9 ? * 6#3', '1.9.2', '0 9 * * 5#3'],
])('the cron schedule %s of NiFi %s', (schedulingPeriod, version, cron) => {
  const more = { schedulingStrategy: 'CRON_DRIVEN', schedulingPeriod, bundle: { version }, ends: ['success'] };
  expect(sole('GenerateFlowFile', {}, more)).toMatchObject({
    flow: { processors: { only: { schedule: { cron } } } },
    codes: [],
  });
});

test('each group has the parameters of its context, and inherits the rest', () => {
  const group = (id, parameterContextName) => ({
    parameterContextName,
    processors: { [id]: ['UpdateAttribute', { a: "#{host} #{'api key'} ##{host} ${#{host}:length()} #{lost}" }] },
  });
  const parameterContexts = {
    Base: {
      parameters: [
        { name: 'host', value: 'one' },
        { name: 'api key', sensitive: true },
      ],
      inheritedParameterContexts: ['Test'],
    },
    Test: { parameters: [{ name: 'host', value: 'two' }], inheritedParameterContexts: ['Base'] },
  };
  const { flow, report } = convert(
    nifiDefinition({ groups: { A: group('a', 'Base'), B: group('b', 'Test') }, top: { parameterContexts } }),
  );
  expect(flow.parameters).toEqual({
    host: { default: 'one' },
    'host-2': { default: 'two' },
    'api key': { secret: true },
    lost: {},
  });
  expect(flow.processors.b.config.set.a).toBe("#{host-2} #{api key} ##{host} ${literal('#{host-2}'):length()} #{lost}");
  expect(report).toContain('"lost": This parameter has no value.');
});

test.each([
  [
    'UpdateAttribute',
    {},
    { annotationData: '<criteria><rules><name>Late</name></rules></criteria>' },
    'advanced rules',
  ],
  [
    'PutMongo',
    { 'Mongo URI': 'mongodb://db', 'Mongo Collection Name': 'a', Mode: 'update', 'Update Mode': 'operators' },
    {},
    'Update Mode',
  ],
  ['QueryRecord', { all: 'SELECT timestampadd(day, 1, sold) FROM FLOWFILE' }, {}, 'SQL'],
  ['SplitJson', { 'JsonPath Expression': '$.a[?(@.b)]' }, {}, 'JSONPath'],
  ['GetFile', { 'Input Directory': '/in', 'Path Filter': '\\d+' }, {}, 'Path Filter'],
  ['RouteOnAttribute', { some: '${record.count:gt(9)}' }, {}, 'attribute record.count'],
  ['constructor', JSON.parse('{"__proto__": "kept"}'), {}, 'no equivalent'],
])('%s is a placeholder where converting it would change its results', (type, properties, more, why) => {
  const { flow, report } = sole(type, properties, more);
  expect(flow.processors.only.type).toBe(`nifi:${type}`);
  expect(Object.values(flow.processors.only.config)).toEqual(expect.arrayContaining(Object.values(properties)));
  expect(report).toMatch(new RegExp(`Needs a person:\n- "only": .*${why}`));
});

test('a request that waited for input does not become a source', () => {
  const processors = {
    read: ['EvaluateJsonPath', { Destination: 'flowfile-attribute', id: '$.id' }],
    alert: ['InvokeHTTP', { 'HTTP URL': 'http://api.test/', 'HTTP Method': 'DELETE' }],
  };
  const { flow } = convert(nifiDefinition({ processors, links: ['read:unmatched>alert'] }));
  expect(flow).toMatchObject({ connections: [], processors: { alert: { disabled: true } } });
});

test('tells of dates and of the environment', () => {
  const { report } = sole('UpdateAttribute', { day: "${now():format('yyyy')}", home: '${SHOP_HOME}' });
  expect(report).toMatch(/Dates are in UTC.*\n.*SHOP_HOME.*never comes from the environment/);
});

test('names the settings that it leaves, the ports that lead outside, and records that had nowhere to go', () => {
  const { flow, report } = convert(
    nifiDefinition({
      processors: {
        get: ['GetFile', { 'Input Directory': '/in', 'Minimum File Age': '1 hour' }],
        call: ['InvokeHTTP', { 'HTTP URL': 'http://api.test/' }, { scheduledState: 'DISABLED' }],
      },
      inputPorts: ['orders'],
      funnels: ['park'],
      links: ['get>park', 'orders>call'],
    }),
  );
  expect(report).toContain('"get": These settings are not carried over: Minimum File Age.');
  expect(report).toContain('"get": "success" ended in a queue that nothing took from.');
  expect(flow.processors).toMatchObject({ orders: { type: 'Input' }, call: { disabled: true } });
  expect(flow.connections).toEqual([{ from: 'orders', to: 'call' }]);
});

describe('a refusal', () => {
  const many = (count, make) => Array.from({ length: count }, (_, n) => make(n));
  const allToAll = {
    processors: Object.fromEntries(many(1500, (n) => [`p${n}`, ['Wait']])),
    funnels: ['hub'],
    links: many(1500, (n) => [`p${n}>hub`, `hub>p${n}`]).flat(),
  };

  test.each([
    ['empty_file', ' \n', /empty/],
    ['not_text', '\u001f\ufffd\b\0', /Unpack it/],
    ['not_nifi', 'id,name\n1,Assam\n', /Download flow definition/],
    ['not_nifi', '{"nodes": [], "connections": {}}', /neither/],
    ['not_nifi', '<html><body/></html>', /neither/],
    ['invalid_json', nifiDefinition(SHOP).slice(0, -9), /cut off/],
    ['invalid_xml', nifiTemplate(SHOP).slice(0, 900), /Line \d+.*cut off/],
    ['invalid_xml', '<template><name>&other;</name></template>', /entity/],
    ['too_deep', '<a>'.repeat(500), /120 levels/],
    ['too_deep', '{"flowContents":'.repeat(500), /100 levels/],
    ['damaged_export', '{"flowContents": {"processors": [{"identifier": "a"}]}}', /no type/],
    ['empty_export', '{"flowContents": {}}', /no processors/],
    ['too_large', nifiDefinition({ funnels: many(5001, String) }), /at most 5000/],
    ['too_large', nifiDefinition(allToAll), /too intricate/],
  ])('%s (%#)', (code, text, message) => {
    expect(() => convert(text)).toThrow(expect.objectContaining({ code, message: expect.stringMatching(message) }));
  });

  test('of an external entity, which is not read', async () => {
    const folder = await scratchFolder({ 'private.txt': 'marker-5' });
    const doctype = `<!DOCTYPE template [<!ENTITY name SYSTEM "file://${folder}/private.txt">]>`;
    const text = nifiTemplate(SHOP).replace('<template>', `${doctype}<template>`).replace('Shop', '&name;');
    expect(() => convert(text)).toThrow(expect.objectContaining({ code: 'xml_doctype' }));
  });
});

test('an export is told from a flow file, even if it is cut off', () => {
  for (const text of [nifiDefinition(SHOP), `\ufeff${nifiTemplate(SHOP)}`])
    expect(importerFor(text.slice(0, 99))).toBe(nifiImporter);
  expect(importerFor('{"millrace": 1, "processors": {"rootGroup": {}}}')).toBeUndefined();
});

test('a mutated export gives a flow that opens, or a refusal', () => {
  const types =
    'GetFile PutFile GenerateFlowFile InvokeHTTP GetMongo PutMongoRecord LookupRecord QueryRecord SplitJson ReplaceText ExtractText ValidateRecord CSVReader';
  const pieces = fc.oneof(
    fc.constantFrom(
      '',
      'null',
      '[]',
      '{}',
      '1e999',
      '-1',
      '__proto__',
      'constructor',
      '${',
      '#{',
      '#{a}',
      '}',
      '\\\\',
      "'",
      'csv',
      'join',
      'in',
      '\u{1d4b3}',
    ),
    fc.constantFrom(...types.split(' ')),
    fc.string({ maxLength: 4 }),
  );
  const texts = [nifiDefinition(SHOP), nifiTemplate(SHOP)];
  const outcomes = new Set();
  const mutations = fc.array(fc.tuple(fc.nat(), pieces), { minLength: 1, maxLength: 6 });
  fc.assert(
    fc.property(fc.constantFrom(...texts), mutations, (original, changes) => {
      const text = changes.reduce((current, [at, piece]) => {
        const words = [...current.matchAll(/(?<!<\/?|<\/?\w+)[\w$#]+/g)];
        const { 0: word, index } = words[at % words.length];
        return current.slice(0, index) + piece + current.slice(index + word.length);
      }, original);
      try {
        expect(readFlow(formatFlow(convert(text).flow)).problems).toEqual([]);
        outcomes.add('flow');
      } catch (error) {
        if (!(error instanceof ImportRefusal)) throw error;
        outcomes.add('refusal');
      }
    }),
    { seed: 8, numRuns: 200 },
  );
  expect(outcomes.size).toBe(2);
});
