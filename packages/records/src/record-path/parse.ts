import { Cursor, type Mentions } from '../language/cursor.ts';
import { located } from '../language/functions.ts';
import {
  childOf,
  descendantsOf,
  type Field,
  fieldsOf,
  itemsOf,
  membersOf,
  NestedField,
  RecordField,
  stepFrom,
} from '../language/selection.ts';
import { type FieldPath, MOST_STEPS } from '../path.ts';
import { numberFromText, type Value } from '../value.ts';
import { COMPARISONS } from './compare.ts';
import { holds, pathFunctions, type Select, verdict } from './functions.ts';

/** A path such as `/order/items[*]/sku`: names, `[*]`, and names or none. */
export interface InEachItem {
  list: FieldPath;
  field: string[];
}

export interface Parsed {
  evaluate: Select;
  at: number;
  /** `place` selects fields that can be written, and `test` gives true or false. */
  kind: 'place' | 'value' | 'test';
  constant?: Value;
  /** The steps from the record, if they are only names and single indexes. */
  steps?: string[];
  inEachItem?: InEachItem;
}

interface Step {
  select: Select;
  /** Set if a dotted path could take the same step. */
  name?: string;
  /** It selects that one field, present or not. */
  isChild?: boolean;
}

const NAME = /[^\s/[\]()'",*=!<>|&]+/y;
const INTEGER = /-?\d+/y;
const INDEXES = /-?\d+\s*(,|\.\.|\]|$)/y;
const KEYS = /('([^'\\]|\\.)*'|"([^"\\]|\\.)*")\s*[,\]]/sy;

const child = (name: string): Step => ({ name, isChild: true, select: (field) => [childOf(field, name)] });

function nameStep(cursor: Cursor): Step {
  if (cursor.take('*')) return { select: fieldsOf };
  const quoted = cursor.quoted();
  if (quoted !== undefined) return child(quoted);
  const name = cursor.match(NAME) ?? cursor.expected('a field name');
  if (name === '.') return { select: (field) => [field] };
  return name === '..' ? { select: (field) => (field.parent ? [field.parent] : []) } : child(name);
}

function descendantStep(cursor: Cursor): Step {
  const name = cursor.take('*')
    ? undefined
    : (cursor.quoted() ?? cursor.match(NAME) ?? cursor.expected('a field name'));
  const isWanted = (found: Field): boolean =>
    (name === undefined || found.name === name) && found.value !== null && !Array.isArray(found.parent?.value);
  return { select: (field) => descendantsOf(field).filter(isWanted) };
}

function indexStep(cursor: Cursor): Step {
  const index = (): number => Number(cursor.match(INTEGER) ?? cursor.expected('an index'));
  const ranges = cursor.list(']', () => {
    const from = index();
    return [from, cursor.take('..') ? index() : from] as const;
  });
  const [from = -1, to] = ranges[0] ?? [];
  return {
    name: ranges.length === 1 && from === to && from >= 0 ? String(from) : undefined,
    select: (field) => ranges.flatMap((range) => itemsOf(field, ...range)),
  };
}

function bracketStep(cursor: Cursor): Step {
  if (cursor.take('*')) {
    cursor.expect(']');
    return { select: membersOf };
  }
  if (cursor.sees(INDEXES)) return indexStep(cursor);
  if (cursor.sees(KEYS)) {
    const keys = cursor.list(']', () => cursor.quoted() ?? cursor.expected('a quoted name'));
    return { name: keys.length === 1 ? keys[0] : undefined, select: (field) => keys.map((it) => childOf(field, it)) };
  }
  const { evaluate, kind, at } = comparison(cursor);
  if (kind !== 'test') cursor.fail("Expected an index, a quoted name or a condition such as ./kind = 'a'", at);
  close(cursor, ']');
  return { select: (field, root) => (holds(evaluate(field, root)) ? [field] : []) };
}

