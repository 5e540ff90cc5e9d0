import { isScalar, type Value } from '@millrace/records';
import { childOf, isIndex, type Run } from './run.ts';
import { hasSign, SpecError, unescaped } from './spec.ts';

export interface Match {
  /** The key, and then what each `*` stands for. */
  groups: string[];
  /** How many keys below it have matched so far. */
  count: number;
}

/** A step on the way from the root to the value at hand. */
export interface Level {
  match: Match;
  value: Value | undefined;
  above: Level | undefined;
}

/** What is known of the levels while a spec is compiled: how many stars each has, the nearest first. */
export type Scope = readonly number[];

/** Jolt counts the root twice, and specs rely on that. */
export const ROOT_SCOPE: Scope = [0, 0];

export function below(above: Level | undefined, groups: string[], value: Value | undefined): Level {
  return { match: { groups, count: 0 }, value, above };
}

export const rootLevel = (input: Value): Level => below(below(undefined, ['root'], input), ['root'], input);

export type Evaluate<Result> = (level: Level, run: Run) => Result;

function climb(levels: number, scope: Scope, written: string): (level: Level) => Level {
  if (levels >= scope.length) throw new SpecError(`${written} goes up ${levels} levels, which is above the record.`);
  return (level) => {
    let reached = level;
    for (let step = 0; step < levels; step++) reached = reached.above as Level;
    return reached;
  };
}

const REFERENCE = /^[&$](?:(\d*)|\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\))$/;

/** `&`, `&2` or `&(2,1)`, or the same with `$`. */
export function keyReference(written: string, scope: Scope): Evaluate<string> {
  const [all, short, long, star = 0] = REFERENCE.exec(written) ?? [];
  if (!all) throw new SpecError(`${written} is not a reference such as ${written[0]}1 or ${written[0]}(1,2).`);
  const [levels, group] = [Number(short ?? long), Number(star)];
  const up = climb(levels, scope, written);
  if (group > (scope[levels] ?? 0)) throw new SpecError(`${written} names star ${group} of a key that has fewer.`);
  return (level) => up(level).match.groups[group] as string;
}

/** Text with `&` references in it. */
export function nameOf(written: string, scope: Scope): Evaluate<string> {
  const pieces = Array.from(written.matchAll(/&(?:\([^)]*\)?|\d*)|(?:\\.?|[^&\\])+/gs), ([piece]): Evaluate<string> => {
    if (piece[0] === '&') return keyReference(piece, scope);
    const text = unescaped(piece);
    return (_level, run) => run.fill(text);
  });
  if (pieces.length === 1) return pieces[0] as Evaluate<string>;
  return (level, run) => pieces.map((piece) => piece(level, run)).join('');
}

export interface Step {
  isIndex: boolean;
  /** Undefined if the record has nothing that could be this key. A step `[]` has none: it adds an item. */
  key: Evaluate<string | undefined> | undefined;
}

/** Cuts before each dot and bracket that is neither escaped nor inside a lookup, a reference or brackets. */
function stepTexts(path: string): string[] {
  const texts = [''];
  const open: string[] = [];
  let previous = '';
  for (const [token] of path.matchAll(/\\.|./gs)) {
    if (open.length === 0 && previous === ']' && token !== '.' && token !== '[')
      throw new SpecError(`In "${path}", a dot must follow the ].`);
    if (open.length === 0 && (token === '.' || token === '[')) texts.push('');
    if (open.length > 0 || token !== '.') texts[texts.length - 1] += token;
    if (token === '[') open.push(']');
    else if (token === '(' && (open.length > 0 || previous === '@' || previous === '&')) open.push(')');
    else if (token === open.at(-1)) open.pop();
    else if (token === ']') throw new SpecError(`"${path}" has a ] with no [ before it.`);
    previous = token;
  }
  if (open.length > 0) throw new SpecError(`"${path}" lacks a closing ${open.at(-1)}.`);
  return texts.filter(Boolean);
}

function keyOf(written: string, scope: Scope): Evaluate<string | undefined> {
  if (written[0] === '@') {
    const find = lookupOf(written, scope);
    return (level, run) => {
      const value = find(level, run);
      return value != null && isScalar(value) ? String(value) : undefined;
    };
  }
  const sign = /^[$#]/.exec(written)?.[0] ?? ['*', '@'].find((it) => hasSign(it, written));
  if (sign) throw new SpecError(`A path cannot have the step "${written}". Write \\\\${sign} for the sign itself.`);
  return nameOf(written, scope);
}

function indexOf(written: string, scope: Scope): Step['key'] {
  if (written === '') return undefined;
  if (/^#\d*$/.test(written)) {
    const up = climb(Number(written.slice(1)), scope, written);
    return (level) => String(up(level).match.count);
  }
  if (!/^[&@]/.test(written) && !isIndex(written))
    throw new SpecError(`[${written}] is not an index such as [0], [&1], [#2] or [@(1,position)].`);
  const key = keyOf(written, scope);
  return (level, run) => {
    const text = key(level, run);
    return text !== undefined && isIndex(text) ? text : undefined;
  };
}

/** A path such as `orders[&1].@(1,kind).total`. */
export function stepsOf(path: string, scope: Scope): Step[] {
  return stepTexts(path).map((text) =>
    text[0] === '['
      ? { isIndex: true, key: indexOf(text.slice(1, -1).trim(), scope) }
      : { isIndex: false, key: keyOf(text, scope) },
  );
}

/** Follows a path down from the value that `start` gives. */
export function readerOf(path: string, scope: Scope, start: Evaluate<Value | undefined>): Evaluate<Value | undefined> {
  const steps = stepsOf(path, scope);
  return (level, run) => {
    let value = start(level, run);
    for (const step of steps) {
      const key = step.key?.(level, run);
      if (key === undefined || value === undefined || isScalar(value) || Array.isArray(value) !== step.isIndex)
        return undefined;
      value = childOf(value, key);
    }
    return value;
  };
}

/** `@name`, `@2`, `@(a.b)` or `@(2,a.b)`: a value of the input, some levels up and then down a path. */
export function lookupOf(written: string, scope: Scope): Evaluate<Value | undefined> {
  const inner = written[1] === '(' ? /^@\((.*)\)$/s.exec(written)?.[1] : written.slice(1);
  if (!inner || hasSign('@', inner)) throw new SpecError(`${written} is not a lookup such as @(1,name).`);
  const [counted = '', levels = 0] = /^\s*(\d+)\s*(?:,\s*|$)/.exec(inner) ?? [];
  const up = climb(Number(levels), scope, written);
  return readerOf(inner.slice(counted.length), scope, (level) => up(level).value);
}
