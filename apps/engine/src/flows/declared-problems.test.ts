import { flowSchema } from '@millrace/flow';
import { builtIn } from '@millrace/processors';
import { expect, test } from 'vitest';
import { prepareFlow } from './prepare.ts';

const client = { type: 'LdesClient', config: { url: 'https://example.org/stream' } };

function prepared(
  source,
  output,
  relationships = ['success'],
  step = { type: 'Merge', config: { fields: { seen: true } } },
) {
  const processors = {
    source,
    tag: step,
    save: { type: 'WriteFile', config: { path: 'out.jsonl', ...output } },
    other: { type: 'GenerateRecords' },
    saveOther: { type: 'WriteFile', config: { path: 'other.jsonl' } },
  };
  const connections = [
    { from: 'source', to: 'tag', relationships },
    { from: 'tag', to: 'save', relationships: step.discard && ['unique'] },
    { from: 'other', to: 'saveOther' },
  ];
  const flow = flowSchema.parse({ millrace: 1, processors, connections });
  return prepareFlow({ file: 'a.json', flow, registry: builtIn });
}

const settingsOf = (...flow) => prepared(...flow).bound.processors.save.config;

function problemsOf(...flow) {
  return prepared(...flow).problems.map(({ severity, code, path }) => `${severity} ${code} ${path.join('.')}`);
}

test.each([
  [client],
  [{ type: 'MongoQuery', config: { collection: 'visits', onlyNewBy: 'at' } }],
  [{ type: 'Crawl', config: { seeds: ['https://example.org/'] } }, ['new', 'updated', 'removed']],
  [{ type: 'ReadFile', config: { path: '*.csv', emit: 'changes' } }, ['new', 'updated', 'removed']],
])('a file keeps what earlier runs of $type gave, or replacing it is pointed out', (source, relationships) => {
  expect(settingsOf(source, {}, relationships).mode).toBe('append');
  expect(settingsOf(source, { path: '${id}.xlsx' }, relationships).mode).toBe('roll');
  expect(problemsOf(source, {}, relationships)).toEqual([]);
  expect(problemsOf(source, { mode: 'replace' }, relationships)).toEqual([
    'warning earlier_output_replaced processors.save.config.mode',
  ]);
});

test('outputs that keep earlier records, and sources that emit everything, are fine', () => {
  for (const output of [{ mode: 'append' }, { mode: 'roll' }, { path: '-' }, { path: '${id}.json' }])
    expect(problemsOf(client, output)).toEqual([]);
  expect(problemsOf({ type: 'MongoQuery', config: { collection: 'visits' } }, {})).toEqual([]);
});

test.each([
  ['flow', 'append'],
  ['run', undefined],
])('behind a Deduplicate with the scope %s, the mode is %s', (scope, mode) => {
  const step = { type: 'Deduplicate', config: { scope }, discard: ['duplicate'] };
  const { processors } = prepared({ type: 'GenerateRecords' }, {}, ['success'], step).bound;
  expect([processors.save.config.mode, processors.saveOther.config.mode]).toEqual([mode, undefined]);
});

test('a workbook shows dates in the zone that they were read in, if there is just one', () => {
  const read = (timeZone) => ({
    type: 'ReadFile',
    config: { path: 'a.csv', types: { day: 'date' }, ...(timeZone && { timeZone }) },
  });
  const convert = { type: 'UpdateRecord', config: { set: { at: "${at:toDate('dd/MM/yyyy', 'Asia/Tokyo')}" } } };
  const book = { path: 'a.xlsx' };
  expect(settingsOf(read('Europe/Berlin'), book).timeZone).toBe('Europe/Berlin');
  expect(settingsOf(read('Europe/Berlin'), { ...book, timeZone: 'UTC' }).timeZone).toBe('UTC');
  expect(settingsOf(read(), book, undefined, convert).timeZone).toBe('Asia/Tokyo');
  expect(problemsOf(read('Europe/Berlin'), book, undefined, convert)).toEqual([
    'warning several_time_zones processors.save.config.timeZone',
  ]);
});
