import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  diffValues,
  formatPath,
  getIn,
  parseJson,
  parsePath,
  parseValue,
  plainText,
  removeIn,
  sameValue,
  setIn,
  stringify,
  typeOf,
} from './index.ts';

describe('JSON text', () => {
  test.each([
    '[18014398509481985,1.50,1e3,-0,0.1,1E400,999999999999999,9999999999999999]',
    '{"b":1,"2":{},"1":[],"__proto__":null}',
  ])('%s comes back as it was', (text) => expect(stringify(parseValue(text))).toBe(text));

  test('agrees with JSON.parse and JSON.stringify', () => {
    fc.assert(
      fc.property(fc.jsonValue({ stringUnit: 'binary' }), fc.constantFrom('', '  '), (value, indent) => {
        const text = JSON.stringify(value, null, indent);
        expect(stringify(parseValue(text), indent)).toBe(text);
        expect(JSON.stringify(parseJson(text), null, indent)).toBe(text);
      }),
      { seed: 1, numRuns: 500 },
    );
  });

  test('refuses what is not JSON', () => expect(() => parseValue('{"a":1,}')).toThrow(SyntaxError));

  test('equality ignores the order of keys, but not the spelling of numbers', () => {
    expect(sameValue(parseValue('{"a":1.50,"b":[]}'), parseValue('{"b":[],"a":1.50}'))).toBe(true);
    expect(sameValue(parseValue('1.50'), 1.5)).toBe(false);
  });
});

describe('paths', () => {
  test.each([
    ['items.0.sku', ['items', '0', 'sku']],
    ['items[0].sku', ['items', '0', 'sku']],
    ['/items[0]/sku', ['items', '0', 'sku']],
    ["/'a.b'/c", ['a.b', 'c']],
    ['unit price', ['unit price']],
  ])('reads %s', (text, steps) => expect(parsePath(text)).toEqual(steps));

  test.each(['', 'a..b', 'a.', '/', '/a/*', '/a/..', "/'a"])('refuses %j', (text) =>
    expect(() => parsePath(text)).toThrow(/column \d/),
  );

  test('reads back whatever it formats', () => {
    const step = fc.string({ unit: fc.constantFrom(...'a0./[]\'"\\*( \n'), maxLength: 4 });
    fc.assert(
      fc.property(fc.array(step, { minLength: 1, maxLength: 3 }), (path) => {
        expect(parsePath(formatPath(path))).toEqual(path);
      }),
      { seed: 1, numRuns: 2000 },
    );
  });

  const text = '{"list":[{"a":1},2],"at":{"$date":"2025-04-23T00:00:00Z"},"none":null}';
  const record = parseValue(text);

  test('finds items and fields, but nothing inside a typed value or a prototype', () => {
    expect(getIn(record, ['list', '0', 'a'])).toBe(1);
    for (const path of ['list.00', 'list.length', 'at.$date', 'constructor', 'none.a']) {
      expect(getIn(record, parsePath(path))).toBeUndefined();
    }
  });

  test('edits a copy', () => {
    expect(stringify(getIn(setIn(record, ['list', '2', 'b'], 3), ['list']))).toBe('[{"a":1},2,{"b":3}]');
    expect(stringify(getIn(removeIn(record, ['list', '0']), ['list']))).toBe('[2]');
    expect(stringify(setIn(new Map(), ['__proto__', 'x'], 1))).toBe('{"__proto__":{"x":1}}');
    expect(removeIn(record, ['list', '5'])).toBe(record);
    expect(stringify(record)).toBe(text);
  });

  test.each(['list.5', 'list.a', 'list.1.a', 'at.a', 'none.a'])('cannot set %s', (path) =>
    expect(() => setIn(record, parsePath(path), 1)).toThrow(expect.objectContaining({ code: 'parent_not_object' })),
  );
});

describe('typed values', () => {
  test.each([
    [`{"$oid":"${'c'.repeat(24)}"}`, 'objectId', 'c'.repeat(24)],
    ['{"$date":"2025-04-23T02:00:00+02:00"}', 'date', '2025-04-23T00:00:00.000Z'],
    ['{"$date":{"$numberLong":"-1000"}}', 'date', '1969-12-31T23:59:59.000Z'],
    ['{"$numberLong":"9223372036854775807"}', 'int64', '9223372036854775807'],
    ['{"$numberDecimal":"7.10"}', 'decimal', '7.10'],
    ['{"$numberDouble":"-Infinity"}', 'double', '-Infinity'],
  ])('%s is a typed value', (text, type, plain) => {
    expect([typeOf(parseValue(text)), plainText(parseValue(text))]).toEqual([type, plain]);
  });

  test.each([
    '{"$date":"later"}',
    '{"$date":"2025-02-30T00:00:00Z"}',
    '{"$date":"2025-13-01T00:00:00Z"}',
    '{"$date":"2025-04-23T10:00:00"}',
    '{"$oid":"c"}',
    '{"$numberInt":"2147483648"}',
    '{"$numberLong":"9223372036854775808"}',
    '{"$numberLong":"1","more":1}',
  ])('%s is an ordinary object', (text) => expect(typeOf(parseValue(text))).toBe('object'));
});

test('a diff names the smallest fields that differ', () => {
  const before = parseValue('{"same":1,"a":{"x":1.5,"y":null},"list":[1,2],"grown":[1],"n":{"$numberLong":"1"}}');
  const after = parseValue('{"a":{"x":1.50},"list":[1,3],"grown":[1,2],"n":{"$numberLong":"2"},"b.c":0,"same":1}');
  expect(diffValues(before, after).map((change) => stringify(change))).toEqual([
    '{"path":"a.x","before":1.5,"after":1.50}',
    '{"path":"a.y","before":null}',
    '{"path":"list.1","before":2,"after":3}',
    '{"path":"grown","before":[1],"after":[1,2]}',
    '{"path":"n","before":{"$numberLong":"1"},"after":{"$numberLong":"2"}}',
    `{"path":"/'b.c'","after":0}`,
  ]);
});
