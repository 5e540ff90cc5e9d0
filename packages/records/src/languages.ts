// RecordPath and Expression Language. They need Node, so the editor asks the engine to evaluate them.
import { expressionFunctions } from './expression/functions/index.ts';
import { Template } from './expression/template.ts';
import type { FunctionReference } from './language/functions.ts';
import { PathError } from './path.ts';
import { pathFunctions } from './record-path/functions.ts';
import { compileRecordPath, looksLikeRecordPath, type RecordPath } from './record-path/record-path.ts';

export { sequence } from './expression/functions/subjects.ts';
export type { Escape } from './expression/parse.ts';
export { divide } from './language/arithmetic.ts';
export { type Field, ItemField, placeOf, RecordField, type Records, remembering } from './language/selection.ts';
export { compileFieldPath, compileRecordPath, RecordPath } from './record-path/record-path.ts';
export { type FunctionReference, Template };

/** Both have `value` and `test`. */
export type Expression = Template | RecordPath;

export function languageOf(text: string): 'expression' | 'path' | 'text' {
  const isPath = looksLikeRecordPath(text);
  // In a path, ${name} can stand for a named group of the pattern beside it.
  const isGroup = (name: string | undefined): boolean => isPath && text.includes(`(?<${name}>`);
  if ([...text.matchAll(/\$\{(?:(\w+)\})?/g)].some(([, name]) => !isGroup(name))) return 'expression';
  return isPath ? 'path' : 'text';
}

/** A RecordPath, or else text with or without `${...}`. Throws a PathError with the column. */
export function compileExpression(text: string): Expression {
  return languageOf(text) === 'path' ? compileRecordPath(text) : new Template(text);
}

/** Like `compileExpression`, but fixed text, which is never what a condition means, is refused. */
export function compileCondition(text: string): Expression {
  if (languageOf(text) !== 'expression') return compileRecordPath(text);
  const template = new Template(text.trim());
  if (template.parts.length === 1 && template.constant === undefined) return template;
  const column = template.prefix ? 1 : text.indexOf('}') + 2;
  throw new PathError('A condition is one ${...} with nothing around it, such as ${total:gt(100)}', column);
}

export function functionReference(): Record<'expression' | 'path', FunctionReference[]> {
  return { expression: expressionFunctions.reference(), path: pathFunctions.reference() };
}
export { onDemand } from './language/on-demand.ts';
export { checkLength, Refusal } from './language/refusal.ts';
export { matchesPart, regexOf } from './language/regex.ts';
