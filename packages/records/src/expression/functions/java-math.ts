import { Double, fromNumeric, type Numeric, toDouble, toWhole } from '../../language/numbers.ts';
import { Refusal } from '../../language/refusal.ts';
import { didYouMean } from '../../suggest.ts';
import { quote } from '../../typed.ts';
import type { Value } from '../../value.ts';

type Method<Kind> = (...numbers: Kind[]) => Kind;

const SHARED_WITH_JAVASCRIPT =
  'abs acos asin atan atan2 cbrt ceil cos cosh exp expm1 floor hypot log log10 log1p max min pow random round sin sinh sqrt tan tanh';

const rint = (a: number): number => (Math.abs(a % 1) === 0.5 ? 2 * Math.round(a / 2) : Math.round(a));

const OF_DOUBLES = new Map<string, Method<number>>([
  ...SHARED_WITH_JAVASCRIPT.split(' ').map((name) => [name, Math[name as 'max']] as const),
  ['signum', Math.sign],
  ['rint', rint],
  ['toRadians', (a) => a * (Math.PI / 180)],
  ['toDegrees', (a) => a * (180 / Math.PI)],
  ['scalb', (a, b) => a * 2 ** b],
  ['copySign', (a, b) => Math.abs(a) * (b < 0 ? -1 : 1)],
  ['IEEEremainder', (a, b) => a - b * rint(a / b)],
]);

function floorMod(a: bigint, b: bigint): bigint {
  if (b === 0n) throw new Refusal('Cannot divide by zero.');
  return ((a % b) + b) % b;
}

const OF_WHOLES = new Map<string, Method<bigint>>([
  ['abs', (a) => (a < 0n ? -a : a)],
  ['max', (a, b) => (a - b > 0n ? a : b)],
  ['min', (a, b) => (a - b < 0n ? a : b)],
  ['round', (a) => a],
  ['floorMod', floorMod],
  ['floorDiv', (a, b) => (a - floorMod(a, b)) / b],
  ['addExact', (a, b) => a + b],
  ['subtractExact', (a, b) => a - b],
  ['multiplyExact', (a, b) => a * b],
  ['incrementExact', (a) => a + 1n],
  ['decrementExact', (a) => a - 1n],
  ['negateExact', (a) => -a],
]);

/** How many numbers a method of Java's Math takes. */
export function arityOf(name: string): number {
  const method = OF_DOUBLES.get(name) ?? OF_WHOLES.get(name);
  if (method) return method.length;
  const hint = didYouMean(name, [...OF_DOUBLES.keys(), ...OF_WHOLES.keys()], 'Try abs, round, floor, max or pow.');
  throw new Refusal(`${quote(name)} is not a math method. ${hint}`);
}

export function callMath(name: string, numbers: Numeric[]): Value {
  if (arityOf(name) !== numbers.length) throw new Refusal(`${name} works on ${arityOf(name)} numbers.`);
  const ofWholes = OF_WHOLES.get(name);
  if (ofWholes && numbers.every((it) => typeof it === 'bigint')) return fromNumeric(ofWholes(...numbers));
  const result = OF_DOUBLES.get(name)?.(...numbers.map(toDouble));
  if (result === undefined) throw new Refusal(`${name} works on whole numbers.`);
  return name === 'round' ? fromNumeric(toWhole(result)) : new Double(result);
}
