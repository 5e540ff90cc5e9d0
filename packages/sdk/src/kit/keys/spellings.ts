// The stored values that a key matches. Text that spells a number or an ObjectId exactly is that value.
import { numberFromText, numberText, plainText, spellsNumber, typeOf, type Value } from '@millrace/records';
import { combinations, type Key, type KeyId, keyId, valueId } from './keys.ts';

const HEX_ID = /^[0-9a-f]{24}$/i;

/** A database may not take the double 0.1 for the decimal 0.1, but people do. */
function numbersOf(text: string): Value[] {
  const number = numberFromText(text);
  return text.includes('.') ? [number, new Map([['$numberDecimal', text]])] : [number];
}

/** The text that spells a number or an ObjectId, if there is one. */
function textOf(value: Value): string | undefined {
  if (Number.isSafeInteger(value)) return `${value}`;
  if (typeOf(value) === 'objectId') return plainText(value).toLowerCase();
  const digits = numberText(value);
  if (digits === undefined) return undefined;
  const id = valueId(value);
  const text = typeof id === 'number' ? String(id) : digits.replace(/(\.\d*[1-9])0+$|\.0+$/, '$1');
  return spellsNumber(text) ? text : undefined;
}

function otherSpellings(value: Value): Value[] {
  if (typeof value === 'string') {
    return [
      ...(spellsNumber(value) ? numbersOf(value) : []),
      ...(HEX_ID.test(value) ? [new Map([['$oid', value]])] : []),
    ];
  }
  const text = textOf(value);
  if (text === undefined) return [];
  return typeOf(value) === 'objectId' ? [text] : [...numbersOf(text), text];
}

/** The stored values that a key's value matches, best first. */
export function spellings(value: Value): Value[] {
  if (Number.isSafeInteger(value)) return [value, `${value}`];
  return [value, ...otherSpellings(value)];
}

/** The stored keys that a key matches, best first. */
export function keySpellings(key: Key): Key[] {
  return combinations(key.map(spellings));
}

/** What a table has under the best of a key's spellings. */
export function bestMatch<Item>(table: ReadonlyMap<KeyId, Item>, key: Key): Item | undefined {
  const own = table.get(keyId(key));
  if (own !== undefined) return own;
  return keySpellings(key)
    .map((spelling) => table.get(keyId(spelling)))
    .find((item) => item !== undefined);
}

export function hasOtherSpellings(value: Value): boolean {
  return typeof value === 'string' ? spellsNumber(value) || HEX_ID.test(value) : textOf(value) !== undefined;
}

/** As `keyId`, but equal for all spellings of a key. */
export function matchId(key: Key): KeyId {
  return keyId(key.map(asText));
}

/** The same for all spellings of a value. */
function asText(value: Value): Value {
  return typeof value === 'string' ? value : (textOf(value) ?? value);
}
