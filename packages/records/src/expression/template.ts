import type { Mentions } from '../language/cursor.ts';
import { memo } from '../language/memo.ts';
import { storable } from '../language/numbers.ts';
import { Refusal } from '../language/refusal.ts';
import type { Field, Records } from '../language/selection.ts';
import { type Item, isTrue } from '../language/text.ts';
import { type FieldPath, PathError } from '../path.ts';
import { quote } from '../typed.ts';
import type { Value } from '../value.ts';
import { type Escape, type Part, parseTemplate, render } from './parse.ts';
import type { Scope } from './scope.ts';

const partsOf = memo((text: string) => parseTemplate(text).parts);

function evaluateText(text: string, { records, index, field }: Scope): string {
  try {
    return render(partsOf(text), { records, index, field });
  } catch (error) {
    if (!(error instanceof PathError)) throw error;
    throw new Refusal(`${quote(text)} is not an expression. ${error.message}.`);
  }
}

/** Compiled text with `${...}` in it. Its methods throw a RecordError for a record that it cannot handle. */
export class Template implements Mentions {
  readonly reads: FieldPath[];
  readonly usesCurrent: boolean;
  /** Its fixed texts and its expressions, in order. */
  readonly parts: readonly Part[];

  /** Throws a PathError with the column. */
  constructor(readonly source: string) {
    ({ parts: this.parts, reads: this.reads, usesCurrent: this.usesCurrent } = parseTemplate(source));
  }

  /** The text up to the first expression. */
  get prefix(): string {
    return typeof this.parts[0] === 'string' ? this.parts[0] : '';
  }

  /** Its text, if it has no expression. */
  get constant(): string | undefined {
    return this.parts.every((part) => typeof part === 'string') ? this.prefix : undefined;
  }

  /** `escapeValue` sees the result of each expression, and none of the fixed text. */
  text(records: Records, index: number, escapeValue?: Escape): string {
    return render(this.parts, { records, index, field: undefined, evaluateText }, escapeValue);
  }

  /** One expression alone keeps its type; anything more is text. `field` is what `${field.value}` reads. */
  value(records: Records, index: number, field?: Field): Value {
    return storable(this.item({ records, index, field, evaluateText }));
  }

  test(records: Records, index: number): boolean {
    return isTrue(this.item({ records, index, field: undefined, evaluateText }));
  }

  private item(scope: Scope): Item {
    const only = this.parts.length === 1 ? this.parts[0] : undefined;
    return typeof only === 'object' ? only.evaluate(scope) : render(this.parts, scope);
  }
}
