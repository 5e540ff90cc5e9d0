import type { SettingHints } from '@millrace/flow';
import { type Json, PathError, RecordError, toValue, type Value } from '@millrace/records';
import {
  compileCondition,
  compileExpression,
  compileFieldPath,
  type Expression,
  type RecordPath,
  Template,
} from '@millrace/records/languages';
import { z } from 'zod';
import { jsonObject } from './settings.ts';

/** Reports a syntax error as a problem of the setting, or of its entry at `path`. */
export function compiled<Compiled>(compile: () => Compiled, context: z.RefinementCtx, path: string[] = []): Compiled {
  try {
    return compile();
  } catch (error) {
    if (!(error instanceof PathError)) throw error;
    context.addIssue({ code: 'custom', path, message: `${error.message}.` });
    return z.NEVER;
  }
}

function compiledText<Compiled>(compile: (text: string) => Compiled, hints: SettingHints) {
  return z
    .string()
    .meta({ ...hints })
    .transform((text, context) => compiled(() => compile(text), context));
}

/** Text with `${...}` in it, such as a URL. Read it with `text(batch, index, escape)`. */
export function template() {
  return compiledText((text) => new Template(text), { widget: 'expression', yields: 'text' });
}

/**
 * A RecordPath, an expression or fixed text. Read it with `value(batch, index)`.
 * @public
 */
export function expression() {
  return compiledText(compileExpression, { widget: 'expression', yields: 'value' });
}

/**
 * A condition in either language. Read it with `test(batch, index)`.
 * @public
 */
export function condition() {
  return compiledText(compileCondition, { widget: 'expression', yields: 'condition' });
}

/** A dotted path or any RecordPath, to be read. */
export function valuePath() {
  return compiledText(compileFieldPath, { widget: 'fieldPath' });
}

export function compilePlacePath(text: string): RecordPath {
  const path = compileFieldPath(text);
  if (path.kind === 'place') return path;
  throw new PathError(`"${text}" computes a value. Name a field here, such as /items[*]/note`, 1);
}

/** A dotted path or a RecordPath that selects fields, to be written or removed. */
export function placePath() {
  return compiledText(compilePlacePath, { widget: 'fieldPath' });
}

/** Text is a RecordPath, an expression or itself. Any other JSON is always itself. */
export function compileAnyValue(given: Json): Expression | { literal: Value } {
  if (typeof given !== 'string') return { literal: toValue(given) };
  const made = compileExpression(given);
  return made instanceof Template && made.constant !== undefined ? { literal: made.constant } : made;
}

/** A map whose entries are each compiled by themselves. Unlike z.record, it keeps a key named __proto__. */
export function compiledEntries<Entry>(
  compile: (key: string, value: Json) => Entry,
  hints: { key?: SettingHints; value: SettingHints & { type?: 'string' } },
) {
  return jsonObject()
    .meta({
      type: 'object',
      ...(hints.key && { propertyNames: { type: 'string', ...hints.key } }),
      additionalProperties: { ...hints.value },
      widget: undefined,
    })
    .transform((given, context) =>
      Object.entries(given).map(([key, value]) => compiled(() => compile(key, value), context, [key])),
    );
}

/** Says which entry of a setting a record failed on. */
export function failingAs(entry: string, error: unknown): unknown {
  return error instanceof RecordError ? new RecordError(error.code, `${entry}: ${error.message}`) : error;
}
