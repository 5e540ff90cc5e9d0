import { compareDecimals, type Decimal, parseDecimal } from '../../decimal.ts';
import { doubleFrom } from '../../language/arithmetic.ts';
import { fromNumeric, type Numeric, toDouble, toWhole } from '../../language/numbers.ts';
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

const floor = ({ units, scale }: Decimal): bigint => {
  const unit = 10n ** BigInt(scale);
  return (units - floorMod(units, unit)) / unit;
};
const negated = ({ units, scale }: Decimal): Decimal => ({ units: -units, scale });
const abs = (a: Decimal): Decimal => (a.units < 0n ? negated(a) : a);
const plusHalf = ({ units, scale }: Decimal): Decimal => ({
  units: 10n * units + 5n * 10n ** BigInt(scale),
  scale: scale + 1,
});

/** The methods whose result has only digits that it was given. Through a double, a decimal would lose some. */
const OF_DECIMALS = new Map<string, (...numbers: Decimal[]) => Numeric>([
  ['abs', abs],
  ['max', (a, b) => (compareDecimals(a, b) >= 0 ? a : b)],
  ['min', (a, b) => (compareDecimals(a, b) <= 0 ? a : b)],
  ['copySign', (a, b) => (b.units < 0n ? negated(abs(a)) : abs(a))],
  ['floor', (a) => ({ units: floor(a), scale: 0 })],
  ['ceil', (a) => ({ units: -floor(negated(a)), scale: 0 })],
  ['round', (a) => floor(plusHalf(a))],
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
  const ofDecimals = numbers.some((it) => typeof it === 'object') && OF_DECIMALS.get(name);
  const decimals = ofDecimals ? numbers.map((it) => (typeof it === 'object' ? it : parseDecimal(String(it)))) : [];
  if (ofDecimals && decimals.every((it) => it !== undefined)) return fromNumeric(ofDecimals(...decimals));
  const result = OF_DOUBLES.get(name)?.(...numbers.map(toDouble));
  if (result === undefined) throw new Refusal(`${name} works on whole numbers.`);
  return name === 'round' ? fromNumeric(toWhole(result)) : doubleFrom(result, numbers);
}
