import { equalScalars, order } from '../../language/compare.ts';
import { matchesPart, matchesWhole } from '../../language/regex.ts';
import { type Item, isBlank, isTrue, textOf } from '../../language/text.ts';
import { type ExpressionFunction, eager, lazy, test, textTest } from './define.ts';

const equal = (a: Item, b: Item): boolean => a !== null && b !== null && equalScalars(a, b);

function isJson(text: string): boolean {
  try {
    return /^\s*[[{]/.test(text) && Boolean(JSON.parse(text));
  } catch {
    return false;
  }
}

export const logic: ExpressionFunction[] = [
  test('isNull()', 'Whether it is null or absent.', (it) => it === null),
  test('notNull()', 'Whether it has a value.', (it) => it !== null),
  test('isEmpty()', 'Whether it is null or only white space.', isBlank),
  test('equals(value)', 'Whether both are the same number or the same text.', equal),
  textTest(
    'equalsIgnoreCase(text)',
    'Whether both are the same text but for letter case.',
    (a, b) => a.toLowerCase() === b.toLowerCase(),
  ),
  test('gt(number)', 'Whether it is greater.', (a, b) => order(a, b) > 0),
  test('ge(number)', 'Whether it is greater or equal.', (a, b) => order(a, b) >= 0),
  test('lt(number)', 'Whether it is less.', (a, b) => order(a, b) < 0),
  test('le(number)', 'Whether it is less or equal.', (a, b) => order(a, b) <= 0),
  {
    ...lazy('and(condition)', 'Whether both are true.', (other) => (it, scope) => isTrue(it) && isTrue(other(scope))),
    isTest: true,
  },
  {
    ...lazy('or(condition)', 'Whether either is true.', (other) => (it, scope) => isTrue(it) || isTrue(other(scope))),
    isTest: true,
  },
  test('not()', 'The opposite.', (it) => !isTrue(it)),
  lazy(
    'ifElse(ifTrue, ifFalse)',
    'One value if it is true, and another if not.',
    (ifTrue, ifFalse) => (it, scope) => (isTrue(it) ? ifTrue : ifFalse)(scope),
  ),
  test('in(...values)', 'Whether it equals one of the values.', (it, ...values) =>
    values.some((one) => equal(it, one)),
  ),
  test('isJson()', 'Whether it is a JSON object or list.', (it) => isJson(textOf(it))),
];

const position = (find: 'indexOf' | 'lastIndexOf', which: string): ExpressionFunction =>
  eager(`${find}(part)`, `Where the part ${which} occurs, from 0, or -1.`, (it, part) =>
    it === null || part === null ? -1 : textOf(it)[find](textOf(part)),
  );

export const search: ExpressionFunction[] = [
  textTest('startsWith(part)', 'Whether it starts with the part.', (text, part) => text.startsWith(part)),
  textTest('endsWith(part)', 'Whether it ends with the part.', (text, part) => text.endsWith(part)),
  textTest('contains(part)', 'Whether it has the part in it.', (text, part) => text.includes(part)),
  textTest('find(regex)', 'Whether some of it matches.', matchesPart),
  textTest('matches(regex)', 'Whether all of it matches.', matchesWhole),
  position('indexOf', 'first'),
  position('lastIndexOf', 'last'),
];
