import { JSON_NUMBER, NUMBER_TYPES } from '../decimal.ts';
import { plainText, typeOf } from '../typed.ts';
import { isNumber, type Value } from '../value.ts';

/** No number or date is longer, and the patterns need never see more. */
export const LONGEST_TEXT = 400;

export const DECIMAL_MARKS = ['.', ','] as const;
export type DecimalMark = (typeof DECIMAL_MARKS)[number];

/** Digits alone, or in groups of three (or, as in India, of two before the last three) with one kind of separator. */
function pattern(separators: string, mark: DecimalMark): RegExp {
  const grouped = `[1-9]\\d{0,2}(?<by>[${separators}'’\\s])(?:(?:\\d{3}\\k<by>)*|(?:\\d{2}\\k<by>)*)\\d{3}`;
  return new RegExp(`^(?<whole>\\d*|${grouped})(?:[${mark}](?<fraction>\\d*))?(?<exponent>[eE][+-]?\\d+)?$`);
}

const PATTERNS = { '.': pattern(',', '.'), ',': pattern('.', ',') };
const NEGATIVE = /^[-−] ?(.+)$|^\((.+)\)$|^(.+)-$/;

/** The JSON spelling of a number as people write it with this decimal mark. No digit is changed. */
export function readNumber(written: string, mark: DecimalMark): string | undefined {
  // East Asian keyboards type digits and marks at full width.
  const text = written.replace(/[\uff01-\uff5e]/g, (wide) => wide.normalize('NFKC'));
  const negative = NEGATIVE.exec(text);
  const unsigned = negative ? (negative[1] ?? negative[2] ?? negative[3] ?? '') : text.replace(/^\+/, '');
  const { whole, fraction, exponent = '' } = PATTERNS[mark].exec(unsigned)?.groups ?? {};
  if (!whole && !fraction) return undefined;
  const digits = whole?.replace(/\D/g, '').replace(/^0+/, '') || '0';
  return `${negative ? '-' : ''}${digits}${fraction ? `.${fraction}` : ''}${exponent}`;
}

/** Not the cent's sign, which would be read a hundred times too large. */
const CURRENCY = '[A-Z]{0,3}(?!¢)\\p{Sc}|[A-Z]{3}|kr\\.?|Fr\\.|zł|Kč|Ft|lei|円|元';
const AMOUNT = new RegExp(`^([-−+(]? ?)(?:(${CURRENCY})\\s?(.*\\d.*)|(.*\\d\\.?[-)]?)\\s?(${CURRENCY})(\\)?))$`, 'u');

let currencyCodes: Set<string> | undefined;

/** The number in an amount such as `464,35 €`, `-$5` or `CHF 12.50`. Undefined if it names no currency. */
export function withoutCurrency(text: string): string | undefined {
  const [, sign, before, following, preceding, after, end = ''] = AMOUNT.exec(text) ?? [];
  const currency = before ?? after;
  if (currency === undefined) return undefined;
  currencyCodes ??= new Set(Intl.supportedValuesOf('currency'));
  const isUnknownCode = /^[A-Z]{3}$/.test(currency) && !currencyCodes.has(currency);
  return isUnknownCode ? undefined : `${sign}${following ?? preceding}${end}`;
}

/** Whether the type `number` would take the text for one, under some decimal mark. */
export function isWrittenNumber(text: string): boolean {
  if (text.length > LONGEST_TEXT || !/\d/.test(text)) return false;
  const number = withoutCurrency(text.trim()) ?? text.trim();
  return DECIMAL_MARKS.some((mark) => readNumber(number, mark) !== undefined);
}

/** A JSON number as its sign, its digits without leading zeros, and the power of ten that they are multiplied by. */
export function numberParts(json: string): { sign: string; digits: string; power: number } {
  const mark = Math.max(json.indexOf('e'), json.indexOf('E'));
  const end = mark < 0 ? json.length : mark;
  const point = json.indexOf('.');
  const digits = point < 0 ? json.slice(0, end) : json.slice(0, point) + json.slice(point + 1, end);
  let first = 0;
  while (digits[first] === '-' || digits[first] === '0') first++;
  return {
    sign: json[0] === '-' ? '-' : '',
    digits: digits.slice(first),
    power: (mark < 0 ? 0 : Number(json.slice(mark + 1))) - (point < 0 ? 0 : end - point - 1),
  };
}

/** The JSON spelling of a finite number of any type, plain or Extended JSON. */
export function numberTextOf(value: Value): string | undefined {
  if (isNumber(value)) return String(value);
  if (!(value instanceof Map) || !NUMBER_TYPES.has(typeOf(value))) return undefined;
  const text = plainText(value);
  return JSON_NUMBER.test(text) ? text : readNumber(text, '.');
}

/** Whether the nearest double, written out again, is the same number. */
export function isDouble(json: string): boolean {
  const shortest = String(Number(json));
  if (shortest === json) return true;
  const significant = (text: string): string => numberParts(text).digits.replace(/0+$/, '');
  return JSON_NUMBER.test(shortest) && significant(shortest) === significant(json);
}
