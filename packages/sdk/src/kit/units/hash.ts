import { hash } from 'node:crypto';
import {
  decodeValue,
  ExactNumber,
  type FieldPath,
  isObject,
  numberText,
  plainText,
  stringify,
  type Value,
  type ValueObject,
} from '@millrace/records';
import type { Batch } from '@millrace/records/batch';
import { canonicalDecimal } from '../values/decimal-text.ts';
import { isIndex } from '../values/index-names.ts';

/** `JSON.stringify` writes every other escape just as it is. */
const OPTIONAL_ESCAPE = /\\[u/]/;

/** As a JavaScript object lists them: names that are whole numbers first, ascending. */
function inJavaScriptOrder(object: ValueObject): [string, Value][] {
  const entries = [...object];
  const numbered = entries.filter(([name]) => isIndex(name)).sort(([a], [b]) => Number(a) - Number(b));
  return numbered.length === 0 ? entries : [...numbered, ...entries.filter(([name]) => !isIndex(name))];
}

/** What `JSON.stringify` would see, but that a number is never rounded, which could make two ids one. */
function asJavaScript(value: Value): Value {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(asJavaScript);
  if (isObject(value)) return new Map(inJavaScriptOrder(value).map(([name, item]) => [name, asJavaScript(item)]));
  const digits = numberText(value);
  if (digits === undefined) return plainText(value);
  const number = Number(digits);
  return canonicalDecimal(`${number}`) === canonicalDecimal(digits) ? number : new ExactNumber(digits);
}

function put(object: ValueObject, [name = '', ...rest]: readonly string[], value: Value): ValueObject {
  const inner = object.get(name);
  return object.set(name, rest.length === 0 ? value : put(new Map(isObject(inner) ? inner : []), rest, value));
}

const spelling = (value: Value): string => stringify(asJavaScript(value));

/** Most text is spelled so already, and need not be decoded. */
function respelled(json: string): string {
  const isText = json.startsWith('"') && json.endsWith('"');
  const isKept = isText && !(json.includes('\\') && OPTIONAL_ESCAPE.test(json));
  return isKept ? json : spelling(decodeValue(json));
}

function hashOfList<Item>(items: (Item | undefined)[], spell: (item: Item) => string): string {
  let list = '';
  for (const item of items) if (item !== undefined) list = list ? `${list},${spell(item)}` : spell(item);
  return hash('sha256', `[${list}]`);
}

/** SHA-256 of the JSON list of these values. Missing ones are left out. */
export function hashOf(values: (Value | undefined)[]): string {
  return hashOfList(values, spelling);
}

/** The hash of no values, which identifies nothing. */
export const EMPTY_HASH = hashOf([]);

export type Hasher = (batch: Batch, index: number) => string;

/** Hashes a record's values at these paths. Those under one top-level field are gathered in an object. */
export function hasherOf(paths: readonly FieldPath[]): Hasher {
  const names = paths.map(([name]) => name);
  // Then each value's place in the list is its place among the paths.
  if (new Set(names).size === names.length && paths.every((path) => path.length === 1 && !isIndex(path[0]))) {
    return (batch, index) =>
      hashOfList(
        names.map((name) => batch.fieldText(index, name)),
        respelled,
      );
  }
  return (batch, index) => {
    const picked: ValueObject = new Map();
    for (const path of paths) {
      const value = batch.get(index, path);
      if (value !== undefined) put(picked, path, value);
    }
    return hashOf(inJavaScriptOrder(picked).map(([, value]) => value));
  };
}
