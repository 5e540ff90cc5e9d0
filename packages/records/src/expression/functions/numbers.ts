import { OPERATIONS, ROUND_HELP, round } from '../../language/arithmetic.ts';
import { fromNumeric, integerOf, numericOf, operandOf, toDouble, toWhole } from '../../language/numbers.ts';
import { Refusal } from '../../language/refusal.ts';
import { type Item, padded, textOf } from '../../language/text.ts';
import { quote } from '../../typed.ts';
import { type ExpressionFunction, eager, ofText } from './define.ts';
import { arityOf, callMath } from './java-math.ts';

const arithmetic = (name: string, operation: keyof typeof OPERATIONS): ExpressionFunction => {
  const [help, run] = OPERATIONS[operation];
  return eager(`${name}(number)`, help, run);
};

export function radixOf(item: Item): number {
  const radix = integerOf(item) ?? 0;
  if (radix < 2 || radix > 36) throw new Refusal('The radix must be from 2 to 36.');
  return radix;
}

function toRadix(subject: Item, radix: Item, width?: Item): Item {
  const whole = toWhole(operandOf(subject));
  if (whole === undefined) return null;
  const sign = whole < 0n ? '-' : '';
  const digits = whole.toString(radixOf(radix)).slice(sign.length);
  return sign + padded('padStart', digits, (integerOf(width) ?? 0) - sign.length, '0');
}

function fromRadix(text: string, base: Item): Item {
  const radix = radixOf(base);
  const [, sign, written = '?'] = /^([+-]?)(\w{1,500})$/.exec(text.trim()) ?? [];
  const digits = Array.from(written, (digit) => Number.parseInt(digit, radix));
  if (digits.some(Number.isNaN)) throw new Refusal(`${quote(text)} is not a number in base ${radix}.`);
  const whole = digits.reduce((sum, digit) => sum * BigInt(radix) + BigInt(digit), 0n);
  return fromNumeric(sign === '-' ? -whole : whole);
}

function math(subject: Item, method: Item, ...others: Item[]): Item {
  const name = textOf(method);
  const numbers = (arityOf(name) === 0 ? others : [subject, ...others]).map(operandOf);
  return numbers.every((it) => it !== undefined) ? callMath(name, numbers) : null;
}

export const numbers: ExpressionFunction[] = [
  arithmetic('plus', 'sum'),
  arithmetic('minus', 'difference'),
  arithmetic('multiply', 'product'),
  arithmetic('divide', 'quotient'),
  arithmetic('divideWhole', 'wholeQuotient'),
  arithmetic('mod', 'remainder'),
  eager('round(places?)', ROUND_HELP, round),
  eager('numberOrNull()', 'Itself if it is or spells a number, and otherwise null.', (it) =>
    numericOf(it) === undefined ? null : it,
  ),
  eager('toNumber()', 'As a whole number, without its fraction. A date gives milliseconds since 1970.', (it) =>
    fromNumeric(toWhole(operandOf(it))),
  ),
  eager('toDecimal()', 'As a number with a fraction.', (it) => {
    const number = operandOf(it);
    return fromNumeric(typeof number === 'bigint' ? toDouble(number) : number);
  }),
  eager('toRadix(radix, width?)', 'Written in another base, with zeros up to a width.', toRadix),
  ofText('fromRadix(radix)', 'The number that it spells in another base.', fromRadix),
  eager('math(method, number?)', "A method of Java's Math, such as abs, round, floor, max or pow.", math),
];
