import { spellsNumber } from '../decimal.ts';
import { Cursor } from '../language/cursor.ts';
import { memo } from '../language/memo.ts';
import { Refusal } from '../language/refusal.ts';
import { matchesWhole, regexOf } from '../language/regex.ts';
import { childOf, descendantsOf, type Field, itemsOf, membersOf, stepFrom } from '../language/selection.ts';
import { readJson, textOf } from '../language/text.ts';
import { PathError } from '../path.ts';
import { COMPARISONS } from '../record-path/compare.ts';
import type { Select } from '../record-path/functions.ts';
import { quote } from '../typed.ts';
import type { Value } from '../value.ts';

// The dialect of Jayway JsonPath, which NiFi uses. Libraries for the standard one refuse paths such as $.a-b, round
// big numbers, and run patterns by backtracking.

export interface JsonPath {
  select: Select;
  /** It can select one value at most. */
  isDefinite: boolean;
}

type Test = (current: Field, root: Field) => boolean;
type Operand = (current: Field, root: Field) => Value | undefined;

const NAME = /[^\s.[\]()=!<>&|,]+/y;
const INTEGER = /-?\d+/y;

const present = (field: Field): Field[] => (field.value === undefined ? [] : [field]);
const many = (select: Select): JsonPath => ({ select, isDefinite: false });
const one = (select: Select): JsonPath => ({ select, isDefinite: true });

function operand(cursor: Cursor): Operand {
  if (cursor.sees(/[@$]/y)) {
    const { select } = path(cursor);
    return (current, root) => select(current, root)[0]?.value;
  }
  if (cursor.take('[')) {
    const items = cursor.nested(() => cursor.list(']', () => operand(cursor)));
    return (current, root) => items.map((item) => item(current, root) ?? null);
  }
  const value = cursor.quoted() ?? readJson(cursor.match(/[\w.+-]+/y) ?? cursor.expected('a value'));
  return () => value;
}

function compare(operator: string, a: Value | undefined, b: Value | undefined): boolean {
  if (operator === '!=') return !compare('==', a, b);
  if (operator === 'nin') return !compare('in', a, b);
  if (operator === 'in') return Array.isArray(b) && b.some((item) => compare('==', a, item));
  if (a == null || b == null) return operator === '==' && a === null && b === null;
  if (operator === '==') return Boolean(COMPARISONS['=']?.(a, b));
  const isText = typeof a === 'string' && typeof b === 'string' && !(spellsNumber(a) && spellsNumber(b));
  return Boolean(isText ? COMPARISONS[operator]?.(Number(a > b), Number(a < b)) : COMPARISONS[operator]?.(a, b));
}

function singleTest(cursor: Cursor): Test {
  if (cursor.take('!')) {
    const inner = cursor.nested(() => singleTest(cursor));
    return (current, root) => !inner(current, root);
  }
  if (cursor.take('(')) {
    const inner = anyTest(cursor);
    cursor.expect(')');
    return inner;
  }
  const left = operand(cursor);
  if (cursor.take('=~')) {
    const written = cursor.match(/\/([^/\\]|\\.)*\/[ims]*/y) ?? cursor.expected('a /pattern/');
    const pattern = written.replace(/^\/(.*)\/(\w*)$/s, '(?$2:$1)');
    regexOf(pattern);
    return (current, root) => matchesWhole(textOf(left(current, root)), pattern);
  }
  const operator = cursor.match(/[=!<>]=|[<>]|n?in\b/y);
  if (!operator) return (current, root) => left(current, root) !== undefined;
  const right = operand(cursor);
  return (current, root) => compare(operator, left(current, root), right(current, root));
}

function anyTest(cursor: Cursor): Test {
  return cursor.nested(() => {
    const choices: Test[][] = [];
    do {
      const all: Test[] = [];
      do all.push(singleTest(cursor));
      while (cursor.take('&&'));
      choices.push(all);
    } while (cursor.take('||'));
    return (current, root) => choices.some((all) => all.every((test) => test(current, root)));
  });
}

function bracket(cursor: Cursor): JsonPath {
  if (cursor.match(/\*\s*\]/y)) return many(membersOf);
  if (cursor.take('?')) {
    const test = anyTest(cursor);
    cursor.expect(']');
    return many((field, root) =>
      (Array.isArray(field.value) ? membersOf(field) : [field]).filter((it) => test(it, root)),
    );
  }
  if (cursor.sees(/(-?\d+)?\s*:/y)) {
    const from = Number(cursor.match(INTEGER) ?? 0);
    cursor.expect(':');
    const to = Number(cursor.match(INTEGER) ?? Infinity);
    cursor.expect(']');
    return many((field) => itemsOf(field, 0, -1).slice(from, to));
  }
  const keys = cursor.list(']', () => cursor.quoted() ?? Number(cursor.match(INTEGER) ?? cursor.expected('an index')));
  const select = (field: Field): Field[] =>
    keys.flatMap((key) => (typeof key === 'string' ? present(childOf(field, key)) : itemsOf(field, key, key)));
  if (keys.length === 1) return one(select);
  if (typeof keys[0] !== 'string') return many(select);
  // Several names make one object of those fields.
  return one((field) => [{ value: new Map(select(field).map(({ name = '', value = null }) => [name, value])) }]);
}

function sizeOf({ value }: Field): Field[] {
  if (value instanceof Map) return [{ value: value.size }];
  return Array.isArray(value) || typeof value === 'string' ? [{ value: value.length }] : [];
}

function member(cursor: Cursor): JsonPath {
  if (cursor.take('[')) return bracket(cursor);
  if (cursor.take('*')) return many(membersOf);
  if (cursor.match(/(length|size)\(\)/y)) return one(sizeOf);
  const name = cursor.match(NAME) ?? cursor.expected('a name');
  return one((field) => present(childOf(field, name)));
}

function path(cursor: Cursor): JsonPath {
  const start = cursor.match(/[@$]/y);
  const steps = start ? [] : [member(cursor)];
  while (cursor.sees(/[.[]/y)) {
    if (cursor.take('..')) steps.push(many((field) => [field, ...descendantsOf(field)]));
    else cursor.take('.');
    steps.push(member(cursor));
  }
  return {
    isDefinite: steps.every((step) => step.isDefinite),
    select: (current, root) =>
      steps.reduce((fields, step) => stepFrom(fields, (it) => step.select(it, root)), [start === '@' ? current : root]),
  };
}

export const jsonPathOf = memo((text: string): JsonPath => {
  try {
    const cursor = new Cursor(text);
    const parsed = path(cursor);
    return cursor.skipSpace() < text.length ? cursor.expected('the end') : parsed;
  } catch (error) {
    if (!(error instanceof PathError)) throw error;
    throw new Refusal(`${quote(text)} is not a JSONPath such as $.items[0].sku. ${error.reason}.`);
  }
});
