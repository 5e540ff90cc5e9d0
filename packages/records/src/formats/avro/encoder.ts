import { ByteWriter } from '../../batch/index.ts';
import { isDouble } from '../../convert/number-text.ts';
import { numberText, parseDecimal } from '../../decimal.ts';
import { stringify } from '../../json-text.ts';
import { RecordError } from '../../record-error.ts';
import { dateMilliseconds, isObject, plainText, quote, typeOf } from '../../typed.ts';
import type { Value, ValueObject } from '../../value.ts';
import { float } from '../parquet/values.ts';
import { type Field, type Leaf, type Schema, timeDigits } from './schema.ts';

const DAY_MS = 86_400_000n;
const NANOS_PER_MS = 1_000_000n;
const MOMENT = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d)?)(?:\.(\d{1,9}))?(Z|[+-]\d\d:?\d\d)?)?$/;

/** The number times ten to the power of `scale`, if that is whole. */
function unitsOf(value: Value, scale: number): bigint | undefined {
  const number = parseDecimal(numberText(value) ?? '');
  if (!number) return undefined;
  const [up, down] = [number.units * 10n ** BigInt(scale), 10n ** BigInt(number.scale)];
  return up % down === 0n ? up / down : undefined;
}

/** Since 1970. Text must name a zone exactly if the type has one, or its meaning would be a guess. */
function nanosOf(value: Value, logical: string): bigint | undefined {
  const hasZone = logical.startsWith('timestamp');
  const ms = value instanceof Map ? dateMilliseconds(value.get('$date')) : undefined;
  if (ms !== undefined) return hasZone || logical === 'date' ? BigInt(ms) * NANOS_PER_MS : undefined;
  if (typeof value !== 'string') return undefined;
  const text = logical.startsWith('time-') ? `1970-01-01T${value}` : value;
  const [, day, time = '00:00', fraction = '', zone] = MOMENT.exec(text) ?? [];
  const whole = day && hasZone === Boolean(zone) ? dateMilliseconds(`${day}T${time}${zone ?? 'Z'}`) : undefined;
  return whole === undefined ? undefined : BigInt(whole) * NANOS_PER_MS + BigInt(fraction.padEnd(9, '0'));
}

function countOf(value: Value, logical: string | undefined): bigint | undefined {
  const nanos = logical && nanosOf(value, logical);
  if (typeof nanos !== 'bigint') return unitsOf(value, 0);
  const unit = logical === 'date' ? DAY_MS * NANOS_PER_MS : 10n ** BigInt(9 - timeDigits(logical as string));
  return nanos % unit === 0n ? nanos / unit : undefined;
}

function decimalBytes(value: Value, { type, size, precision, scale }: Leaf): Buffer | undefined {
  const units = unitsOf(value, scale);
  if (units === undefined || (units < 0n ? -units : units) >= 10n ** BigInt(precision)) return undefined;
  const needed = Math.floor((units < 0n ? ~units : units).toString(2).length / 8) + 1;
  const length = type === 'fixed' ? Math.max(size, needed) : needed;
  const hex = BigInt.asUintN(8 * length, units).toString(16);
  return Buffer.from(hex.padStart(2 * length, '0'), 'hex');
}

function durationBytes(value: Value): Buffer | undefined {
  if (!isObject(value) || value.size !== 3) return undefined;
  const bytes = Buffer.alloc(12);
  for (const [at, name] of ['months', 'days', 'milliseconds'].entries()) {
    const part = value.get(name);
    if (typeof part !== 'number' || part >>> 0 !== part) return undefined;
    bytes.writeUInt32LE(part, 4 * at);
  }
  return bytes;
}

function bytesOf(value: Value, schema: Leaf): Buffer | undefined {
  const [type, { logical }] = [typeOf(value), schema];
  if (logical === 'json') return Buffer.from(stringify(value));
  if (logical === 'decimal') return decimalBytes(value, schema);
  if (logical === 'duration') return durationBytes(value);
  if (schema.type === 'string') {
    const isText = type === 'text' || type === 'uuid' || type === 'objectId';
    // Half of a surrogate pair has no UTF-8.
    return isText && !/\p{Cs}/u.test(plainText(value)) ? Buffer.from(plainText(value)) : undefined;
  }
  if (type === 'uuid' && logical === 'uuid') return Buffer.from(plainText(value).replaceAll('-', ''), 'hex');
  if (type !== 'binary') return undefined;
  return Buffer.from(((value as ValueObject).get('$binary') as ValueObject).get('base64') as string, 'base64');
}

function realBytes(value: Value, type: 'float' | 'double'): Buffer | undefined {
  const text = numberText(value);
  const number = Number(text);
  if (text === undefined || !(typeof value === 'number' || /^-?[IN]/.test(text) || isDouble(text))) return undefined;
  const bytes = Buffer.allocUnsafe(type === 'float' ? 4 : 8);
  if (type === 'double') return bytes.subarray(0, bytes.writeDoubleLE(number));
  const short = Math.fround(number);
  const isKept = Object.is(short, number) || Number(float(short)) === number;
  return isKept ? bytes.subarray(0, bytes.writeFloatLE(number)) : undefined;
}

/** In a schema, the default of bytes is text with a character for each byte. */
function defaultOf({ schema, default: given = null }: Field): [Value, Schema] | Buffer {
  const first = schema.type === 'union' ? schema.branches[0] : schema;
  if (typeof given !== 'string' || (first?.type !== 'bytes' && first?.type !== 'fixed')) return [given, schema];
  const encoder = new AvroEncoder();
  if (schema.type === 'union') encoder.long(0);
  encoder.raw(Buffer.from(given, 'latin1'), first.type === 'bytes');
  return encoder.written;
}

