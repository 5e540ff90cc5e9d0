import {
  compareDecimals,
  type Decimal,
  isNumber,
  isObject,
  isScalar,
  plainText,
  stringify,
  type Value,
} from '@millrace/records';
import { checkLength, Refusal, regexOf } from '@millrace/records/languages';
import { sortKeys } from './edits.ts';
import {
  type Amount,
  amountOf,
  amountsOf,
  asFraction,
  asItWas,
  asWhole,
  extreme,
  negated,
  quotient,
  roundedQuotient,
  sum,
  truncated,
} from './numbers.ts';
import { hasExpression } from './run.ts';
import { alphabetically, SpecError } from './spec.ts';

/** Undefined if it cannot use its arguments, and then nothing is written. */
type JoltFunction = (given: Value[]) => Value | undefined;
type OfOne = (value: Value) => Value | undefined;

const WIDEST_PADDING = 500;
const MOST_PLACES = 1000;

/** Several arguments and one list mean the same. */
function listIn(given: Value[]): Value[] | undefined {
  const list = given.length === 1 ? given[0] : given;
  return Array.isArray(list) && list.length > 0 ? list : undefined;
}

function ofList(apply: JoltFunction, applyToOne?: OfOne): JoltFunction {
  return (given) => {
    const [list, [only]] = [listIn(given), given];
    if (list) return apply(list);
    return only == null || Array.isArray(only) ? undefined : applyToOne?.(only);
  };
}

/** In a list, an item that it cannot use stays as it is. */
const ofEach = (apply: OfOne): JoltFunction => ofList((list) => list.map((item) => apply(item) ?? item), apply);

const ofText = (apply: (text: string) => Value): JoltFunction =>
  ofEach((value) => (typeof value === 'string' ? apply(value) : undefined));

function ofAmount(apply: (amount: Amount) => Value): JoltFunction {
  return ofEach((value) => {
    const amount = amountOf(value);
    return amount && apply(amount);
  });
}

function ofPair(apply: (a: Amount, b: Amount, pair: Value[]) => Value | undefined): JoltFunction {
  return ofList((pair) => {
    const [a, b] = amountsOf(pair);
    return a && b && pair.length === 2 ? apply(a, b, pair) : undefined;
  });
}

/** The first argument says what to do with the others. */
function ledBy<Lead>(read: (first: Value) => Lead | undefined, make: (lead: Lead) => JoltFunction): JoltFunction {
  return ofList(([first = null, ...others]) => {
    const lead = read(first);
    return lead === undefined ? undefined : make(lead)(others);
  });
}

const textIn = (value: Value): string | undefined => (typeof value === 'string' ? value : undefined);
const integerIn = (value: Value | undefined): number | undefined =>
  Number.isInteger(value) ? (value as number) : undefined;

/** As Java prints lists and maps. */
function printed(value: Value): string {
  if (Array.isArray(value)) return `[${value.map(printed).join(', ')}]`;
  if (!isObject(value)) return plainText(value);
  return `{${Array.from(value, ([key, item]) => `${key}=${printed(item)}`).join(', ')}}`;
}

/** Null and empty items are left out. As in Jolt, the separator before a last one that is left out stays. */
function joined(items: Value[], separator: string): string {
  let result = '';
  for (const [at, item] of items.entries()) {
    const text = item === null ? '' : printed(item);
    if (text !== '') result += at < items.length - 1 ? text + separator : text;
    checkLength(result.length);
  }
  return result;
}

/** As Java's, which drops the empty pieces at the end. */
function split(text: string, pattern: string): string[] {
  const match = regexOf(pattern).matcher(text);
  const pieces: string[] = [];
  let start = 0;
  while (match.find()) {
    if (match.end() > 0) pieces.push(text.slice(start, match.start()));
    start = match.end();
  }
  if (pieces.length === 0) return [text];
  pieces.push(text.slice(start));
  return pieces.slice(0, pieces.findLastIndex(Boolean) + 1);
}

const substring = ofList(([text, from, to, ...more]) => {
  const [start = -1, end = -1] = [integerIn(from), integerIn(to)];
  const fits = typeof text === 'string' && more.length === 0 && start >= 0 && start < end && end <= text.length;
  return fits ? text.slice(start, end) : undefined;
});

function pad(side: 'padStart' | 'padEnd'): JoltFunction {
  return ledBy(textIn, (text) =>
    ofList(([given, filler]) => {
      const width = integerIn(given) ?? 0;
      const fits = typeof filler === 'string' && filler.length === 1 && width > 0 && width <= WIDEST_PADDING;
      return fits ? text[side](width, filler) : undefined;
    }),
  );
}

