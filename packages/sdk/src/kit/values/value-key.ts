import { hash } from 'node:crypto';
import { extendedType, numberText, plainText, quoted, spellsNumber, type Value } from '@millrace/records';
import { canonicalDecimal } from './decimal-text.ts';

const LONGEST_PLAIN_KEY = 60;
const HEX_ID = /^[0-9a-f]{24}$/;

function numberKey(digits: string): string {
  const number = Number(digits);
  if (Number.isSafeInteger(number) && `${number}` === digits) return digits;
  const canonical = canonicalDecimal(digits);
  return Number.isSafeInteger(number) && canonicalDecimal(`${number}`) === canonical ? `${number}` : canonical;
}

function keyWith(textKey: (text: string) => string, value: Value | undefined): string {
  if (value === undefined) return '';
  if (typeof value === 'string') return textKey(value);
  if (value === null || typeof value === 'boolean' || Number.isSafeInteger(value)) return `${value}`;
  const digits = numberText(value);
  if (digits !== undefined) return numberKey(digits);
  if (Array.isArray(value)) return `[${value.map((item) => keyWith(textKey, item)).join()}]`;
  const object = value as Map<string, Value>;
  const type = extendedType(object);
  if (type === 'date' || type === 'objectId' || type === 'uuid') return `${type}:${plainText(object).toLowerCase()}`;
  const members: string[] = [];
  object.forEach((item, name) => void members.push(`${quoted(name)}:${keyWith(type ? quoted : textKey, item)}`));
  return `{${members.sort().join()}}`;
}

/** Text that is equal for the same data: `1`, `1.0` and an Int64 1, but not `"1"`; objects in any order of keys. */
export function valueKey(value: Value | undefined): string {
  return keyWith(quoted, value);
}

function spelledKey(text: string): string {
  if (spellsNumber(text)) return numberKey(text);
  return text.length === 24 && HEX_ID.test(text) ? `objectId:${text}` : quoted(text);
}

/** As `valueKey`, for matching records: text that spells a number or an ObjectId exactly is that value. */
export function matchKey(value: Value | undefined): string {
  return keyWith(spelledKey, value);
}

/** State from before text matched numbers has its keys by `valueKey`, and goes on with that until it is empty. */
export function keyRule(matchesText: boolean | undefined): (value: Value | undefined) => string {
  return matchesText ? matchKey : valueKey;
}

/** A key that is cheap to store. A short one stays as it is, so that keys which arrive in order are stored together. */
export function shortKey(key: string): string {
  return key.length <= LONGEST_PLAIN_KEY ? key : `#${digest(key)}`;
}

export function digest(text: string): string {
  return hash('sha256', text, 'base64url').slice(0, 27);
}
