import { ExactNumber } from '@millrace/records';
import { expect, test } from 'vitest';
import { fieldsOf, isUnseen, suggestTypes } from './sample-fields.ts';
import { isRelevant, kindOf } from './schema.ts';

const samples = fieldsOf(
  [
    { zip: '02134', units: '4', price: '2', day: '2031-05-06', buyer: { 'a.b': null }, id: { $oid: 'a'.repeat(24) } },
    { zip: '90210', units: '', price: '2.50', items: [{ sku: 'x' }] },
  ].map((record) => ({ record: JSON.stringify(record) })),
);

test('samples give each field with its type and presence', () => {
  expect(samples.fields.map(({ path, type, values }) => `${path} ${type} ${values.length}`)).toEqual([
    'zip text 2',
    'units text 2',
    'price text 2',
    'day text 1',
    'buyer object 1',
    "/buyer/'a.b' null 1",
    'id objectId 1',
    'items array 1',
    'items.0 object 1',
    'items.0.sku text 1',
  ]);
  expect(
    ['/items[0]/sku', "/buyer/'a.b'", 'zipp', '#{field}', 'a..b'].filter((path) => isUnseen(samples, path)),
  ).toEqual(['zipp']);
});

test('types are suggested only where every sample keeps its meaning', () => {
  expect(suggestTypes(samples)).toEqual({ units: 'integer', price: 'number', day: 'date' });
});

test.each([
  [{ type: 'boolean' }, undefined, 'boolean'],
  [{ type: 'boolean' }, '#{verbose}', 'text'],
  [{ type: 'integer' }, new ExactNumber('1e3'), 'number'],
  [{ type: 'array', items: { type: 'string' } }, { not: 'a list' }, 'json'],
  [{ type: 'string' }, 7, 'json'],
  [{ anyOf: [{ type: 'string' }, { type: 'array' }] }, ['a'], 'union'],
  [{ type: 'object', additionalProperties: { type: 'string' } }, {}, 'map'],
])('a setting of %j with the value %j is shown as %s', (schema, value, kind) => {
  expect(kindOf(schema, value)).toBe(kind);
});

test('a setting that does not apply is hidden, unless it has a value', () => {
  const settings = { format: {}, separator: { showWhen: { format: ['csv'] } } };
  const shown = [{}, { format: 'csv' }, { format: 'json' }, { format: 'json', separator: ';' }].map((values) =>
    isRelevant('separator', settings, values),
  );
  expect(shown).toEqual([true, true, false, true]);
});

test("an unset format follows from the path's ending", () => {
  const format = { impliedBy: { setting: 'path', endings: { '.csv': 'csv', '.xml': 'xml' } } };
  const settings = { format, separator: { showWhen: { format: ['csv'] } } };
  const values = [{ path: 'a.CSV' }, { path: 'a.xml' }, { path: 'a.xml', format: 'csv' }, { path: 'folder' }];
  expect(values.map((each) => isRelevant('separator', settings, each))).toEqual([true, false, true, true]);
});

test('a setting waits for the one that it depends on', () => {
  const settings = {
    format: { impliedBy: { setting: 'path', endings: { '.xlsx': 'xlsx', '.csv': 'csv' } } },
    sheet: { showWhen: { format: ['xlsx'] } },
    timeZone: { showWith: 'types' },
  };
  const shown = (values) => ['sheet', 'timeZone'].filter((name) => isRelevant(name, settings, values));
  expect(shown({})).toEqual([]);
  expect(shown({ path: 'a.csv', types: 'infer' })).toEqual(['timeZone']);
  expect(shown({ path: 'inbox' })).toEqual(['sheet']);
});
