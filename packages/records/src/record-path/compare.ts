import { equalValues, order } from '../language/compare.ts';
import type { Value } from '../value.ts';

/** Neither side is null: null fails every comparison. */
export const COMPARISONS: Record<string, (a: Value, b: Value) => boolean> = {
  '=': equalValues,
  '!=': (a, b) => !equalValues(a, b),
  '<': (a, b) => order(a, b) < 0,
  '<=': (a, b) => order(a, b) <= 0,
  '>': (a, b) => order(a, b) > 0,
  '>=': (a, b) => order(a, b) >= 0,
};
