import { type Decimal, formatDecimal, parseDecimal, unitsAt } from '../decimal.ts';
import { numberFromText, type Value } from '../value.ts';
import { Double, fromNumeric, integerOf, type Numeric, operandOf, toDouble, writtenDecimal } from './numbers.ts';
import { Refusal } from './refusal.ts';
import type { Item } from './text.ts';

const DECIMAL_DIGITS = 34;
const MOST_PLACES = 1000;

const tenTo = (power: number): bigint => 10n ** BigInt(power);

/** Both as decimals of one scale, if either is a decimal and both are finite. */
function aligned(a: Numeric, b: Numeric): [bigint, bigint, number] | undefined {
  if (typeof a !== 'object' && typeof b !== 'object') return undefined;
  const [x, y] = [a, b].map((it) => (typeof it === 'object' ? it : parseDecimal(String(it))));
  return x && y && [unitsAt(x, y), unitsAt(y, x), Math.max(x.scale, y.scale)];
}

/** Half away from zero. Places below zero round to tens, hundreds and so on. */
function roundedTo({ units, scale }: Decimal, places: number): Decimal {
  if (places >= scale) return { units: units * tenTo(places - scale), scale: places };
  const unit = tenTo(scale - places);
  const kept = (units + (units < 0n ? -unit : unit) / 2n) / unit;
  return places < 0 ? { units: kept * tenTo(-places), scale: 0 } : { units: kept, scale: places };
}

/** Without the end zeros beyond `least` places. */
function trimmed({ units, scale }: Decimal, least: number): Decimal {
  const result = { units, scale };
  for (; result.scale > least && result.units % 10n === 0n; result.scale--) result.units /= 10n;
  return result;
}

/** Rounded to the digits that the type holds, and trimmed. */
function tidy(decimal: Decimal, least: number): Decimal {
  const extra = String(decimal.units).replace('-', '').length - DECIMAL_DIGITS;
  return trimmed(extra > 0 ? roundedTo(decimal, Math.max(0, decimal.scale - extra)) : decimal, least);
}

/** `/` drops the remainder of two whole numbers, as in Java. */
type Operator = '+' | '-' | '*' | '/' | '%';

function apply<Kind extends number | bigint>(operator: Operator, left: Kind, right: Kind): Kind {
  // The same operators serve both kinds, which the type system cannot say.
  const [a, b] = [left as number, right as number];
  if (operator === '+') return (a + b) as Kind;
  if (operator === '-') return (a - b) as Kind;
  if (operator === '*') return (a * b) as Kind;
  if (right === 0n || right === 0) throw new Refusal('Cannot divide by zero.');
  return (operator === '/' ? a / b : a % b) as Kind;
}

/** To more places than a decimal has digits, and whether that is all of it. */
function quotientOf(a: bigint, b: bigint): [quotient: Decimal, isExact: boolean] {
  const scale = DECIMAL_DIGITS + String(b).length + 1;
  const dividend = a * tenTo(scale);
  const units = apply('/', dividend, b);
  return [{ units, scale }, units * b === dividend];
}

function calculateDecimals(operator: Operator, [a, b, scale]: [bigint, bigint, number]): Decimal {
  if (operator === '*') return tidy({ units: a * b, scale: 2 * scale }, scale);
  return tidy(operator === '/' ? quotientOf(a, b)[0] : { units: apply(operator, a, b), scale }, scale);
}

/** A computed double. It may be infinite or NaN only if one of the numbers that it comes from was. */
export function doubleFrom(result: number, operands: Numeric[]): Double {
  if (Number.isFinite(result) || operands.some((it) => typeof it === 'number' && !Number.isFinite(it)))
    return new Double(result);
  throw new Refusal(`The result is ${result}.`);
}

/** Whole numbers stay whole and exact, decimals stay decimals, and all else is a double. Null if either is blank. */
function calculate(operator: Operator, left: Item, right: Item): Value {
  if (Number.isSafeInteger(left) && Number.isSafeInteger(right)) {
    const quick = apply(operator, left as number, right as number);
    if (Number.isSafeInteger(quick) && operator !== '/') return quick + 0;
  }
  const [a, b] = [operandOf(left), operandOf(right)];
  if (a === undefined || b === undefined) return null;
  if (typeof a === 'bigint' && typeof b === 'bigint') return fromNumeric(apply(operator, a, b));
  const decimals = aligned(a, b);
  if (decimals) return fromNumeric(calculateDecimals(operator, decimals));
  return doubleFrom(apply(operator, toDouble(a), toDouble(b)), [a, b]);
}

/** Divides the digits as they are written. A quotient that never ends is the nearest double, or has a decimal's digits. */
export function divide(left: Item, right: Item): Value {
  const [a, b] = [operandOf(left), operandOf(right)];
  if (a === undefined || b === undefined) return null;
  const [x, y] = [writtenDecimal(left, a), writtenDecimal(right, b)];
  if (!x || !y || typeof a === 'object' || typeof b === 'object') return calculate('/', left, right);
  const [dividend, divisor] = [unitsAt(x, y), unitsAt(y, x)];
  const [quotient, isExact] = quotientOf(dividend, divisor);
  const double = toDouble(quotient);
  const keepsDigits = isExact || Math.abs(double) > Number.MAX_SAFE_INTEGER;
  const digits = formatDecimal(isExact ? quotient : tidy(quotient, 0)).replace(/\.0+$|(\.\d*[1-9])0+$/, '$1');
  const result = keepsDigits ? numberFromText(digits) : double;
  const isOfWholes = typeof a === 'bigint' && typeof b === 'bigint';
  return !isOfWholes && typeof result === 'number' ? new Double(result) : result;
}

/** Half away from zero, on the digits as they are written: 1.005 gives 1.01, though its double is a little less. */
export function round(subject: Item, placesGiven: Item = 0): Value {
  const [number, places] = [operandOf(subject), integerOf(placesGiven)];
  if (number === undefined || places === undefined) return null;
  if (Math.abs(places) > MOST_PLACES) throw new Refusal(`It rounds to at most ${MOST_PLACES} places.`);
  const written = writtenDecimal(subject, number);
  if (!written) throw new Refusal(`${number} is not a finite number.`);
  const rounded = roundedTo(written, places);
  return typeof number === 'object'
    ? fromNumeric(tidy(rounded, rounded.scale))
    : numberFromText(formatDecimal(trimmed(rounded, 0)));
}

const by =
  (operator: Operator) =>
  (a: Item, b: Item): Value =>
    calculate(operator, a, b);

/** What both languages do with two numbers. */
export const OPERATIONS = {
  sum: ['The sum.', by('+')],
  difference: ['The difference.', by('-')],
  product: ['The product.', by('*')],
  quotient: ['The quotient: 7 by 2 is 3.5.', divide],
  wholeQuotient: ["As NiFi's divide: two whole numbers give a whole number, so 7 by 2 is 3.", by('/')],
  remainder: ['The remainder.', by('%')],
} as const;

export const ROUND_HELP = 'Rounded half away from zero, by default to a whole number.';
