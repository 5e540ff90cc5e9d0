import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Batch } from '../batch/index.ts';
import { convert, parseValue, stringify } from '../index.ts';
import { compileExpression } from '../languages.ts';

/** `a` and `b` are JSON text. */
const result = (source, a = 'null', b = 'null') =>
  stringify(compileExpression(source).value(Batch.of([parseValue(`{"a":${a},"b":${b}}`)]), 0) ?? null);
const decimal = (digits) => `{"$numberDecimal":"${digits}"}`;
const failure = (text) =>
  expect.objectContaining({ code: 'expression_failed', message: expect.stringContaining(text) });

describe.each([
  ...['plus', 'minus', 'multiply', 'divide', 'divideWhole', 'mod'].flatMap((it) => [
    `\${a:${it}(2)}`,
    `\${literal(2):${it}(\${a})}`,
  ]),
  ...['round(1)', 'toNumber()', 'toDecimal()', 'toRadix(2)', "math('abs')"].map((it) => `\${a:${it}}`),
  ...['add', 'subtract', 'multiply', 'divide', 'divideWhole'].flatMap((it) => [`${it}(/a, 2)`, `${it}(2, /a)`]),
  'round(/a)',
  'toNumber(/a)',
])('%s', (source) => {
  test('fails on what is no number, and gives null for a blank', () => {
    for (const a of ['"4,50"', '"NaN"', 'true', '[1]'])
      expect(() => result(source, a)).toThrow(failure(`${a} is not a number`));
    for (const a of ['null', '""', '" "']) expect(result(source, a)).toBe('null');
  });
});

test.each([
  ["${literal('abc'):substring(${a})}", '"one"', 'not a number'],
  ["padLeft('7', /a)", '"three"', 'not a number'],
  ["${a:math('sqrt')}", '-1', 'NaN'],
  ['${a:multiply(${a})}', '1e200', 'Infinity'],
  ['${a:toNumber()}', '{"$numberDouble":"NaN"}', 'not a finite number'],
  ['${a:gt(1)}', '"4,50"', '"4,50" is not a number'],
  ['/a <= 1', '"4,50"', '"<=" at column 4: "4,50" is not a number'],
  ["/a > '2025-01-31'", '"01/02/2025"', 'not a date'],
])('%s fails on %s', (source, a, message) => expect(() => result(source, a)).toThrow(failure(message)));

test.each([
  ['7', '2', '3.5', '3'],
  ['"-7"', '"2"', '-3.5', '-3'],
  ['6', '2', '3', '3'],
  ['0', '-2', '0', '0'],
  ['1', '3', '0.3333333333333333', '0'],
  ['7', '2.0', '3.5', '3.5'],
  ['0.3', '0.1', '3.0', '2.9999999999999996'],
  ['9007199254740993', '2', '4503599627370496.5', '4503599627370496'],
  ['100000000000000000000', '3', '33333333333333333333.33333333333333', '33333333333333333333'],
  [decimal('7.00'), '2', decimal('3.50'), decimal('3.50')],
])('%s by %s is %s, and by divideWhole %s', (a, b, exact, whole) => {
  expect([result('${a:divide(${b})}', a, b), result('divide(/a, /b)', a, b)]).toEqual([exact, exact]);
  expect([result('${a:divideWhole(${b})}', a, b), result('divideWhole(/a, /b)', a, b)]).toEqual([whole, whole]);
});

test('dividing undoes multiplying, whatever the size', () => {
  fc.assert(
    fc.property(fc.bigInt(), fc.bigInt().filter(Boolean), (a, b) => {
      expect(result('divide(/a, /b)', `${a * b}`, `${b}`)).toBe(`${a}`);
    }),
    { seed: 17 },
  );
});

test.each([
  ['1.005', 2, '1.01'],
  ['"2.675"', 2, '2.68'],
  ['-2.5', 0, '-3'],
  ['-0.004', 2, '0'],
  ['2.50', 3, '2.5'],
  ['1250', -2, '1300'],
  ['1e-7', 7, '0.0000001'],
  ['0.12499999999999999999', 2, '0.12'],
  ['9007199254740993.5', 0, '9007199254740994'],
  [decimal('19.995'), 2, decimal('20.00')],
  [decimal('4.5'), 2, decimal('4.50')],
])('%s to %i places is %s', (a, places, expected) => {
  expect([result(`\${a:round(${places})}`, a), result(`round(/a, ${places})`, a)]).toEqual([expected, expected]);
});

