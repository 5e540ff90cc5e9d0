import { parseValue } from '../json-text.ts';
import { plainText, quote } from '../typed.ts';
import type { Value } from '../value.ts';
import { Instant } from './instant.ts';
import { checkLength, Refusal } from './refusal.ts';

/** What functions pass on: a record's value, or a time that may be finer than a record can hold. */
export type Item = Value | Instant;

/** Null is the empty text. */
export function textOf(item: Item | undefined): string {
  if (typeof item === 'string') return item;
  if (item == null) return '';
  if (typeof item !== 'object' || item instanceof Instant) return String(item);
  return plainText(item);
}

export const isBlank = (item: Item): boolean => textOf(item).trim() === '';

export function isTrue(item: Item | undefined): boolean {
  return typeof item === 'string' ? item.trim().toLowerCase() === 'true' : item === true;
}

const cut =
  (find: 'indexOf' | 'lastIndexOf', keeps: 'before' | 'after') =>
  (text: string, mark: string): string => {
    const at = mark === '' ? -1 : text[find](mark);
    if (at < 0) return text;
    return keeps === 'before' ? text.slice(0, at) : text.slice(at + mark.length);
  };

/** The functions that cut a text at a mark, which both languages have. */
export const CUTS = [
  ['substringBefore', 'The text before the first mark, or all of it.', cut('indexOf', 'before')],
  ['substringBeforeLast', 'The text before the last mark, or all of it.', cut('lastIndexOf', 'before')],
  ['substringAfter', 'The text after the first mark, or all of it.', cut('indexOf', 'after')],
  ['substringAfterLast', 'The text after the last mark, or all of it.', cut('lastIndexOf', 'after')],
] as const;

export function joined(texts: readonly string[], separator: string): string {
  checkLength(texts.reduce((sum, text) => sum + text.length + separator.length, -separator.length));
  return texts.join(separator);
}

export function replaced(text: string, search: string, replacement: string): string {
  return joined(search === '' && text !== '' ? ['', ...text, ''] : text.split(search), replacement);
}

export function padded(side: 'padStart' | 'padEnd', text: string, length: number | undefined, pad: string): string {
  // NiFi ignores a length that is no 32-bit integer.
  if (length === undefined || length >= 2 ** 31) return text;
  checkLength(length);
  return text[side](length, pad || '_');
}

const DEEPEST_JSON = 200;

function depthOf(json: string): number {
  let [depth, deepest, inString] = [0, 0, false];
  for (let at = 0; at < json.length; at++) {
    const character = json[at];
    if (character === '\\') at++;
    else if (character === '"') inString = !inString;
    else if (inString) continue;
    else if (character === '[' || character === '{') deepest = Math.max(deepest, ++depth);
    else if (character === ']' || character === '}') depth--;
  }
  return deepest;
}

export function readJson(text: string): Value {
  if (depthOf(text) > DEEPEST_JSON) throw new Refusal(`The JSON is nested more than ${DEEPEST_JSON} deep.`);
  try {
    return parseValue(text);
  } catch {
    throw new Refusal(`${quote(text)} is not JSON.`);
  }
}
