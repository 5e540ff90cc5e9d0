import type { SchemaElement } from 'hyparquet';
import { parseValue, quoted, stringify } from '../../json-text.ts';

// The library would round decimals and timestamps, so it is asked for raw values, which are written as JSON here.

/** The JSON of a raw value that is not null. */
export type Serializer = (raw: never) => string;

const DIGITS = { MILLIS: 3, MICROS: 6, NANOS: 9 };
const DECIMAL_DIGITS = 34;
const LATEST_MS = 8.64e15;
const CYCLE_MS = 146_097n * 86_400_000n;
const JULIAN_1970 = 2_440_588;
const [INT32_MAX, INT64_MAX] = [2n ** 31n - 1n, 2n ** 63n - 1n];

export const serialize = (serializer: Serializer, raw: unknown): string =>
  raw === null || raw === undefined ? 'null' : serializer(raw as never);

export const bufferOf = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
export const binary = (bytes: Uint8Array): string =>
  `{"$binary":{"base64":"${bufferOf(bytes).toString('base64')}","subType":"00"}}`;
export const uuid = (bytes: Uint8Array): string =>
  `{"$uuid":"${bufferOf(bytes)
    .toString('hex')
    .replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-')}"}`;

export function real(number: number): string {
  if (!Number.isFinite(number)) return `{"$numberDouble":"${number}"}`;
  return Object.is(number, -0) ? '-0' : String(number);
}

/** With the fewest digits that give the same 32 bits: 0.1, and not 0.10000000149011612. */
export function float(number: number): string {
  if (number === 0) return real(number);
  for (let digits = 6; digits < 9; digits++) {
    const short = Number(number.toPrecision(digits));
    if (Math.fround(short) === number) return real(short);
  }
  return real(Number(number.toPrecision(9)));
}

function float16(bytes: Uint8Array): string {
  const bits = bufferOf(bytes).readUInt16LE();
  const [sign, exponent, fraction] = [bits >> 15 ? -1 : 1, (bits >> 10) & 0x1f, (bits & 0x3ff) / 0x400];
  if (exponent === 0x1f) return real(fraction ? Number.NaN : sign / 0);
  return float(sign * (exponent ? 2 ** (exponent - 15) * (1 + fraction) : 2 ** -14 * fraction));
}

/** ISO 8601 up to the milliseconds. A year that no Date holds is found by the calendar's cycle of 400 years. */
function isoText(ms: bigint): string {
  const cycles = Math.abs(Number(ms)) > LATEST_MS ? ms / CYCLE_MS : 0n;
  const text = new Date(Number(ms - cycles * CYCLE_MS)).toISOString().slice(0, -1);
  return cycles ? `${ms > 0n ? '+' : ''}${BigInt(text.slice(0, 4)) + 400n * cycles}${text.slice(4)}` : text;
}

/** The whole milliseconds, and the digits that follow them. */
function split(count: bigint, digits: number): [ms: bigint, finer: string] {
  if (digits === 3) return [count, ''];
  const perMs = digits === 6 ? 1000n : 1_000_000n;
  const finer = ((count % perMs) + perMs) % perMs;
  return [(count - finer) / perMs, finer === 0n ? '' : String(finer).padStart(digits - 3, '0')];
}

/** The largest and smallest values of a type stand for the ends of time. */
function infinityOf(count: bigint, largest = INT64_MAX): string | undefined {
  if (count === largest) return '"infinity"';
  return count === -largest || count === -largest - 1n ? '"-infinity"' : undefined;
}

export const isFinerThanMs = (count: bigint, digits: number): boolean =>
  split(count, digits)[1] !== '' && !infinityOf(count);

/** A `$date` if one holds it and text is not asked for, and otherwise ISO 8601 text. */
export function timestamp(count: bigint, digits: number, asText = false): string {
  const [ms, finer] = split(count, digits);
  const infinity = infinityOf(count);
  if (infinity) return infinity;
  const text = isoText(ms);
  if (asText || finer || Math.abs(Number(ms)) > LATEST_MS) return `"${text}${finer.padEnd(digits - 3, '0')}Z"`;
  return /^\d/.test(text) ? `{"$date":"${text}Z"}` : `{"$date":{"$numberLong":"${ms}"}}`;
}

export const date = (days: number): string =>
  infinityOf(BigInt(days), INT32_MAX) ?? timestamp(BigInt(days) * 86_400_000n, 3);

