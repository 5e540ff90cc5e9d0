import { describe, expect, test } from 'vitest';
import { type ConvertOptions, convert, type FieldType } from './convert.ts';
import { parseValue, stringify } from './json-text.ts';
import type { Value } from './value.ts';

const converted = (value: Value, type: FieldType | 'infer', options?: ConvertOptions) =>
  stringify(convert(value, type, options));

const refusal = (code: string, words = '') =>
  expect.objectContaining({ code, message: expect.stringContaining(words) });

describe('numbers', () => {
  test.each([
    ['12', '12'],
    [' +12.50 ', '12.50'],
    ['007', '7'],
    ['.5', '0.5'],
    ['2,75', '2.75'],
    ['0,125', '0.125'],
    ['1234,567', '1234.567'],
    ['4.125', '4.125'],
    ['1,234.5', '1234.5'],
    ['1.234,5', '1234.5'],
    ['1,234,567', '1234567'],
    ['1.234.567', '1234567'],
    ['12,34,567.8', '1234567.8'],
    ['1\u202f234,5', '1234.5'],
    ["1'234.5", '1234.5'],
    ['−3', '-3'],
    ['１２．５', '12.5'],
    ['(3.10)', '-3.10'],
    ['3-', '-3'],
    ['1,5E+03', '1.5E+03'],
    ['18014398509481985', '18014398509481985'],
  ])('%s is %s', (text, json) => expect(converted(text, 'number')).toBe(json));

  test.each(['abc', '1,2,3', '12 34', '-', '.', '--1', '0x10', 'NaN', '5%', '1.2.3', '1,234 567'])(
    '%s is none',
    (text) => expect(() => convert(text, 'number')).toThrow(refusal('not_a_number', text)),
  );

  test('a mark that could separate thousands needs the setting', () => {
    expect(() => convert('4,125', 'number')).toThrow(refusal('ambiguous_number', 'decimalMark'));
    expect(() => convert('4.125', 'number', { doubtsPoint: true })).toThrow(refusal('ambiguous_number'));
    expect(() => convert('4.000', 'integer')).toThrow(refusal('ambiguous_number'));
    expect(converted('4,125', 'number', { decimalMark: '.' })).toBe('4125');
    expect(converted('4,125', 'number', { decimalMark: ',' })).toBe('4.125');
    expect(converted('4.125', 'number', { decimalMark: ',' })).toBe('4125');
    expect(() => convert('4.5', 'number', { decimalMark: ',' })).toThrow(refusal('not_a_number', 'decimalMark'));
  });

  test('the decimal mark does not apply to what is a number already', () => {
    expect(converted(4.125, 'decimal', { decimalMark: ',' })).toBe('{"$numberDecimal":"4.125"}');
  });

  test('integers are never rounded', () => {
    const texts = ['12.0', '1.2e3', '-0', '-18014398509481985'];
    expect(texts.map((text) => converted(text, 'integer'))).toEqual(['12', '1200', '0', '-18014398509481985']);
    for (const text of ['12.5', '1e-9', '1e999999999']) {
      expect(() => convert(text, 'integer')).toThrow(refusal('not_an_integer'));
    }
  });

  test('decimals keep their digits, up to 34', () => {
    expect(converted(parseValue('7.10'), 'decimal')).toBe('{"$numberDecimal":"7.10"}');
    expect(() => convert('1'.repeat(35), 'decimal')).toThrow(refusal('not_a_decimal'));
  });
});

