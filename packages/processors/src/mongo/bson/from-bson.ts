import { decodeValue, numberFromText, type Value, type ValueObject } from '@millrace/records';
import { BSON } from 'mongodb';
import { FIRST, int32At, isNamed, nextField, TYPE, valueEnd, valueStart } from './layout.ts';

/** The years 1970 to 9999, which Extended JSON spells as text. */
const LAST_ISO_TIME = 253402300799999n;

const tagged = (tag: string, content: Value): ValueObject => new Map<string, Value>().set(tag, content);

/** Numbers are tagged only where plain JSON would be stored as another type. */
function double(number: number): Value {
  if (Number.isFinite(number) && !Number.isInteger(number)) return number;
  const text = Object.is(number, -0) ? '-0' : String(number);
  return tagged('$numberDouble', /^-?\d+$/.test(text) ? `${text}.0` : text);
}

function int64(number: bigint): Value {
  return BigInt.asIntN(32, number) === number ? tagged('$numberLong', `${number}`) : numberFromText(`${number}`);
}

function date(time: bigint): Value {
  const isIso = time >= 0n && time <= LAST_ISO_TIME;
  return tagged('$date', isIso ? new Date(Number(time)).toISOString() : tagged('$numberLong', `${time}`));
}

/** Leaves the rarer types to the driver, as the one field, with no name, of a document. */
export function driverValue(type: number, content: Buffer): unknown {
  const document = Buffer.alloc(content.length + 7);
  document.writeInt32LE(document.length);
  document[4] = type;
  content.copy(document, 6);
  return BSON.deserialize(document, { bsonRegExp: true, promoteValues: false })[''] ?? null;
}

/** The same few names come again and again, and a string that is kept needs neither decoding nor hashing. */
const recentNames = new Array<string>(256).fill('');

export function nameOf(bytes: Buffer, field: number): string {
  const end = valueStart(bytes, field) - 1;
  const slot = ((end - field) * 31 + (bytes[field + 1] as number) * 7 + (bytes[end - 1] as number) * 13) & 0xff;
  if (!isNamed(bytes, field, recentNames[slot] as string)) recentNames[slot] = bytes.toString('utf8', field + 1, end);
  return recentNames[slot] as string;
}

function list(bytes: Buffer, start: number): Value[] {
  const items: Value[] = [];
  for (let field = start + FIRST; bytes[field]; field = nextField(bytes, field)) items.push(fieldValue(bytes, field));
  return items;
}

export function fieldValue(bytes: Buffer, field: number): Value {
  const type = bytes[field] as number;
  const at = valueStart(bytes, field);
  switch (type) {
    case TYPE.string:
      return bytes.toString('utf8', at + 4, at + 3 + int32At(bytes, at));
    case TYPE.int:
      return int32At(bytes, at);
    case TYPE.double:
      return double(bytes.readDoubleLE(at));
    case TYPE.long:
      return int64(bytes.readBigInt64LE(at));
    case TYPE.bool:
      return bytes[at] === 1;
    case TYPE.null:
      return null;
    case TYPE.object:
      return fromBson(bytes, at);
    case TYPE.array:
      return list(bytes, at);
    case TYPE.objectId:
      return tagged('$oid', bytes.toString('hex', at, at + 12));
    case TYPE.date:
      return date(bytes.readBigInt64LE(at));
    default:
      return decodeValue(
        BSON.EJSON.stringify(driverValue(type, bytes.subarray(at, valueEnd(bytes, type, at))), { relaxed: false }),
      );
  }
}

/**
 * Reads a document from its bytes. The driver's own objects would not do: they reorder names such as "2024", and
 * rewrite whatever looks like a reference.
 */
export function fromBson(bytes: Buffer, start = 0): ValueObject {
  const object: ValueObject = new Map();
  for (let field = start + FIRST; bytes[field]; field = nextField(bytes, field))
    object.set(nameOf(bytes, field), fieldValue(bytes, field));
  return object;
}
