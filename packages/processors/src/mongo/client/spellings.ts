// The stored values that a key matches. Text that spells a number or an ObjectId exactly is that value.
import {
  numberFromText,
  numberText,
  plainText,
  RecordError,
  spellsNumber,
  typeOf,
  type Value,
} from '@millrace/records';
import { toBson } from '../bson/index.ts';
import { type Key, type KeyId, keyId, valueId } from './keys.ts';

const HEX_ID = /^[0-9a-f]{24}$/i;
/** A key's request must fit in one command, and no key in use comes near this. */
const LONGEST_TEXT = 4_000_000;

export function isStorable(value: Value): boolean {
  if (typeof value === 'string' && value.length > LONGEST_TEXT) return false;
  try {
    toBson(value);
    return true;
  } catch (error) {
    if (error instanceof RecordError) return false;
    throw error;
  }
}

/** MongoDB does not take the Double 0.1 for the Decimal128 0.1, but people do. */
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
  return isStorable(value) ? [value, ...otherSpellings(value).filter(isStorable)] : [];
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