function subtract(isWhole: boolean): JoltFunction {
  return ofPair((a, b, pair) => {
    if (!pair.every(isNumber) || a.isWhole !== isWhole || b.isWhole !== isWhole) return undefined;
    return (isWhole ? asWhole : asFraction)(sum([a, negated(b)]));
  });
}

function average(list: Value[]): Value | undefined {
  const amounts = amountsOf(list);
  return quotient(sum(amounts), { units: BigInt(amounts.length), scale: 0 });
}

function sorted(list: Value[]): Value[] | undefined {
  if (list.every(isNumber)) {
    const pairs = list.map((item) => [item, amountOf(item) as Decimal] as const);
    return pairs.sort(([, a], [, b]) => compareDecimals(a, b)).map(([item]) => item);
  }
  const isOfOneKind = ['string', 'boolean'].some((kind) => list.every((item) => typeof item === kind));
  return isOfOneKind ? list.toSorted((a, b) => alphabetically(String(a), String(b))) : undefined;
}

function withoutNulls(value: Value, inner: (item: Value) => Value = (item) => item): Value {
  if (isScalar(value)) return value;
  if (Array.isArray(value)) return value.filter((item) => item !== null).map(inner);
  return new Map([...value].filter(([, item]) => item !== null).map(([key, item]) => [key, inner(item)]));
}

const withoutAnyNulls = (value: Value): Value => withoutNulls(value, withoutAnyNulls);

function withoutDuplicates(value: Value): Value {
  if (!Array.isArray(value)) return value;
  const seen = new Set<string>();
  return value.filter((item) => seen.size < seen.add(stringify(sortKeys(item))).size);
}

function ofWhole(apply: (value: Value) => Value): JoltFunction {
  return ofList(apply, apply);
}

function size(given: Value[]): Value | undefined {
  const value = given.length === 1 ? given[0] : given;
  if (typeof value === 'string' || Array.isArray(value)) return value.length;
  return value instanceof Map ? value.size : undefined;
}

const wholeSum = ofList((list) => asWhole(sum(amountsOf(list).map(truncated))));

function extremeOf(direction: 1 | -1): JoltFunction {
  return ofList(
    (list) => extreme(direction, list),
    (value) => (isNumber(value) ? value : undefined),
  );
}

export const FUNCTIONS: ReadonlyMap<string, JoltFunction> = new Map(
  Object.entries<JoltFunction>({
    toLower: ofText((text) => text.toLowerCase()),
    toUpper: ofText((text) => text.toUpperCase()),
    trim: ofText((text) => text.trim()),
    concat: ofList((list) => joined(list, '')),
    join: ledBy(textIn, (separator) => ofList((list) => joined(list, separator))),
    split: ledBy(textIn, (pattern) => ofText((text) => split(text, pattern))),
    substring,
    leftPad: pad('padStart'),
    rightPad: pad('padEnd'),

    min: extremeOf(-1),
    max: extremeOf(1),
    abs: ofAmount((amount) => asItWas(amount.units < 0n ? negated(amount) : amount)),
    avg: ofList(average),
    intSum: wholeSum,
    longSum: wholeSum,
    doubleSum: ofList((list) => asFraction(sum(amountsOf(list)))),
    intSubtract: subtract(true),
    longSubtract: subtract(true),
    doubleSubtract: subtract(false),
    divide: ofPair(quotient),
    divideAndRound: ledBy(integerIn, (places) =>
      ofPair((a, b) => (Math.abs(places) > MOST_PLACES ? undefined : roundedQuotient(a, b, places))),
    ),

    toInteger: ofAmount(asWhole),
    toLong: ofAmount(asWhole),
    toDouble: ofAmount(asFraction),
    toBoolean: ofEach((value) =>
      isScalar(value) && /^(true|false)$/i.test(String(value)) ? /^t/i.test(String(value)) : undefined,
    ),
    toString: ofEach(printed),
    size,
    squashNulls: ofWhole(withoutNulls),
    recursivelySquashNulls: ofWhole(withoutAnyNulls),
    squashDuplicates: ofWhole(withoutDuplicates),

    noop: () => undefined,
    isPresent: ([value]) => value,
    notNull: ([value]) => value ?? undefined,
    isNull: ([value]) => (value === null ? null : undefined),

    firstElement: ofList((list) => list[0]),
    lastElement: ofList((list) => list.at(-1)),
    elementAt: ledBy(integerIn, (index) => ofList((list) => list[index])),
    toList: ofList(
      (list) => list,
      (value) => [value],
    ),
    sort: ofList(sorted, (value) => value),
  }),
);

/** Refuses a first argument that is written in the spec and can never work. */
export function checkFirstArgument(name: string, first: Value): void {
  if (name !== 'split' || typeof first !== 'string' || hasExpression(first)) return;
  try {
    regexOf(first);
  } catch (error) {
    throw error instanceof Refusal ? new SpecError(error.message) : error;
  }
}