function path(cursor: Cursor, at: number): Parsed {
  const isAbsolute = cursor.text[at] === '/';
  const steps: Step[] = isAbsolute ? [] : [nameStep(cursor)];
  const isRootAlone = isAbsolute && cursor.adjacent(/\/(?=\s*($|[[\]),=!<>]))/y) !== undefined;
  while (!isRootAlone || cursor.sees(/\[/y) || steps.length > 0) {
    if (cursor.adjacent(/\/\//y)) steps.push(descendantStep(cursor));
    else if (cursor.adjacent(/\//y)) steps.push(nameStep(cursor));
    else if (cursor.take('[')) steps.push(bracketStep(cursor));
    else break;
    if (steps.length > MOST_STEPS) cursor.fail(`A path has at most ${MOST_STEPS} steps`);
  }
  const names = steps.flatMap(({ name }) => name ?? []);
  const open = steps.findIndex(({ name }) => name === undefined);
  const [first, ...rest] = open < 0 ? names : names.slice(0, open);
  if (!isAbsolute) cursor.mentions.usesCurrent = true;
  else if (first !== undefined) cursor.mentions.reads.push([first, ...rest]);
  const isPlain = open < 0 && steps.every((step) => step.isChild);
  const fromRecord = isPlain && isAbsolute && first !== undefined ? ([first, ...rest] as const) : undefined;
  const hasOneStar = steps.every((step, at) => (at === open ? step.select === membersOf : step.isChild));
  const isInEachItem = isAbsolute && open > 0 && hasOneStar && first !== undefined;
  return {
    at,
    kind: 'place',
    inEachItem: isInEachItem ? { list: [first, ...rest], field: names.slice(open) } : undefined,
    steps: isAbsolute && names.length === steps.length ? names : undefined,
    evaluate(current, root) {
      if (fromRecord && root instanceof RecordField) return [new NestedField(root, fromRecord)];
      if (isPlain) return [names.reduce(childOf, isAbsolute ? root : current)];
      let fields = [isAbsolute ? root : current];
      for (const { select } of steps) fields = stepFrom(fields, (field) => select(field, root));
      return fields;
    },
  };
}

function literal(cursor: Cursor): Value | undefined {
  const word = cursor.match(/(true|false)\b|-?\d+(\.\d+)?/y);
  if (word === undefined) return cursor.quoted();
  return /\d/.test(word) ? numberFromText(word.replace(/^(-?)0+(?=\d)/, '$1')) : word === 'true';
}

function operand(cursor: Cursor): Parsed {
  const at = cursor.skipSpace();
  if (cursor.sees(/\/|\.\.?(?![\w.])/y)) return path(cursor, at);
  const constant = literal(cursor);
  if (constant !== undefined) {
    const fields = [{ value: constant }];
    return { at, kind: 'value', constant, evaluate: () => fields };
  }
  const name = cursor.match(/[a-zA-Z]\w*(?=\s*\()/y) ?? cursor.expected("a path such as /name, a 'text' or a number");
  const definition = pathFunctions.find(name, cursor, at);
  cursor.expect('(');
  const known = cursor.mentions.reads.length;
  const given = cursor.list(')', () => comparison(cursor));
  // Its second path does not start at the record.
  if (name === 'anchored') cursor.mentions.reads.splice(known + 1);
  pathFunctions.check(definition, given, cursor, at);
  const evaluate = located(`${name}()`, cursor.column(at), definition.build(...given.map((it) => it.evaluate)));
  return { at, kind: definition.isTest ? 'test' : 'value', evaluate };
}

function comparison(cursor: Cursor): Parsed {
  return cursor.nested(() => {
    const left = operand(cursor);
    if (cursor.sees(/==/y)) cursor.fail('Compare with a single =');
    const at = cursor.skipSpace();
    const sign = cursor.match(/[<>!]=|[<>=]/y) ?? '';
    const comparing = COMPARISONS[sign];
    if (!comparing) return left;
    const compare = located(`"${sign}"`, cursor.column(at), comparing);
    const right = operand(cursor);
    const evaluate: Select = (current, root) => {
      const other = right.evaluate(current, root)[0]?.value;
      return verdict(
        other != null && left.evaluate(current, root).some((it) => it.value != null && compare(it.value, other)),
      );
    };
    return { at: left.at, kind: 'test', evaluate };
  });
}

function close(cursor: Cursor, token: ']' | ''): void {
  if (cursor.sees(/(and|or)\b|&&|\|\|/iy)) {
    cursor.fail('A RecordPath has no "and" or "or". Use an expression, such as ${a:gt(1):and(${b:lt(2)})}');
  }
  if (token) cursor.expect(token);
  else if (cursor.at < cursor.text.length)
    cursor.expected("the end (quote a name with spaces or signs: /'first name')");
}

export function parseRecordPath(text: string): Parsed & Mentions {
  const cursor = new Cursor(text);
  const parsed = comparison(cursor);
  close(cursor, '');
  return { ...parsed, ...cursor.mentions };
}
