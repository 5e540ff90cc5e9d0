import { numberText, plainText, typeOf, type Value } from '@millrace/records';
import { NUMBER_AS_TEXT, readIsoTime } from './typed-text.ts';

const DECIMAL = /^(-?)(\d*)\.?(\d*)(?:e([+-]?\d+))?$/i;
const POWER_OFFSET = 5e9;
/** Makes the seconds of every date positive, with as many digits. */
const SECONDS_OFFSET = 2e13;

function numberKey(text: string): string {
  const parts = DECIMAL.exec(text);
  if (!parts) return /^-inf/i.test(text) ? '0' : /^inf/i.test(text) ? '4' : '5';
  const [, sign, whole = '', fraction = '', exponent = 0] = parts;
  const all = whole + fraction;
  let [first, end] = [0, all.length];
  while (all[first] === '0') first++;
  while (end > first && all[end - 1] === '0') end--;
  if (first === end) return '2';
  const [digits, power] = [all.slice(first, end), whole.length - first + Number(exponent)];
  if (!sign) return `3${POWER_OFFSET + power}${digits}`;
  return `1${POWER_OFFSET - power}${digits.replace(/./g, (digit) => `${9 - Number(digit)}`)}~`;
}

/** Control characters would break a row, so they and the space become two characters, in the same order. */
const textKey = (text: string): string =>
  text.replace(/[^!-\uffff]/g, (low) => ` ${String.fromCharCode(64 + low.charCodeAt(0))}`);

/**
 * Text whose order by code points is that of the values: booleans, numbers, dates and then text. It is empty for a
 * value that is absent, null or empty.
 */
export function sortKey(value: Value | undefined): string {
  if (value === undefined || value === null || value === '') return '';
  if (typeof value === 'boolean') return `a${Number(value)}`;
  const digits = typeof value === 'string' ? (NUMBER_AS_TEXT.test(value) ? value : undefined) : numberText(value);
  if (digits !== undefined) return `b${numberKey(digits)}`;
  const text = plainText(value);
  if (typeof value !== 'string' && typeOf(value) === 'date') {
    const time = Date.parse(text);
    const seconds = Math.floor(time / 1000);
    return `c${SECONDS_OFFSET + seconds}.${`${time - seconds * 1000}`.padStart(3, '0').replace(/0+$/, '')}`;
  }
  const time = readIsoTime(text);
  return time ? `c${SECONDS_OFFSET + time.seconds}${(time.fraction || '.').replace(/0+$/, '')}` : `d${textKey(text)}`;
}
