import { compareNumbers, isNumberTyped } from '../language/numbers.ts';
import { textOf } from '../language/text.ts';
import { isObject } from '../typed.ts';
import { sameValue, type Value } from '../value.ts';

const isContainer = (value: Value): boolean => Array.isArray(value) || isObject(value);

function equal(a: Value, b: Value): boolean {
  if (typeof a === typeof b && typeof a !== 'object') return a === b;
  if (isNumberTyped(a) && isNumberTyped(b)) return compareNumbers(a, b) === 0;
  return isContainer(a) || isContainer(b) ? sameValue(a, b) : textOf(a) === textOf(b);
}

const isNumberAndText = (a: Value, b: Value): boolean => typeof b === 'string' && isNumberTyped(a);

/** Neither side is null: null fails every comparison. */
export const COMPARISONS: Record<string, (a: Value, b: Value) => boolean> = {
  '=': equal,
  '!=': (a, b) => !isNumberAndText(a, b) && !isNumberAndText(b, a) && !equal(a, b),
  '<': (a, b) => compareNumbers(a, b) < 0,
  '<=': (a, b) => compareNumbers(a, b) <= 0,
  '>': (a, b) => compareNumbers(a, b) > 0,
  '>=': (a, b) => compareNumbers(a, b) >= 0,
};
