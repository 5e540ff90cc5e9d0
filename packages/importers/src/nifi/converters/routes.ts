// What RouteOnAttribute, RouteOnContent and RouteText share.
import { Unconvertible } from '../conversion.ts';
import { isSoleExpression } from '../expressions.ts';
import type { Part } from '../part.ts';

export type Conditions = [name: string, condition: string][];

/** Every processor has a failure of its own. */
export const routeName = (name: string): string => (name === 'failure' ? 'is failure' : name);

/** `all` or `any`. Undefined if each condition has a route of its own. */
export function joinerOf(part: Part): string | undefined {
  return /\b(all|any)\b/.exec(part.choice('Routing Strategy') ?? '')?.[1];
}

export function checkSoleExpressions(conditions: Conditions): void {
  if (!conditions.every(([, condition]) => isSoleExpression(condition)))
    throw new Unconvertible('A condition is not one expression.');
}

/** One condition that holds if all of them do, or any. */
export function joinedBy(joiner: string, conditions: Conditions): string {
  const joined = conditions.map(([, condition]) => `:${joiner === 'all' ? 'and' : 'or'}(${condition})`).join('');
  return `\${literal(${joiner === 'all'})${joined}}`;
}
