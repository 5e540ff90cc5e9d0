import { stringify } from '../../json-text.ts';
import { storable } from '../../language/numbers.ts';
import { Refusal } from '../../language/refusal.ts';
import { type Field, membersOf, placeOf } from '../../language/selection.ts';
import { type Item, readJson, textOf } from '../../language/text.ts';
import { isObject, quote } from '../../typed.ts';
import type { Value } from '../../value.ts';
import { jsonPathOf } from '../json-path.ts';
import { type ExpressionFunction, eager } from './define.ts';

function rootOf(subject: Item): Field {
  return { value: Array.isArray(subject) || subject instanceof Map ? subject : readJson(textOf(subject)) };
}

function read(subject: Item, path: Item): Item {
  const root = rootOf(subject);
  const { select, isDefinite } = jsonPathOf(textOf(path));
  const values = select(root, root).map(({ value }) => value ?? null);
  let result = isDefinite ? (values[0] ?? null) : values;
  while (Array.isArray(result) && result.length === 1) result = result[0] ?? null;
  return result;
}

/** `change` gives a selected value's replacement, or undefined to remove it. JSON text stays text. */
function edit(signature: string, help: string, change: (old: Value, ...given: Value[]) => Value | undefined) {
  return eager(signature, help, (subject, path, ...given) => {
    const root = rootOf(subject);
    const selected = new Set(
      jsonPathOf(textOf(path))
        .select(root, root)
        .map((it) => stringify(placeOf(it))),
    );
    const rebuilt = (field: Field): Value | undefined => {
      let value = field.value ?? null;
      const members = membersOf(field).flatMap((it) => {
        const kept = rebuilt(it);
        return kept === undefined ? [] : [[it.name ?? '', kept] as const];
      });
      if (Array.isArray(value)) value = members.map(([, item]) => item);
      else if (isObject(value)) value = new Map(members);
      return selected.has(stringify(placeOf(field))) ? change(value, ...given.map(storable)) : value;
    };
    const result = rebuilt(root) ?? null;
    return typeof subject === 'string' ? stringify(result) : result;
  });
}

export const json: ExpressionFunction[] = [
  eager('jsonPath(jsonPath)', 'What a JSONPath selects in JSON text, an object or a list.', read),
  edit('jsonPathAdd(jsonPath, value)', 'Adds a value to the selected list.', (list, value) => {
    if (Array.isArray(list)) return [...list, value];
    throw new Refusal(`${quote(list)} is not a list.`);
  }),
  edit('jsonPathSet(jsonPath, value)', 'Replaces the selected values.', (_, value) => value),
  edit('jsonPathPut(jsonPath, name, value)', 'Sets a field of the selected object.', (object, name, value) => {
    if (isObject(object)) return new Map(object).set(textOf(name), value);
    throw new Refusal(`${quote(object)} is not an object.`);
  }),
  edit('jsonPathDelete(jsonPath)', 'Removes the selected values.', () => undefined),
];