const nameOf = (schema: Schema): string => {
  if (schema.type === 'union') return schema.branches.map(nameOf).join(' or ');
  if (schema.type === 'enum') return `enum of ${schema.symbols.slice(0, 10).join(', ')}`;
  if (!('scale' in schema)) return schema.type;
  return schema.logical === 'decimal'
    ? `decimal(${schema.precision}, ${schema.scale})`
    : (schema.logical ?? schema.type);
};

/** Why a value does not fit, and the steps to it from the record. */
interface Misfit {
  path: (string | number)[];
  reason: string;
}

const within = (step: string | number, { path, reason }: Misfit): Misfit => ({ path: [step, ...path], reason });

/** Writes a value only if reading it gives the same value back: nothing is rounded or left out. */
export class AvroEncoder extends ByteWriter {
  constructor() {
    super(256);
  }

  /** A schema that is not that of an object takes the field `value`. Throws a RecordError, and then has added nothing. */
  record(schema: Schema, record: ValueObject): void {
    const { length } = this;
    let misfit = this.value(schema, record);
    if (misfit && schema.type !== 'record' && record.size === 1 && record.has('value')) {
      this.length = length;
      misfit = this.value(schema, record.get('value') as Value);
    }
    if (!misfit) return;
    this.length = length;
    const where = misfit.path.length > 0 ? `"${misfit.path.join('.')}"` : 'The record';
    throw new RecordError('avro_mismatch', `${where} ${misfit.reason}. Change the record or the schema.`);
  }

  long(number: number | bigint): void {
    let zigzag = BigInt.asUintN(64, (BigInt(number) << 1n) ^ (BigInt(number) >> 63n));
    for (; zigzag > 0x7fn; zigzag >>= 7n) this.byte(Number(zigzag & 0x7fn) | 0x80);
    this.byte(Number(zigzag));
  }

  raw(bytes: Uint8Array, isCounted = true): void {
    if (isCounted) this.count(bytes.length);
    this.reserve(bytes.length);
    this.bytes.set(bytes, this.length);
    this.length += bytes.length;
  }

  /** As `long`, without a BigInt for the small numbers that most are. */
  count(number: number): void {
    if (number >= 0 && number < 64) this.byte(2 * number);
    else this.long(number);
  }

  private value(schema: Schema, value: Value): Misfit | undefined {
    if (schema.type === 'union') {
      const { length } = this;
      let deepest: Misfit | undefined;
      for (const [index, branch] of schema.branches.entries()) {
        if (branch.type === 'null' && value !== null) continue;
        this.count(index);
        const misfit = this.value(branch, value);
        if (!misfit) return undefined;
        if (misfit.path.length > (deepest?.path.length ?? 0)) deepest = misfit;
        this.length = length;
      }
      if (deepest) return deepest;
    } else if (schema.type === 'record') {
      if (isObject(value)) return this.fields(schema.fields, value);
    } else if ('items' in schema) {
      if (schema.type === 'map' ? isObject(value) : Array.isArray(value))
        return this.items(schema.items, value as ValueObject | Value[]);
    } else if (schema.type === 'enum') {
      const index = schema.symbols.indexOf(value as string);
      if (index >= 0) return void this.count(index);
    } else if (this.leaf(schema, value)) return undefined;
    return { path: [], reason: `is ${quote(value)}, which the Avro type ${nameOf(schema)} cannot hold exactly` };
  }

  private fields(fields: Field[], object: ValueObject): Misfit | undefined {
    if (fields.filter(({ name }) => object.has(name)).length < object.size) {
      const other = [...object.keys()].find((key) => !fields.some(({ name }) => name === key)) as string;
      return { path: [other], reason: 'is not in the Avro schema' };
    }
    for (const field of fields) {
      const value = object.get(field.name);
      const given = value === undefined ? defaultOf(field) : ([value, field.schema] as const);
      const misfit = Buffer.isBuffer(given) ? void this.raw(given, false) : this.value(given[1], given[0]);
      if (misfit && value === undefined) return { path: [field.name], reason: 'is missing, and has no default' };
      if (misfit) return within(field.name, misfit);
    }
    return undefined;
  }

  private items(schema: Schema, items: ValueObject | Value[]): Misfit | undefined {
    const size = Array.isArray(items) ? items.length : items.size;
    if (size > 0) this.count(size);
    for (const [key, item] of items.entries()) {
      if (typeof key === 'string') this.raw(Buffer.from(key));
      const misfit = this.value(schema, item);
      if (misfit) return within(key, misfit);
    }
    return void this.count(0);
  }

  private leaf(schema: Leaf, value: Value): boolean {
    const { type } = schema;
    if (type === 'null' || value === null) return type === 'null' && value === null;
    if (type === 'boolean') {
      this.byte(Number(value === true));
      return typeof value === 'boolean';
    }
    if (type === 'int' || type === 'long') {
      const count = Number.isSafeInteger(value) ? BigInt(value as number) : countOf(value, schema.logical);
      this.long(count ?? 0);
      return count !== undefined && BigInt.asIntN(type === 'int' ? 32 : 64, count) === count;
    }
    const bytes = type === 'float' || type === 'double' ? realBytes(value, type) : bytesOf(value, schema);
    if (bytes) this.raw(bytes, type === 'string' || type === 'bytes');
    return bytes !== undefined && (type !== 'fixed' || bytes.length === schema.size);
  }
}
