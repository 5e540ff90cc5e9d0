import { type Definition, define } from '../../language/functions.ts';
import { type Item, textOf } from '../../language/text.ts';
import type { Evaluate, Scope } from '../scope.ts';

export type Call = (subject: Item, scope: Scope) => Item;
export type Build = (...given: Evaluate[]) => Call;

export interface ExpressionFunction extends Definition<Build> {
  /** It gives a list. What follows runs for each item, and must hold for any or all of them, or be reduced. */
  spreads?: 'any' | 'all';
  /** Its subject is the list of all those results. */
  reduces?: boolean;
}

/** A function that evaluates its arguments itself, if it needs them. */
export const lazy = (signature: string, help: string, build: Build): ExpressionFunction =>
  define(signature, help, build);

export function eager(signature: string, help: string, run: (subject: Item, ...given: Item[]) => Item) {
  return lazy(signature, help, (...given) => {
    const [first] = given;
    if (!first) return (subject) => run(subject);
    if (given.length === 1) return (subject, scope) => run(subject, first(scope));
    return (subject, scope) => run(subject, ...given.map((evaluate) => evaluate(scope)));
  });
}

/** A function of text. Null stays null. */
export function ofText(signature: string, help: string, run: (text: string, ...given: Item[]) => Item) {
  return eager(signature, help, (subject, ...given) => (subject === null ? null : run(textOf(subject), ...given)));
}

export function test(signature: string, help: string, run: (subject: Item, ...given: Item[]) => boolean) {
  return { ...eager(signature, help, run), isTest: true };
}

/** Null on either side fails it. */
export function textTest(signature: string, help: string, run: (text: string, other: string) => boolean) {
  return test(signature, help, (a, b) => a !== null && b !== null && run(textOf(a), textOf(b)));
}
