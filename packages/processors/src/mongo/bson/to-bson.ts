import {
  dateMilliseconds,
  ExactNumber,
  type ExtendedType,
  extendedType,
  quote,
  RecordError,
  type Value,
  type ValueObject,
} from '@millrace/records';
import { canonicalDecimal } from '@millrace/sdk/kit/values/decimal-text';
import { Binary, BSONRegExp, Decimal128, Double, MaxKey, MinKey, ObjectId, Timestamp, UUID } from 'mongodb';

export const MAX_DEPTH = 100;
const INT64_DIGITS = /^(0|-?[1-9]\d{0,18})$/;
const LONG_DIGITS = /^-?\d{19,}$/;
export const LONE_SURROGATE = /\p{Surrogate}/u;
const UNFIT_FOR_NAME = /[\0\p{Surrogate}]/u;

function decimal(text: string): Decimal128 {
  try {
    return Decimal128.fromString(text);
  } catch {
    throw new RecordError(
      'number_not_storable',
      `MongoDB cannot hold the number ${quote(new ExactNumber(text))} exactly: it keeps 34 digits at most. Declare the field as text to keep them all.`,
    );
  }
}

/** The driver writes a number with a fraction as a Double by itself, but would make any other an Int32. */
function double(number: number): number | Double {
  return Number.isInteger(number) ? new Double(number) : number;
}

/** Int64 for a whole number, else a Double if that reads back as the same number, else Decimal128. */
function spelledNumber(text: string): unknown {
  if (INT64_DIGITS.test(text) && BigInt.asIntN(64, BigInt(text)) === BigInt(text)) return BigInt(text);
  const number = Number(text);
  const isFaithful = canonicalDecimal(String(number)) === canonicalDecimal(text);
  return isFaithful && !LONG_DIGITS.test(text) ? double(number) : decimal(text);
}

function checkedText(text: string, unfit: RegExp): string {
  if (!unfit.test(text)) return text;
  throw new RecordError(
    'text_not_storable',
    `MongoDB cannot hold ${quote(text)}: text must be whole Unicode characters, and a name must not contain \\u0000.`,
  );
}

function typed(type: ExtendedType, content: Value): unknown {
  const text = content as string;
  const part = <Part = string>(name: string): Part => (content as ValueObject).get(name) as Part;
  switch (type) {
    case 'objectId':
      return ObjectId.createFromHexString(text);
    case 'date':
      return new Date(dateMilliseconds(content) as number);
    case 'int32':
      return Number(text) | 0;
    case 'int64':
      return BigInt(text);
    case 'double':
      return double(Number(text));
    case 'decimal':
      return decimal(text);
    case 'uuid':
      return new UUID(text);
    case 'binary':
      return Binary.createFromBase64(part('base64'), Number.parseInt(part('subType'), 16));
    case 'timestamp':
      return new Timestamp({ t: part<number>('t'), i: part<number>('i') });
    case 'regex':
      return new BSONRegExp(checkedText(part('pattern'), UNFIT_FOR_NAME), part('options'));
    case 'minKey':
      return new MinKey();
    case 'maxKey':
      return new MaxKey();
  }
}

/** The value of a field of an object at this depth, in the form that the driver writes. */
export function toField(name: string, value: Value, depth = 1): unknown {
  checkedText(name, UNFIT_FOR_NAME);
  return toBson(value, depth + 1);
}

/** An object's fields in the form that the driver writes. It is copied only if one of them has to change. */
export function toDocument(object: ValueObject, depth = 1): Map<string, unknown> {
  let document: Map<string, unknown> = object;
  for (const [name, item] of object) {
    const converted = toField(name, item, depth);
    if (converted === item) continue;
    if (document === object) document = new Map(object);
    document.set(name, converted);
  }
  return document;
}

/** A value in the form that the driver writes. Throws a RecordError rather than change it. */
export function toBson(value: Value, depth = 1): unknown {
  if (typeof value === 'string') return checkedText(value, LONE_SURROGATE);
  if (typeof value === 'number') {
    return (value | 0) === value || !Number.isInteger(value) ? value : spelledNumber(String(value));
  }
  if (value === null || typeof value === 'boolean') return value;
  if (value instanceof ExactNumber) return spelledNumber(value.text);
  const type = Array.isArray(value) ? undefined : extendedType(value);
  if (type) return typed(type, value.values().next().value as Value);
  if (depth > MAX_DEPTH) {
    throw new RecordError('nested_too_deeply', `MongoDB holds documents of at most ${MAX_DEPTH} levels.`);
  }
  return Array.isArray(value) ? value.map((item) => toBson(item, depth + 1)) : toDocument(value, depth);
}
