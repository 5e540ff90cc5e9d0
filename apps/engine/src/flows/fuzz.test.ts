import { readdirSync, readFileSync } from 'node:fs';
import { formatFlow, readFlow } from '@millrace/flow';
import { formatTestFile, readTestFile } from '@millrace/flow/test-file';
import { ImportRefusal, importerFor } from '@millrace/importers';
import { builtIn } from '@millrace/processors';
import { stringify } from '@millrace/records';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { damaged, fuzzing, reshaped } from '../../../../test-support/fuzz.ts';
import { nifiDefinition, nifiTemplate } from '../../../../test-support/nifi-export.ts';
import { prepareFlow } from './prepare.ts';

const names = readdirSync('flows').filter((name) => name.endsWith('.json'));
const examples = (areTests) =>
  names.filter((name) => name.endsWith('.test.json') === areTests).map((name) => readFileSync(`flows/${name}`, 'utf8'));
const PIECES = [...'{}[]",:\\ \n\0<>/&\'-=', '/*', '--', '&#0;', '__proto__'];
const spoilt = (texts) =>
  fc.oneof({ arbitrary: reshaped(texts), weight: 4 }, { arbitrary: damaged(texts, PIECES), weight: 1 });
const check = (flow) => prepareFlow({ file: 'flows/flow.json', flow, registry: builtIn });

test('a spoilt flow is checked without a throw, and can be saved', () => {
  const ofEachType = [...builtIn.processors.values()].flatMap(({ type, examples: uses }) =>
    uses.map(({ config }) => JSON.stringify({ millrace: 1, processors: { it: { type, config } } })),
  );
  fc.assert(
    fc.property(fc.oneof(spoilt(examples(false)), spoilt(ofEachType)), (text) => {
      const { flow, problems } = readFlow(text);
      if (!flow) return void expect(problems).not.toEqual([]);
      check(flow);
      expect(readFlow(formatFlow(flow)).problems).toEqual([]);
    }),
    fuzzing(200),
  );
});

test('a record of a test that is null is a problem', () => {
  const text = '{"millraceTest": 1, "tests": [{"name": "a", "input": {"read": [null]}, "expect": {"read": 1}}]}';
  expect(readTestFile(text).problems).toMatchObject([{ line: 1 }]);
});

test('a test file may spell its format 1.0, as a flow may', () => {
  expect(readTestFile('{"millraceTest": 1.0, "tests": [{"name": "a", "expect": {"read": 1}}]}').problems).toEqual([]);
});

test('a spoilt test file gives problems, or tests that can be saved', () => {
  fc.assert(
    fc.property(spoilt(examples(true)), (text) => {
      const { file, problems } = readTestFile(text);
      if (file) expect(stringify(readTestFile(formatTestFile(file)).file)).toBe(stringify(file));
      else expect(problems).not.toEqual([]);
    }),
    fuzzing(150),
  );
});

const plugins =
  'workflow_multiplex,http_import,csv_import,mongodb_query_units,elastic_import,workflow_merge,workflow_omit,' +
  'workflow_pick,mongodb_store,elastic_export,video_search,tap_writef,workflow_multiplex_end,tap_printf';
const SUGARCUBE = JSON.stringify({
  name: 'Weirs',
  plugins: plugins.split(','),
  queries: [
    { type: 'http_url', term: 'http://a.test/' },
    { type: 'glob_pattern', term: '*.csv' },
  ],
  workflow: { multiplex_size: 2, omit_fields: 'a,b', pick_fields: ['c'] },
  csv: { id_fields: 'd', delimiter: ';' },
  mongodb: { uri: 'mongodb://me:pw@db.test/a' },
  elastic: { host: 'search.test', port: 9200, index: 'units' },
  video: { api_key: 'k' },
  tap: { limit: 2, select: 'data,stats', exclude: 'e', filename: 'out.json' },
});
const NIFI = {
  services: { csv: ['CSVReader', { 'Value Separator': ';' }], json: ['JsonRecordSetWriter', {}] },
  processors: {
    get: ['GetFile', { 'Input Directory': '/in', 'File Filter': '.*\\.csv' }, { schedulingPeriod: '5 min' }],
    set: ['UpdateRecord', { 'Record Reader': 'csv', 'Record Writer': 'json', '/a': '${field.value:toUpper()}' }],
    ask: ['InvokeHTTP', { 'HTTP URL': 'http://a.test/${id}', 'HTTP Method': 'POST' }],
    put: ['PutFile', { Directory: '/out' }],
  },
  links: ['get>set', 'set>ask', 'ask:Response>put'],
};

test.each([
  ['Sugarcube config', spoilt([SUGARCUBE])],
  [
    'Sugarcube command',
    damaged(
      [
        `sugarcube -p ${plugins} -Q 'a:b c' --csv.id_fields=d --workflow.omit_fields a --workflow.pick_fields "b" \\\n --tap.limit 2`,
      ],
      PIECES,
    ),
  ],
  ['NiFi definition', spoilt([nifiDefinition(NIFI)])],
  ['NiFi template', damaged([nifiTemplate(NIFI)], PIECES)],
])('a spoilt %s is refused clearly, or becomes a flow that can be saved', (_, texts) => {
  let imported = 0;
  fc.assert(
    fc.property(texts, (text) => {
      try {
        const result = importerFor(text)?.convert(text, builtIn.catalogue(), 'Unnamed');
        if (!result) return;
        imported++;
        check(result.flow);
        expect(readFlow(formatFlow(result.flow)).problems).toEqual([]);
      } catch (error) {
        if (!(error instanceof ImportRefusal)) throw error;
      }
    }),
    fuzzing(40),
  );
  expect(imported).toBeGreaterThan(0);
});
