import { RecordError } from './record-error.ts';
import { plainText, quote, typeOf, type ValueType } from './typed.ts';
import { ExactNumber, type Value } from './value.ts';

/** Exactly `units` times ten to the power of minus `scale`. */
export interface Decimal {
  units: bigint;
  scale: number;
}

const DECIMAL = /^(-?(?=\.?\d)\d*)\.?(\d*)(?:e([+-]?\d+))?$/i;
/** Far more than any database holds, and few enough to calculate with at once. */
const MOST_DIGITS = 10_000;

export const NUMBER_TYPES: ReadonlySet<ValueType> = new Set(['number', 'int32', 'int64', 'double', 'decimal']);
export const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;

const SPELLED_NUMBER = /^(?!-0$)-?(0|[1-9]\d*)(\.\d*[1-9])?$/;

/**
 * Whether text is a number as it is always written, and so equals that number wherever values are compared. With
 * leading or trailing zeros or an exponent it may be a code or a version, such as `007`, `1.10` or `1e5`.
 */
export function spellsNumber(text: string): boolean {
  return SPELLED_NUMBER.test(text);
}

/** The digits of a number, plain or typed. */
export function numberText(value: Value): string | undefined {
  if (typeof value === 'number' || value instanceof ExactNumber) return String(value);
  return value instanceof Map && NUMBER_TYPES.has(typeOf(value)) ? plainText(value) : undefined;
}

export function parseDecimal(text: string): Decimal | undefined {
  if (text.length > MOST_DIGITS) return undefined;
  const [, whole, fraction = '', exponent = 0] = DECIMAL.exec(text) ?? [];
  if (whole === undefined) return undefined;
  const scale = fraction.length - Number(exponent);
  if (Math.abs(scale) > MOST_DIGITS) {
    throw new RecordError('number_too_long', `${quote(text)} has more than ${MOST_DIGITS} digits.`);
  }
  const units = BigInt(whole + fraction);
  return scale < 0 ? { units: units * 10n ** BigInt(-scale), scale: 0 } : { units, scale };
}

const TENS = Array.from({ length: 16 }, (_, power) => 10n ** BigInt(power));

/** As `parseDecimal(String(number))`, mostly without the text. */
export function decimalOf(number: number): Decimal | undefined {
  for (let scale = 0, factor = 1; scale <= 6; scale++, factor *= 10) {
    const units = Math.round(number * factor);
    // No two numbers of fifteen digits are the same double.
    if (units / factor === number && Math.abs(units) < 1e15) return { units: BigInt(units), scale };
  }
  return parseDecimal(String(number));
}

/** Its units at the finer of the two scales. */
export function unitsAt({ units, scale }: Decimal, other: Decimal): bigint {
  const finer = other.scale - scale;
  return finer > 0 ? units * (TENS[finer] ?? 10n ** BigInt(finer)) : units;
}

export function addDecimals(a: Decimal, b: Decimal): Decimal {
  return { units: unitsAt(a, b) + unitsAt(b, a), scale: Math.max(a.scale, b.scale) };
}

export function compareDecimals(a: Decimal, b: Decimal): number {
  const difference = unitsAt(a, b) - unitsAt(b, a);
  return difference < 0n ? -1 : Number(difference > 0n);
}

export function isMultiple(a: Decimal, of: Decimal): boolean {
  return unitsAt(a, of) % unitsAt(of, a) === 0n;
}

export function formatDecimal({ units, scale }: Decimal): string {
  const digits = String(units < 0n ? -units : units).padStart(scale + 1, '0');
  const point = digits.length - scale;
  return `${units < 0n ? '-' : ''}${digits.slice(0, point)}${scale > 0 ? '.' : ''}${digits.slice(point)}`;
}
