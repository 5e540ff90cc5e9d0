import { decodeValue } from '@millrace/records';
import { expect, test } from 'vitest';
import { fieldRows, markedCells, whereFor } from './fields.ts';

test('a tree opens shallow containers, and a toggle turns that round', () => {
  const record = decodeValue('{"a":{"b":{"c":{"d":1}}},"x.y":[7],"at":{"$date":0},"none":{}}');
  const paths = (...toggled: string[]) => fieldRows(record, (path) => toggled.includes(path)).map(({ path }) => path);
  expect(paths()).toEqual(['a', 'a.b', 'a.b.c', "/'x.y'", "/'x.y'/0", 'at', 'none']);
  expect(paths('a.b.c', "/'x.y'")).toEqual(['a', 'a.b', 'a.b.c', 'a.b.c.d', "/'x.y'", 'at', 'none']);
});

test('cells tell null from absent, and a type change from none', () => {
  const before = decodeValue('{"same":[1],"n":"1","gone":null,"in":{"a":1,"b":2}}');
  const after = decodeValue('{"same":[1],"n":1,"new":null,"in":{"a":1}}');
  expect(Object.fromEntries([...markedCells(after, before)].map(([path, { mark }]) => [path, mark]))).toEqual({
    same: undefined,
    n: 'changed',
    new: 'added',
    'in.a': undefined,
    gone: 'removed',
    'in.b': 'removed',
  });
});

test('an object that loses its last field is not shown as added', () => {
  const cells = markedCells(decodeValue('{"in":{}}'), decodeValue('{"in":{"a":1}}'));
  expect([...cells].map(([path, { mark }]) => [path, mark])).toEqual([
    ['in', undefined],
    ['in.a', 'removed'],
  ]);
});

test('a traced value keeps its digits and its type', () => {
  expect(whereFor('id', decodeValue('18014398509481985'))).toBe('id = 18014398509481985');
  expect(whereFor('id', '42')).toBe('id = "42"');
  expect(whereFor('a=b', true)).toBe('true');
});
