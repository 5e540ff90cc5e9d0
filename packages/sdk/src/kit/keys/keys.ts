import { isObject, numberText, plainText, typeOf, type Value, type ValueObject } from '@millrace/records';
import { canonicalDecimal } from '../values/decimal-text.ts';
import { valueKey } from '../values/value-key.ts';

/** A value for each field of a key. */
export type Key = readonly Value[];

/** Equal for two values exactly when a database takes them for equal: `1`, `1.0` and an Int64 1, but not `"1"`. */
export type KeyId = number | string;

/** Starts the id of everything but ordinary numbers and text, which stand for themselves. */
const TAG = '\0';
const NOT_KEYS = new Set(['null', 'array', 'object', 'regex', 'minKey', 'maxKey']);

export function isKeyValue(value: Value | undefined): value is Value {
  return typeof value === 'object' ? !NOT_KEYS.has(typeOf(value)) : value !== undefined;
}

function doubleId(number: number): KeyId {
  const isHuge = Number.isInteger(number) && !Number.isSafeInteger(number);
  return isHuge ? `${TAG}n${canonicalDecimal(`${BigInt(number)}`)}` : number;
}

function decimalId(text: string): KeyId {
  const number = Number(text);
  const canonical = canonicalDecimal(text);
  return canonical === canonicalDecimal(number.toPrecision(100)) ? doubleId(number) : `${TAG}n${canonical}`;
}

/** A plain number with a fraction is a double if that keeps its digits, and the double 0.1 is not the decimal 0.1. */
function numberId(value: Value, digits: string): KeyId {
  const [type, number] = [typeOf(value), Number(digits)];
  const fitsDouble = (): boolean => /[.e]/i.test(digits) && canonicalDecimal(`${number}`) === canonicalDecimal(digits);
  return type === 'double' || (type === 'number' && fitsDouble()) ? doubleId(number) : decimalId(digits);
}

/** A UUID is bytes of subtype 4. */
function bytesId(value: Value): KeyId {
  const binary = (value as ValueObject).get('$binary') as ValueObject | undefined;
  if (!binary) return `${TAG}b4:${plainText(value).replaceAll('-', '').toLowerCase()}`;
  const hex = Buffer.from(binary.get('base64') as string, 'base64').toString('hex');
  return `${TAG}b${Number.parseInt(binary.get('subType') as string, 16)}:${hex}`;
}

export function valueId(value: Value): KeyId {
  if (typeof value === 'number' && Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
  if (typeof value === 'string') return value.charCodeAt(0) === 0 ? `${TAG}s${value}` : value;
  if (Array.isArray(value)) return `${TAG}[${keyId([0, ...value])}`;
  if (isObject(value)) return `${TAG}{${keyId([0, ...value].flat())}`;
  const digits = numberText(value);
  if (digits !== undefined) return numberId(value, digits);
  const type = typeOf(value);
  return type === 'binary' || type === 'uuid' ? bytesId(value) : `${TAG}v${valueKey(value)}`;
}

export function keyId(key: Key): KeyId {
  if (key.length === 1) return valueId(key[0] as Value);
  return key
    .map(valueId)
    .map((id) => (typeof id === 'number' ? id : `${id.length}:${id}`))
    .join();
}

/** Every way to take one value from each list, with the first values first. */
export function combinations(lists: readonly Value[][]): Key[] {
  const first = lists[0] ?? [];
  if (lists.length === 1) return first.map((value) => [value]);
  const tails = combinations(lists.slice(1));
  return first.flatMap((value) => tails.map((tail) => [value, ...tail]));
}
