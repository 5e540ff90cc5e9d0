// Jolt's arithmetic, on the digits as they are written. Nothing wraps at 32 or 64 bits, or passes through a double.
import {
  addDecimals,
  compareDecimals,
  type Decimal,
  formatDecimal,
  numberFromText,
  numberText,
  parseDecimal,
  unitsAt,
  type Value,
} from '@millrace/records';
import { divide } from '@millrace/records/languages';

/** Jolt tells 2 from 2.0. */
export interface Amount extends Decimal {
  isWhole: boolean;
}

/** The number that a value is, or that its text spells. */
export function amountOf(value: Value | undefined): Amount | undefined {
  const text = typeof value === 'string' ? value.replace(/^\+/, '') : numberText(value ?? null);
  const decimal = text === undefined ? undefined : parseDecimal(text.trim());
  return decimal && { ...decimal, isWhole: /^-?\d+$/.test(text as string) };
}

export const amountsOf = (values: Value[]): Amount[] => values.flatMap((value) => amountOf(value) ?? []);

export const truncated = ({ units, scale }: Decimal): Decimal => ({ units: units / 10n ** BigInt(scale), scale: 0 });

export const asWhole = (decimal: Decimal): Value => numberFromText(formatDecimal(truncated(decimal)));

/** With a decimal point, and no zeros at its end but one that follows the point. */
export function asFraction({ units, scale }: Decimal): Value {
  const text = formatDecimal({ units: units * 10n, scale: scale + 1 });
  let end = text.length;
  while (text[end - 1] === '0' && text[end - 2] !== '.') end--;
  return numberFromText(text.slice(0, end));
}

export const asItWas = (amount: Amount): Value => (amount.isWhole ? asWhole(amount) : asFraction(amount));

export const negated = <Number extends Decimal>(it: Number): Number => ({ ...it, units: -it.units });

export const sum = (amounts: Decimal[]): Decimal => amounts.reduce(addDecimals, { units: 0n, scale: 0 });

/** The greatest for 1 and the least for -1. Among equals, a whole number wins. */
export function extreme(direction: 1 | -1, values: Value[]): Value | undefined {
  const [best] = amountsOf(values).sort(
    (a, b) => direction * compareDecimals(b, a) || Number(b.isWhole) - Number(a.isWhole),
  );
  return best && asItWas(best);
}

export function quotient(dividend: Decimal, divisor: Decimal): Value | undefined {
  if (divisor.units === 0n) return undefined;
  const result = amountOf(divide(numberFromText(formatDecimal(dividend)), numberFromText(formatDecimal(divisor))));
  return result && asFraction(result);
}

/** Half away from zero. */
export function roundedQuotient(dividend: Decimal, divisor: Decimal, places: number): Value | undefined {
  if (divisor.units === 0n) return undefined;
  const [finer, coarser] = [10n ** BigInt(Math.max(places, 0)), 10n ** BigInt(Math.max(-places, 0))];
  const halves = (2n * finer * unitsAt(dividend, divisor)) / (coarser * unitsAt(divisor, dividend));
  return asFraction({ units: ((halves + (halves < 0n ? -1n : 1n)) / 2n) * coarser, scale: Math.max(places, 0) });
}