/** A timestamp's units since 1970. An INT96 comes as its bytes: the nanoseconds of a day, and its Julian number. */
export function countOf(raw: bigint | Uint8Array): bigint {
  if (typeof raw === 'bigint') return raw;
  const bytes = bufferOf(raw);
  const nanos = BigInt(bytes.readInt32LE(8) - JULIAN_1970) * 86_400_000_000_000n + bytes.readBigInt64LE();
  // Spark counts microseconds in 64 bits, which wrap around in the far future as it turns them into Julian days.
  return BigInt.asIntN(64, nanos / 1000n) * 1000n + (nanos % 1000n);
}

export function time(digits: number): Serializer {
  return (raw: bigint | number) => {
    const [ms, finer] = split(BigInt(raw), digits);
    return `"${(isoText(ms).slice(11) + finer).replace(/\.000$/, '')}"`;
  };
}

export function decimal(scale: number): Serializer {
  return (raw: number | bigint | Uint8Array) => {
    const whole =
      typeof raw === 'object'
        ? BigInt.asIntN(8 * raw.length, BigInt(`0x0${bufferOf(raw).toString('hex')}`))
        : BigInt(raw);
    const digits = String(whole < 0n ? -whole : whole);
    const padded = digits.padStart(scale + 1, '0');
    const text = `${whole < 0n ? '-' : ''}${scale > 0 ? `${padded.slice(0, -scale)}.${padded.slice(-scale)}` : padded}`;
    return digits.length <= DECIMAL_DIGITS ? `{"$numberDecimal":"${text}"}` : text;
  };
}

export function json(bytes: Uint8Array): string {
  const text = bufferOf(bytes).toString();
  try {
    return stringify(parseValue(text));
  } catch {
    return JSON.stringify(text);
  }
}

export function interval(bytes: Uint8Array): string {
  const [months, days, milliseconds] = [0, 4, 8].map((at) => bufferOf(bytes).readUInt32LE(at));
  return JSON.stringify({ months, days, milliseconds });
}

/** The digits after the second in a timestamp column. */
export function timestampDigits({
  type,
  converted_type: converted,
  logical_type: logical,
}: SchemaElement): number | undefined {
  if (logical?.type === 'TIMESTAMP') return DIGITS[logical.unit];
  return type === 'INT96' ? 9 : converted === 'TIMESTAMP_MILLIS' ? 3 : converted === 'TIMESTAMP_MICROS' ? 6 : undefined;
}

export const hasType = ({ converted_type, logical_type }: SchemaElement, name: string): boolean =>
  converted_type === name || logical_type?.type === name;

export const isText = (element: SchemaElement): boolean => hasType(element, 'UTF8') || hasType(element, 'STRING');

/** A date has milliseconds, so a column with finer times is asked for as text throughout. */
export function leafSerializer(element: SchemaElement, timesAsText = false): Serializer {
  const { type, converted_type: converted, logical_type: logical, scale = 0 } = element;
  const is = (name: string): boolean => hasType(element, name);
  if (isText(element)) return quoted;
  const digits = timestampDigits(element);
  if (digits) return (raw: bigint | Uint8Array) => timestamp(countOf(raw), digits, timesAsText);
  if (is('DECIMAL')) return decimal(logical?.type === 'DECIMAL' ? logical.scale : scale);
  if (is('DATE')) return date;
  if (logical?.type === 'TIME') return time(DIGITS[logical.unit]);
  if (is('TIME_MILLIS') || is('TIME_MICROS')) return time(is('TIME_MILLIS') ? 3 : 6);
  if (is('JSON')) return json;
  if (is('INTERVAL')) return interval;
  if (is('FLOAT16')) return float16;
  if (is('UUID')) return uuid;
  if (converted?.startsWith('UINT') || (logical?.type === 'INTEGER' && !logical.isSigned)) {
    return (raw: number | bigint) => String(typeof raw === 'number' ? raw >>> 0 : BigInt.asUintN(64, raw));
  }
  if (is('ENUM')) return (bytes: Uint8Array) => JSON.stringify(bufferOf(bytes).toString());
  if (type === 'BYTE_ARRAY' || type === 'FIXED_LEN_BYTE_ARRAY') return binary;
  return type === 'FLOAT' ? float : type === 'DOUBLE' ? real : String;
}

/** The key of a group's child in what the library gives. */
export const keyOf = (index: number): string => `c${index}`;

export type Group = Record<string, unknown>;
