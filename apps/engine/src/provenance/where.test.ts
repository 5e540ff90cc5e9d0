import { stringify } from '@millrace/records';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { batchOf } from '../preview/preview.ts';
import { Where } from './where.ts';

function found(query, records) {
  const batch = batchOf(records.map((record) => ({ record: stringify(record) })));
  const where = new Where(query);
  return where.mayBeIn(batch) ? [...new Set(where.rowsOf(batch))].sort((a, b) => a - b) : [];
}

test.each([
  ['title = War and Peace', [0]],
  ['War and Peace', [0, 1]],
  ['title = "War and Peace" and n > 0', [0]],
  ['title = War and Peace and n = 1', [0]],
  ["title = O'Brien and note = it's", [2]],
  ['a>b = 1', [2]],
  ['n > 0', [0, 1]],
  ['n = 2.5', [1]],
])('%s tells the words and signs of a value from those of the search', (query, rows) => {
  const records = [
    { title: 'War and Peace', n: 1 },
    { title: 'War', note: 'Peace', n: '2.50' },
    { title: "O'Brien", note: "it's", 'a>b': 1, n: '1e99999' },
  ];
  expect(found(query, records)).toEqual(rows);
});

test('any text is found by itself in quotes', () => {
  const words = fc.array(fc.constantFrom('a', ' ', ' and ', ' or ', '"', "'", '=', '>', '\\', '\n', 'é', '1'));
  const isFound = (parts) => found(`f = "${parts.join('')}"`, [{ f: parts.join('') }]).length === 1;
  fc.assert(fc.property(words, isFound), { seed: 1, numRuns: 500 });
});

test('comparisons joined by and and or find what JavaScript does', () => {
  const tests = { '=': (a, b) => a === b, '!=': (a, b) => a !== b, '<': (a, b) => a < b, '>=': (a, b) => a >= b };
  const amount = fc.integer({ min: -8, max: 8 }).map((quarters) => quarters / 4);
  const term = fc.tuple(fc.constantFrom('a', 'b'), fc.constantFrom(...Object.keys(tests)), amount);
  const some = (item) => fc.array(item, { minLength: 1, maxLength: 3 });
  const property = fc.property(some(some(term)), some(fc.record({ a: amount, b: amount })), (search, records) => {
    const query = search.map((terms) => terms.map((it) => it.join(' ')).join(' and ')).join(' or ');
    const holds = (record) => search.some((terms) => terms.every(([name, sign, n]) => tests[sign](record[name], n)));
    expect(found(query, records), query).toEqual(records.flatMap((record, row) => (holds(record) ? row : [])));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
