import { expect, test } from 'vitest';
import { tableOf } from './table-model.ts';

const table = (...records: string[]) => tableOf(records.map((record) => ({ record })));

test('the usual shape sets the columns, and a stranger adds none', () => {
  const { rows, columns } = table('{"text":"?"}', '{"b":1,"c":1}', '{"a":1,"b":2}', '{"a":3,"b":4}');
  expect(columns.map(({ path }) => path)).toEqual(['a', 'b', 'c']);
  expect(rows.map(({ isOdd }) => isOdd)).toEqual([true, false, false, false]);
});

test('an object is not called absent where another record has text', () => {
  const { rows } = table('{"id":1,"by":"post"}', '{"id":2,"by":{"van":7}}', '{"id":3}');
  expect(rows.map(({ cells }) => cells.get('by')?.value)).toEqual(['post', new Map([['van', 7]]), undefined]);
});

test('changed columns come first, and survive the limit on columns', () => {
  const wide = Object.fromEntries(Array.from({ length: 200 }, (_, at) => [`f${at}`, at]));
  const { columns, left } = tableOf([{ before: JSON.stringify(wide), record: JSON.stringify({ ...wide, f199: 0 }) }]);
  expect(columns[0]).toMatchObject({ path: 'f199', mark: 'changed' });
  expect(columns.length + left).toBe(200);
});
