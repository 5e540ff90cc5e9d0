import { decodeValue, extendedType, numberText, plainText, type Value } from '@millrace/records';
import { canonicalDecimal } from '@millrace/sdk/kit/values/decimal-text';

/** By plain list or object: the digits of its numbers. */
const digits = new WeakMap<object, Map<string, string>>();

const TEXT_TYPES = new Set<unknown>(['date', 'objectId', 'uuid']);
/** A typed value, or a number that a double may not hold. */
const NOT_PLAIN = /"\$|"\\u0024|[:,[]\s*-?(?:[\d.]{16}|[\d.]+[eE])/;

/** A value as a JSON Schema judges it: typed numbers are numbers, and dates, ObjectIds and UUIDs are text. */
export function plainData(value: Value): unknown {
  const number = numberText(value);
  if (number !== undefined) return Number(number);
  if (!(Array.isArray(value) || value instanceof Map)) return value;
  if (value instanceof Map && TEXT_TYPES.has(extendedType(value))) return plainText(value);
  const own = new Map<string, string>();
  const entries = Array.from<[string | number, Value]>(value.entries()).map(([name, item]) => {
    const text = numberText(item);
    if (text !== undefined) own.set(String(name), text);
    return [name, plainData(item)];
  });
  const plain = Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
  digits.set(plain, own);
  return plain;
}

export function parsePlain(text: string): unknown {
  return NOT_PLAIN.test(text) ? plainData(decodeValue(text)) : JSON.parse(text);
}

/** A number in plain data, with every digit that it had. */
export function digitsAt(holder: object, name: string | number): string {
  return digits.get(holder)?.get(String(name)) ?? String(Reflect.get(holder, name));
}

/** Text that is equal for equal parts of plain data. */
export function identityAt(holder: object, name: string | number): string {
  const data: unknown = Reflect.get(holder, name);
  if (typeof data === 'number') return canonicalDecimal(digitsAt(holder, name));
  if (typeof data !== 'object' || data === null) return JSON.stringify(data);
  if (Array.isArray(data)) return `[${data.map((_, at) => identityAt(data, at)).join()}]`;
  const members = Object.keys(data).map((key) => `${JSON.stringify(key)}:${identityAt(data, key)}`);
  return `{${members.sort().join()}}`;
}
