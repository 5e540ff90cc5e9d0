// How both languages compare two values.
import { compareDecimals, spellsNumber } from '../decimal.ts';
import { isObject, quote } from '../typed.ts';
import type { Value } from '../value.ts';
import type { Instant } from './instant.ts';
import { isNumberTyped, type Numeric, notANumber, numericOf, toDouble, writtenDecimal } from './numbers.ts';
import { instantOf } from './parse-date.ts';
import { Refusal } from './refusal.ts';
import { type Item, isBlank, textOf } from './text.ts';

function orderOfNumbers(left: Item, a: Numeric, right: Item, b: Numeric): number {
  if (typeof a === 'bigint' && typeof b === 'bigint') return Number(a - b);
  const [x, y] = [toDouble(a), toDouble(b)];
  if (x !== y) return x - y;
  // Numbers with many digits can have one double.
  const [exactA, exactB] = [writtenDecimal(left, a), writtenDecimal(right, b)];
  return exactA && exactB ? compareDecimals(exactA, exactB) : 0;
}

/** A number is not taken for a date here. */
function dateIn(item: Item): Instant | undefined {
  const isNumber = typeof item === 'string' ? numericOf(item) !== undefined : isNumberTyped(item);
  return isNumber ? undefined : instantOf(item);
}

/** Of two values of which one at least is text that is no number. */
function orderWithText(left: Item, right: Item): number {
  const [a, b] = [dateIn(left), dateIn(right)];
  if (a && b) return Number(a.toNanoseconds() - b.toNanoseconds());
  if (a || b) throw new Refusal(`${quote(textOf(a ? right : left))} is not a date. Read it with toDate first.`);
  if (numericOf(left) !== undefined) throw notANumber(right);
  if (numericOf(right) !== undefined) throw notANumber(left);
  return Number.NaN;
}

/**
 * Negative, zero or positive. NaN, which fails every comparison, for blanks and for values that have no order. Text
 * such as `4,50` beside a number is refused, since no answer would be right.
 */
export function order(left: Item, right: Item): number {
  if (typeof left === 'number' && typeof right === 'number') return left - right;
  const [a, b] = [numericOf(left), numericOf(right)];
  if (a !== undefined && b !== undefined) return orderOfNumbers(left, a, right, b);
  const hasOrder = (item: Item, number: Numeric | undefined): boolean =>
    number !== undefined || (typeof item === 'string' && !isBlank(item));
  return hasOrder(left, a) && hasOrder(right, b) ? orderWithText(left, right) : Number.NaN;
}

const isNumeric = (item: Item): boolean => (typeof item === 'string' ? spellsNumber(item) : isNumberTyped(item));

/** The same number, or the same text. */
export function equalScalars(a: Item, b: Item): boolean {
  if (typeof a === typeof b && typeof a !== 'object') return a === b;
  const [x, y] = isNumeric(a) && isNumeric(b) ? [numericOf(a), numericOf(b)] : [];
  return x !== undefined && y !== undefined ? orderOfNumbers(a, x, b, y) === 0 : textOf(a) === textOf(b);
}

/** As `equalScalars` at every depth, whatever the order of fields. */
export function equalValues(a: Value | undefined, b: Value | undefined): boolean {
  if (a == null || b == null) return a === b;
  if (Array.isArray(a) || Array.isArray(b)) {
    return Array.isArray(a) && Array.isArray(b) && a.length === b.length && a.every((it, at) => equalValues(it, b[at]));
  }
  if (!isObject(a) && !isObject(b)) return equalScalars(a, b);
  return isObject(a) && isObject(b) && a.size === b.size && [...a].every(([name, it]) => equalValues(it, b.get(name)));
}
