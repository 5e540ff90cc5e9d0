import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Batch } from '../batch/index.ts';
import { formatPath, PathError, parseValue, RecordError, stringify } from '../index.ts';
import { compileFieldPath, compileRecordPath, functionReference, languageOf } from '../languages.ts';

const crate = Batch.of([
  parseValue(`{"id":9007199254740993,"kg":1.50,"tag":" Tea ","none":null,"open":true,"first name":"Io","__proto__":1,
    "cost":{"$numberDecimal":"19.90"},"at":{"$date":"2025-06-30T22:30:00Z"},"dir":"a\\\\b",
    "bins":[{"no":1,"kg":4,"lot":{"no":"L7"}},{"no":2,"kg":12.5},{"no":3,"kg":"30"}]}`),
]);
const values = (path) => stringify(compileRecordPath(path).values(crate, 0));

test.each([
  ['/id', '[9007199254740993]'],
  ['/kg', '[1.50]'],
  ['/__proto__', '[1]'],
  ['/constructor', '[null]'],
  ["/'first name'", '["Io"]'],
  ['/bins[-1, 0]/no', '[3,1]'],
  ['/bins[1..99]/no', '[2,3]'],
  ['/bins[-9]', '[]'],
  ['/bins[*][./kg > 10]/no', '[2,3]'],
  ['/bins[*][./kg = 30]/no', '[3]'],
  ['/bins[*][./kg != 4]/no', '[2,3]'],
  ['/bins[*]/lot/no', '["L7",null,null]'],
  ['//no', '[1,"L7",2,3]'],
  ['count(/bins[0]/..)', '[1]'],
  ['/cost/*', '[]'],
  ['/id = 9007199254740992', '[false]'],
  ['/id > 9007199254740992', '[true]'],
  ['/kg = 1.5', '[true]'],
  ['/cost = 19.9', '[true]'],
  ['/open = true', '[true]'],
  ['/none = /absent', '[false]'],
  ['add(/id, 2)', '[9007199254740995]'],
  ['multiply(/cost, 3)', '[{"$numberDecimal":"59.70"}]'],
  ['divide(/cost, 4)', '[{"$numberDecimal":"4.975"}]'],
  ['multiply(/kg, 2)', '[3.0]'],
  ['divideWhole(-7, 2)', '[-3]'],
  ["toNumber('2.25')", '[2.25]'],
  ['substring(trim(/tag), -3, -1)', '["ea"]'],
  ["replaceRegex(/dir, '\\\\', '/')", '["a/b"]'],
  ["format(/at, 'd MMM HH:mm', 'GMT+2:00')", '["1 Jul 00:30"]'],
  ["format(/id, 'nonsense')", '[9007199254740993]'],
  ["toDate('3.2.2025', 'd.M.yyyy', 'Europe/Oslo')", '[{"$date":"2025-02-02T23:00:00.000Z"}]'],
  ["toString(toBytes('né', 'UTF-16'), 'UTF-16')", '["né"]'],
  ["hash('abc', 'MD2')", '["da853b0d3f88d99b30283a69e6ded6bb"]'],
  ["uuid5('python.org', '6ba7b810-9dad-11d1-80b4-00c04fd430c8')", '["886313e1-3b8a-5372-9b90-0c9aee199e5d"]'],
  ['unescapeJson(escapeJson(arrayOf(/id, /kg)))', '[[9007199254740993,1.50]]'],
  ["anchored(/bins, concat('#', /no))", '["#1","#2","#3"]'],
  ["join('+', /bins[*]/no)", '["1+2+3"]'],
  ['fieldName(/bins[0])', '["bins"]'],
])('%s', (path, expected) => expect(values(path)).toBe(expected));

test.each([
  ['/bins[0', 8, 'Expected'],
  ['toUppercase(/tag)', 1, 'Did you mean "toUpperCase"?'],
  ['/a = 1 and /b = 2', 8, 'no "and" or "or"'],
  ['/*'.repeat(20_000), 1003, 'at most 500 steps'],
  ['/a == 1', 4, 'single ='],
  ['trim(/a, /b)', 1, 'trim(text) cannot take 2 arguments'],
  ["matchesRegex(/a, '(x')", 18, 'not a regular expression'],
  ["/a['b]", 4, 'never closed'],
  [`${'trim('.repeat(500)}/a`, 321, 'nested more than 64'],
])('refuses mistake %#', (path, column, message) => {
  expect(() => compileRecordPath(path)).toThrow(expect.objectContaining({ column }));
  expect(() => compileRecordPath(path)).toThrow(message);
});

test.each([
  ['divide(/kg, 0)', 'divide() at column 1: Cannot divide by zero.'],
  ['trim(add(1, /tag))', 'add() at column 6: " Tea " is not a number.'],
  ['padLeft(/tag, 2000000000)', 'longer than'],
])('%s fails the record', (path, message) => expect(() => values(path)).toThrow(message));

test('a path of plain names needs no whole record', () => {
  const records = { get: (index, path) => crate.get(index, path) };
  expect(compileRecordPath('/bins[*][./kg > /kg]/no').values(records, 0)).toEqual([1, 2, 3]);
  expect(compileFieldPath('/bins[0]/lot').simple).toEqual(['bins', '0', 'lot']);
  expect(compileFieldPath('/first name').simple).toEqual(['first name']);
  expect(compileFieldPath('price(EUR)').simple).toEqual(['price(EUR)']);
});

test('tells the languages apart', () => {
  const texts = [
    '/a',
    'trim(/a)',
    'tirm(/a)',
    '.',
    "replaceRegex(/a, '(?<x>.)', '${x}')",
    '/${a}',
    'a.b',
    'box(es)',
    '...',
  ];
  expect(texts.map(languageOf).join()).toBe('path,path,path,path,path,expression,text,text,text');
});

test('a formatted path leads back to its field', () => {
  const name = fc.string({ minLength: 1 }).filter((it) => !it.includes('*'));
  fc.assert(
    fc.property(fc.array(name, { minLength: 1, maxLength: 4 }), (steps) => {
      const record = steps.reduceRight((inner, step) => new Map([[step, inner]]), 'found');
      const text = steps.map((step) => `/'${step.replace(/['\\]/g, '\\$&')}'`).join('');
      expect(compileRecordPath(text).values(Batch.of([record]), 0)).toEqual(['found']);
      expect(compileFieldPath(formatPath(steps)).simple).toEqual(steps);
    }),
    { seed: 11, numRuns: 300 },
  );
});

test('any call gives values or a clear refusal, also when its text is cut short', () => {
  const argument = fc.constantFrom(
    ...[
      '/id',
      '/tag',
      '/none',
      '/cost',
      '/at',
      '/bins',
      '//*',
      '.',
      '..',
      '0',
      '-3',
      "''",
      "'x'",
      '/bins[*][./no > 1]',
    ],
  );
  const names = functionReference().path.map(({ name }) => name);
  fc.assert(
    fc.property(fc.constantFrom(...names), fc.array(argument, { maxLength: 3 }), fc.nat(80), (name, given, length) => {
      const text = `${name}(${given.join(', ')})`.slice(0, length + 1);
      try {
        JSON.parse(values(text));
      } catch (error) {
        if (error instanceof PathError) expect(error.column).toBeLessThanOrEqual(text.length + 1);
        else expect(error).toBeInstanceOf(RecordError);
      }
    }),
    { seed: 12, numRuns: 5000 },
  );
});