test.each([
  ["'abs'", decimal('12345678901234567.50')],
  ["'max', 0.5", decimal('0.5')],
  ["'min', 0", decimal('-12345678901234567.50')],
  ["'floor'", decimal('-12345678901234568')],
  ["'ceil'", decimal('-12345678901234567')],
  ["'round'", '-12345678901234567'],
])('math(%s) loses no digit of a decimal', (method, expected) => {
  expect(result(`\${a:math(${method})}`, decimal('-12345678901234567.50'))).toBe(expected);
});

test.each([
  ['"2"', '2', true],
  ['"2"', '0', false],
  ['"2"', '2.0', true],
  ['"19.9"', decimal('19.90'), true],
  ['"007"', '7', false],
  ['"1.10"', '1.1', false],
  ['"many"', '0', false],
  ['"9007199254740993"', '9007199254740992', false],
  ['"0.10000000000000000001"', '0.1', false],
])('%s equals %s: %s', (a, b, isEqual) => {
  for (const source of ['/a = /b', '/b = /a', 'not(/a != /b)', '${a:equals(${b})}', '${b:in(${a})}'])
    expect(result(source, a, b)).toBe(`${isEqual}`);
  expect(result('/a = /b', `[{"n":${a}}]`, `[{"n":${b}}]`)).toBe(`${isEqual}`);
});

test.each([
  ['"10"', '"9"'],
  ['"19.90"', '19.8'],
  ['0.10000000000000000001', '0.1'],
  ['"2025-03-01"', '"2025-02-28T23:00:00Z"'],
  ['{"$date":"2025-03-01"}', '"2025-02-28"'],
])('%s is greater than %s', (a, b) => {
  expect(['/a > /b', '${a:gt(${b})}', '/a <= /b'].map((it) => result(it, a, b))).toEqual(['true', 'true', 'false']);
});

test.each([
  ['2024 Mar  3', 'yyyy MMM d', '2024-03-03'],
  ['2024 Mar 13', 'yyyy MMM d', '2024-03-13'],
  ['Mar  3  0:00 2024', 'MMM dd HH:mm yyyy', '2024-03-03'],
  ['2024 Q3', 'yyyy QQQ', '2024-07-01'],
  ['2025-10 Tue', 'YYYY-ww EEE', '2025-03-04'],
  ['00:00', 'HH:mm', '1970-01-01'],
])('%s in the pattern %s is %s', (text, pattern, day) => {
  for (const source of [`\${a:toDate('${pattern}')}`, `toDate(/a, '${pattern}')`])
    expect(result(source, `"${text}"`)).toBe(`{"$date":"${day}T00:00:00.000Z"}`);
});

test('a date with no year fails, though it is valid', () => {
  for (const source of ["${a:toDate('MMM d')}", "toDate(/a, 'MMM d')"])
    expect(() => result(source, '"Mar  3"')).toThrow(failure('has no year'));
  expect(result("${a:isValidDate('MMM d')}", '"Feb 29"')).toBe('true');
  expect(result("${a:prepend('2024 '):toDate('yyyy MMM d'):format('D')}", '"Feb 29"')).toBe('"60"');
});

test.each([
  ['464,35 €', '464.35'],
  ['1.464,35\u00a0€', '1464.35'],
  ['€464.35', '464.35'],
  ['-$1,234.50', '-1234.50'],
  ['$-5', '-5'],
  ['($5.00)', '-5.00'],
  ['R$ 12,90', '12.90'],
  ["CHF 1'234.50", '1234.50'],
  ['12,50- EUR', '-12.50'],
  ['99 zł', '99'],
])('the amount %s is %s', (text, digits) => {
  expect(stringify(convert(text, 'decimal'))).toBe(decimal(digits));
  expect(stringify(convert(text, 'number'))).toBe(digits);
});

test.each([
  ['1.234 €', 'ambiguous_number'],
  ['50¢', 'not_a_number'],
  ['SKU 12', 'not_a_number'],
  ['$5k', 'not_a_number'],
  ['€5 $', 'not_a_number'],
  ['12%', 'not_a_number'],
])('%s is no sure amount', (text, code) => {
  expect(() => convert(text, 'decimal')).toThrow(expect.objectContaining({ code }));
});
