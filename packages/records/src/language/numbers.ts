import { type Decimal, formatDecimal, parseDecimal, unitsAt } from '../decimal.ts';
import { dateMilliseconds, extendedType, plainText } from '../typed.ts';
import { ExactNumber, numberFromText, type Value } from '../value.ts';
import { Instant } from './instant.ts';
import { Refusal } from './refusal.ts';
import type { Item } from './text.ts';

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
const DECIMAL_DIGITS = 34;
const WHOLE = /^[+-]?\d+$/;
const REAL = /^[+-]?((\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?|Infinity|NaN)$/;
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
  return Number.isFinite(number) ? BigInt(Math.trunc(number)) : undefined;
}

/** An argument that is a position, a length or a count. */
export function integerOf(item: Item | undefined): number | undefined {
  if (typeof item === 'number') return Math.trunc(item);
  const whole = toWhole(numericOf(item));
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

/** Both as decimals of one scale, if either is a decimal and both are finite. */
function aligned(a: Numeric, b: Numeric): [bigint, bigint, number] | undefined {
  if (typeof a !== 'object' && typeof b !== 'object') return undefined;
  const [x, y] = [a, b].map((it) => (typeof it === 'object' ? it : parseDecimal(String(it))));
  return x && y && [unitsAt(x, y), unitsAt(y, x), Math.max(x.scale, y.scale)];
}

/** Rounds half away from zero to the digits that the type holds, and drops end zeros beyond `least` places. */
function tidy({ units, scale }: Decimal, least: number): Decimal {
  const sign = units < 0n ? -1n : 1n;
  const extra = Math.min(scale, Math.max(0, String(units * sign).length - DECIMAL_DIGITS));
  const unit = 10n ** BigInt(extra);
  const result = { units: (units + (sign * unit) / 2n) / unit, scale: scale - extra };
  for (; result.scale > least && result.units % 10n === 0n; result.scale--) result.units /= 10n;
  return result;
}

export type Operator = '+' | '-' | '*' | '/' | '%';

function apply<Kind extends number | bigint>(operator: Operator, left: Kind, right: Kind): Kind {
  // The same operators serve both kinds, which the type system cannot say.
  const [a, b] = [left as number, right as number];
  if (operator === '+') return (a + b) as Kind;
  if (operator === '-') return (a - b) as Kind;
  if (operator === '*') return (a * b) as Kind;
  if (right === 0n || right === 0) throw new Refusal('Cannot divide by zero.');
  return (operator === '/' ? a / b : a % b) as Kind;
}

function calculateDecimals(operator: Operator, [a, b, scale]: [bigint, bigint, number]): Decimal {
  if (operator === '*') return tidy({ units: a * b, scale: 2 * scale }, scale);
  if (operator !== '/') return tidy({ units: apply(operator, a, b), scale }, scale);
  const places = DECIMAL_DIGITS + String(b).length + 1;
  return tidy({ units: apply('/', a * 10n ** BigInt(places), b), scale: places }, scale);
}

/** Whole numbers stay whole and exact, decimals stay decimals, and all else is a double. Null if either is no number. */
export function calculate(operator: Operator, left: Item | undefined, right: Item | undefined): Value {
  if (Number.isSafeInteger(left) && Number.isSafeInteger(right)) {
    const quick = apply(operator, left as number, right as number);
    if (Number.isSafeInteger(quick) && operator !== '/') return quick + 0;
  }
  const [a, b] = [numericOf(left), numericOf(right)];
  if (a === undefined || b === undefined) return null;
  if (typeof a === 'bigint' && typeof b === 'bigint') return fromNumeric(apply(operator, a, b));
  const decimals = aligned(a, b);
  return fromNumeric(decimals ? calculateDecimals(operator, decimals) : apply(operator, toDouble(a), toDouble(b)));
}

/** Negative, zero or positive; NaN, which fails every comparison, if either is no number. */
export function compareNumbers(left: Item | undefined, right: Item | undefined): number {
  if (typeof left === 'number' && typeof right === 'number') return left - right;
  const [a, b] = [numericOf(left), numericOf(right)];
  if (a === undefined || b === undefined) return Number.NaN;
  const [x, y] = aligned(a, b) ?? [typeof a === 'object' ? toDouble(a) : a, typeof b === 'object' ? toDouble(b) : b];
  if (x < y) return -1;
  if (x > y) return 1;
  return x >= y ? 0 : Number.NaN;
}

/** An item as a record holds it. */
export function storable(item: Item): Value {
  return item instanceof Instant || item instanceof Double ? item.toValue() : item;
}
