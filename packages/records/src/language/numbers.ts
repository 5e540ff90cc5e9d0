import { type Decimal, formatDecimal, parseDecimal } from '../decimal.ts';
import { dateMilliseconds, extendedType, plainText, quote } from '../typed.ts';
import { ExactNumber, numberFromText, type Value } from '../value.ts';
import { Instant } from './instant.ts';
import { Refusal } from './refusal.ts';
import { type Item, isBlank, textOf } from './text.ts';

/** A computed double. As text it is spelled as in Java: `4.0`, `1.0E7`. */
export class Double extends ExactNumber {
  constructor(readonly amount: number) {
    const size = Math.abs(amount);
    const isPlain = size === 0 || (size >= 1e-3 && size < 1e7) || !Number.isFinite(size);
    const text = isPlain ? String(amount) : amount.toExponential().replace(/e\+?/, 'E');
    super(text.replace(/^(-?\d+)(E|$)/, '$1.0$2'));
  }

  /** In a record it is spelled as JSON usually is. */
  toValue(): Value {
    if (!Number.isFinite(this.amount)) return new Map([['$numberDouble', this.text]]);
    return Number.isSafeInteger(this.amount) ? new ExactNumber(`${this.amount}.0`) : this.amount;
  }
}

/** A bigint is a whole number and a number is a double, even if it has no fraction. */
export type Numeric = bigint | number | Decimal;

const MOST_DIGITS = 1000;
const TOO_LARGE = 10n ** BigInt(MOST_DIGITS);
const WHOLE = /^[+-]?\d+$/;
const REAL = /^[+-]?((\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?|Infinity)$/;
const HEX = /^([+-]?)0x([\da-f]*)(?:(?:\.([\da-f]*))?p([+-]?\d+))?$/i;

function readNumeric(written: string): Numeric | undefined {
  const text = written.trim();
  if (text.length > MOST_DIGITS) return undefined;
  if (WHOLE.test(text)) return BigInt(text);
  if (REAL.test(text)) return Number(text);
  const [, sign, whole = '', fraction = '', power] = HEX.exec(text) ?? [];
  if (whole + fraction === '') return undefined;
  const digits = BigInt(`0x${whole}${fraction}`) * (sign === '-' ? -1n : 1n);
  return power === undefined ? digits : Number(digits) * 2 ** (Number(power) - 4 * fraction.length);
}

/** The number that an item is or spells. A date is its milliseconds since 1970. */
export function numericOf(item: Item | undefined): Numeric | undefined {
  if (typeof item === 'number') {
    if (Number.isSafeInteger(item)) return BigInt(item);
    return Number.isInteger(item) ? readNumeric(String(item)) : item;
  }
  if (typeof item === 'string') return readNumeric(item);
  if (item instanceof Double) return item.amount;
  if (item instanceof ExactNumber) return readNumeric(item.text);
  if (item instanceof Instant) return BigInt(item.milliseconds);
  if (!(item instanceof Map)) return undefined;
  switch (extendedType(item)) {
    case 'date':
      return BigInt(dateMilliseconds(item.get('$date')) ?? 0);
    case 'int32':
    case 'int64':
      return BigInt(plainText(item));
    case 'double':
      return Number(plainText(item));
    case 'decimal':
      return parseDecimal(plainText(item)) ?? Number(plainText(item));
    default:
      return undefined;
  }
}

export function notANumber(item: Item): Refusal {
  const advice = typeof item === 'string' ? ' Correct it, or give the field a type where it is read.' : '';
  return new Refusal(`${quote(storable(item))} is not a number.${advice}`);
}

/** As `numericOf`, but only null and blank text give undefined. Anything else that is no number is refused. */
export function operandOf(item: Item | undefined): Numeric | undefined {
  const number = numericOf(item);
  if (number !== undefined || item === undefined || isBlank(item)) return number;
  throw notANumber(item);
}

/** The digits of an item as they are written, which its double may not have. Undefined if it is not finite. */
export function writtenDecimal(item: Item, number: Numeric): Decimal | undefined {
  if (typeof number === 'object') return number;
  if (typeof number === 'bigint') return { units: number, scale: 0 };
  if (!Number.isFinite(number)) return undefined;
  return parseDecimal(textOf(item).trim()) ?? parseDecimal(String(number));
}

/** A number by its type, unlike text that spells one. */
export function isNumberTyped(item: Item | undefined): boolean {
  if (item instanceof Map) return !item.has('$date') && numericOf(item) !== undefined;
  return typeof item === 'number' || item instanceof ExactNumber;
}

export function toDouble(number: Numeric): number {
  return typeof number === 'object' ? Number(`${number.units}e${-number.scale}`) : Number(number);
}

/** Without its fraction. */
export function toWhole(number: Numeric | undefined): bigint | undefined {
  if (typeof number === 'object') return number.units / 10n ** BigInt(number.scale);
  if (typeof number !== 'number') return number;
  if (Number.isFinite(number)) return BigInt(Math.trunc(number));
  throw new Refusal(`${number} is not a finite number.`);
}

/** An argument that is a position, a length or a count. */
export function integerOf(item: Item | undefined): number | undefined {
  if (typeof item === 'number') return Math.trunc(item);
  const whole = toWhole(operandOf(item));
  return whole === undefined ? undefined : Number(whole);
}

export function fromNumeric(number: Numeric | undefined): Value {
  if (number === undefined) return null;
  if (typeof number === 'number') return new Double(number);
  const units = typeof number === 'object' ? number.units : number;
  if (units >= TOO_LARGE || -units >= TOO_LARGE) throw new Refusal(`The result has more than ${MOST_DIGITS} digits.`);
  return typeof number === 'object'
    ? new Map([['$numberDecimal', formatDecimal(number)]])
    : numberFromText(`${number}`);
}

/** An item as a record holds it. */
export function storable(item: Item): Value {
  return item instanceof Instant || item instanceof Double ? item.toValue() : item;
}