describe('dates', () => {
  const date = (text: Value, options?: ConvertOptions) => JSON.parse(converted(text, 'date', options)).$date;

  test.each([
    '2025-04-23',
    '2025/4/23',
    '20250423',
    '23.04.2025',
    '23.4.25',
    '23/04/2025',
    '4/23/2025',
    '4/23/25',
    '23-Apr-25',
    '23rd of April 2025',
    'Wednesday, April 23, 2025',
    'Apr. 23rd, 2025',
    '2025年4月23日',
    '4/23/2025 12:00 AM',
  ])('%s is a day', (text) => expect(date(text)).toBe('2025-04-23T00:00:00.000Z'));

  test.each([
    '2025-04-23T15:30:00Z',
    '2025-04-23 15:30',
    '2025-04-23T15:30:00',
    '2025-04-23T15:30:00.000Z',
    '2025-04-23T17:30:00+02:00',
    '2025-04-23 10:00:00.000000-0530',
    '2025-04-23 17:30:00+02',
    '2025-04-23 15:30:00 UTC',
    '20250423T153000Z',
    'Wed, 23 Apr 2025 15:30:00 GMT',
    'Wed Apr 23 2025 17:30:00 GMT+0200 (Central European Summer Time)',
    '4/23/2025, 3:30:00 PM',
    1745422200,
    1745422200000,
  ])('%s is an instant', (text) => expect(date(text)).toBe('2025-04-23T15:30:00.000Z'));

  test.each([
    '2025-02-30',
    '2025-02-30T00:00:00Z',
    '31/31/2025',
    '2025-04-23 25:00',
    'soon',
    '45770',
    '2025-04-23 9:00 EST',
  ])('%s is none', (text) => expect(() => date(text)).toThrow(refusal('not_a_date', text)));

  test('day and month are never guessed', () => {
    expect(() => date('03/04/2025')).toThrow(refusal('ambiguous_date', 'dateOrder'));
    expect(date('03/04/2025', { dateOrder: 'dmy' })).toMatch('2025-04-03');
    expect(date('03/04/2025', { dateOrder: 'mdy' })).toMatch('2025-03-04');
    expect(date('04/04/2025')).toMatch('2025-04-04');
    expect(() => date('23/04/2025', { dateOrder: 'mdy' })).toThrow(refusal('not_a_date', 'mdy'));
  });

  test.each([
    ['2025-01-10', '2025-01-09T23:00'],
    ['2025-01-10 12:00', '2025-01-10T11:00'],
    ['2025-07-10 12:00', '2025-07-10T10:00'],
    ['2025-03-30 02:30', '2025-03-30T01:30'],
    ['2025-03-30 12:00', '2025-03-30T10:00'],
    ['2025-10-26 02:30', '2025-10-26T00:30'],
    ['2025-07-10 12:00Z', '2025-07-10T12:00'],
  ])('%s in Oslo is %s', (text, instant) => expect(date(text, { timeZone: 'Europe/Oslo' })).toMatch(instant));
});

test('booleans, ObjectIds, text and blanks', () => {
  expect(['TRUE', 'no', 1].map((value) => convert(value, 'boolean'))).toEqual([true, false, true]);
  expect(() => convert('maybe', 'boolean')).toThrow(refusal('not_a_boolean'));
  expect(converted('AB'.repeat(12), 'objectId')).toBe(`{"$oid":"${'ab'.repeat(12)}"}`);
  expect(() => convert('part-9', 'objectId')).toThrow(refusal('not_an_object_id', 'part-9'));
  expect(convert(parseValue('2.50'), 'text')).toBe('2.50');
  expect([convert(' ', 'date'), convert('', 'integer'), convert(null, 'text'), convert('', 'text')]).toEqual([
    null,
    null,
    null,
    '',
  ]);
});

test('infer converts only where nothing is lost', () => {
  for (const text of ['0', '-4', '2.50', '18014398509481985', 'true']) expect(converted(text, 'infer')).toBe(text);
  for (const text of [
    '0420',
    '+31',
    '1e5',
    '2,5',
    ' 1',
    '-0',
    '1.',
    '9'.repeat(19),
    '0.12345678901234567891',
    '2025-04-23',
  ]) {
    expect(convert(text, 'infer')).toBe(text);
  }
  expect(converted('2,50', 'infer', { decimalMark: ',' })).toBe('2.50');
});
