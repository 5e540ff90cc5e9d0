import { type Json, parseJson, stringify } from '@millrace/records';

/** Where a setting takes any value, typed JSON is that value: 5 is a number, and "5" is text. */
export function fromTyped(text: string): Json {
  try {
    return parseJson(text);
  } catch {
    return text;
  }
}

export function toTyped(value: Json): string {
  return typeof value === 'string' && value !== '' && fromTyped(value) === value ? value : stringify(value);
}
