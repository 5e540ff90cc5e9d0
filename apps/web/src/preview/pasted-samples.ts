import type { Sample } from '@millrace/flow/api';
import { parseValue, stringify, type Value } from '@millrace/records';

function attempt(text: string): Value | SyntaxError {
  try {
    return parseValue(text);
  } catch (error) {
    return error as SyntaxError;
  }
}

/** Reads an object, a list of objects, or an object per line. Throws an Error that says which part is at fault. */
export function readPasted(text: string): Sample[] {
  const whole = attempt(text.trim());
  const lines = text
    .split('\n')
    .map((line, index) => ({ line: line.trim().replace(/,$/, ''), place: `Line ${index + 1}` }))
    .filter(({ line }) => line !== '');
  let parts: { value: Value | SyntaxError; place: string }[];
  if (Array.isArray(whole)) parts = whole.map((value, index) => ({ value, place: `Item ${index + 1}` }));
  else if (whole instanceof Error && attempt(lines[0]?.line ?? '') instanceof Map) {
    parts = lines.map(({ line, place }) => ({ value: attempt(line), place }));
  } else parts = [{ value: whole, place: 'This' }];
  return parts.map(({ value, place }) => {
    if (value instanceof Error) throw new Error(`${place} is not JSON. ${value.message}`);
    if (!(value instanceof Map)) throw new Error(`${place} is not a record. Write an object, such as {"id": 1}.`);
    return { record: stringify(value) };
  });
}
