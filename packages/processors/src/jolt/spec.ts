import { isJsonObject } from '@millrace/flow';
import type { Json, JsonObject } from '@millrace/records';
import { hasExpression } from './run.ts';

/** A fault in a spec. */
export class SpecError extends Error {
  /** The keys that lead to it. */
  readonly keys: string[] = [];
}

/** Compiles each entry of an object of the spec, and notes the key of one that is at fault. */
export function eachEntry<Rule>(spec: JsonObject, compile: (key: string, value: Json) => Rule[]): Rule[] {
  return Object.entries(spec).flatMap(([key, value]) => {
    try {
      return compile(key, value);
    } catch (error) {
      if (error instanceof SpecError) error.keys.unshift(key);
      throw error;
    }
  });
}

export function objectOf(spec: Json | undefined): JsonObject {
  if (isJsonObject(spec)) return spec;
  throw new SpecError('It needs a "spec" that is an object.');
}

export function checkFixed(key: string): void {
  if (hasExpression(key)) throw new SpecError('A key that is matched cannot have an expression in it.');
}

export const unescaped = (text: string): string => text.replace(/\\(.)/gs, '$1');

/** Cuts at a sign wherever no backslash escapes it. */
export function splitAt(sign: string, text: string): string[] {
  const pieces = [''];
  for (const [token] of text.matchAll(/\\.|./gs)) {
    if (token === sign) pieces.push('');
    else pieces[pieces.length - 1] += token;
  }
  return pieces;
}

export const hasSign = (sign: string, text: string): boolean => splitAt(sign, text).length > 1;

/** The key and then what each `*` stands for, or undefined if it does not match. */
export type Matcher = (key: string) => string[] | undefined;

/** For the texts around the stars. A star takes as few characters as it can but at least one, unless it is alone. */
export function starMatcher([first = '', ...rest]: string[]): Matcher {
  const last = rest.pop();
  if (last === undefined) return (key) => (key === first ? [key] : undefined);
  if (first === '' && last === '' && rest.length === 0) return (key) => [key, key];
  return (key) => {
    if (!key.startsWith(first) || !key.endsWith(last)) return undefined;
    const groups = [key];
    let at = first.length;
    for (const text of rest) {
      const found = key.indexOf(text, at + 1);
      if (found < 0) return undefined;
      groups.push(key.slice(at, found));
      at = found + text.length;
    }
    const end = key.length - last.length;
    return at < end ? [...groups, key.slice(at, end)] : undefined;
  };
}

export const alphabetically = (a: string, b: string): number => (a < b ? -1 : Number(a > b));

/** The order in which patterns are tried: the longer says more. */
export const longestFirst = (a: string, b: string): number => b.length - a.length || alphabetically(a, b);
