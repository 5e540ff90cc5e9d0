import { memo } from '../language/memo.ts';
import type { Field, Records } from '../language/selection.ts';
import type { Item } from '../language/text.ts';
import type { FieldPath } from '../path.ts';
import { typeOf } from '../typed.ts';

/** The record that an expression is evaluated for. */
export interface Scope {
  records: Records;
  index: number;
  /** The field that is being set. */
  field?: Field | undefined;
  /** Evaluates text that a record holds. It is absent while that happens, so it cannot recur. */
  evaluateText?: (text: string, scope: Scope) => Item;
}

export type Evaluate = (scope: Scope) => Item;

const ABOUT_FIELD = new Map<string, (field: Field) => Item>([
  ['field.value', ({ value }) => value ?? null],
  ['field.name', ({ name }) => name ?? null],
  ['field.type', ({ value }) => typeOf(value ?? null)],
]);

/** Reads the attribute of this name, or else the field. A name with dots may be one field's, or a path. */
export const readerOf = memo((name: string): Evaluate => {
  const whole: FieldPath = [name];
  const steps = name.includes('.') ? (name.split('.') as unknown as FieldPath) : undefined;
  const read: Evaluate = ({ records, index }) =>
    records.attribute(index, name) ?? records.get(index, whole) ?? (steps && records.get(index, steps)) ?? null;
  const aboutField = ABOUT_FIELD.get(name);
  return aboutField ? (scope) => (scope.field ? aboutField(scope.field) : read(scope)) : read;
});

/** The names of the record's attributes and top-level fields. */
export function namesIn({ records, index }: Scope): string[] {
  return [...new Set([...Object.keys(records.attributesOf(index)), ...records.record(index).keys()])];
}
