import {
  formatDecimal,
  numberText,
  parseDecimal,
  plainText,
  quote,
  RecordError,
  stringify,
  typeOf,
  type Value,
} from '@millrace/records';
import { canonicalDecimal } from '@millrace/sdk/kit/values/decimal-text';
import type { DialectName } from '../address.ts';
import type { Cell, ColumnType } from '../dialect.ts';

type Target = ColumnType & { name?: string; nullable?: boolean };

const SHORT_INTEGER = /^-?\d{1,18}$/;
const MOMENT = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d)?(?:\.(\d+))? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?)?$/i;
/** What the servers give for days that ISO 8601 cannot spell, and a day with no hyphens. */
const OTHER_DAY = /^(-?infinity|\d{8}|\d{4,}-\d\d-\d\d( BC)?)$/;
const OTHER_MOMENT = /^\d{4,}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d{1,6})?(\+00)?( BC)?$/;

/** Why a value does not fit. Servers round and cut such values without a word, so it is checked here. */
class Misfit extends Error {}

const bytesOf = (value: Value): Buffer | undefined =>
  typeOf(value) === 'binary'
    ? Buffer.from((value as Map<string, Map<string, string>>).get('$binary')?.get('base64') as string, 'base64')
    : undefined;

/** The same number with no more than `scale` digits after its point. What is no number is left to the server. */
function withScale(text: string, scale: number): string {
  const number = parseDecimal(text.trim().replace(/^\+/, ''));
  if (!number) return text;
  if (number.scale <= scale) return formatDecimal(number);
  const divisor = 10n ** BigInt(number.scale - scale);
  if (number.units % divisor !== 0n) throw new Misfit(`keeps ${scale > 0 ? scale : 'no'} decimals, and would round it`);
  return scale < 0 ? text : formatDecimal({ units: number.units / divisor, scale });
}

function checkFloat(text: string, bits: number | undefined): void {
  const number = Number(text);
  if ((bits !== 24 && String(number) === text) || !parseDecimal(text)) return;
  const wanted = canonicalDecimal(text);
  const digits = Math.min(wanted.replace(/^-|e.*/g, '').length, 100);
  const kept = (bits === 24 ? Math.fround(number) : number).toPrecision(digits);
  if (canonicalDecimal(kept) !== wanted) throw new Misfit(`is a float, which would round it to ${Number(kept)}`);
}

function checkFraction(fraction: string, scale = 6): void {
  if (/[1-9]/.test(fraction.slice(scale))) throw new Misfit(`keeps ${scale} digits of a second, and would round it`);
}

/** In UTC and without a zone, which MySQL cannot read and PostgreSQL ignores in a column that has none. */
function moment(text: string, { kind, scale }: ColumnType): string {
  const [, day, clock = '00:00', seconds = ':00', fraction = '', zone = 'Z'] = MOMENT.exec(text) ?? [];
  if (!day) {
    if (OTHER_DAY.test(text) || (kind !== 'date' && OTHER_MOMENT.test(text))) return text;
    // A server would guess at the order of day and month, and drop a time or a zone.
    throw new Misfit('takes ISO 8601, such as 2025-01-31T08:00:00. Declare the field as a date where it is read');
  }
  checkFraction(fraction, scale);
  let local = `${day}T${clock}`;
  if (/^[+-]/.test(zone)) {
    const time = Date.parse(`${local}${zone.slice(0, 3)}:${zone.length > 3 ? zone.slice(-2) : '00'}`);
    // Date.parse rolls 30 February over into March.
    if (Number.isNaN(time) || !new Date(day).toISOString().startsWith(day)) throw new Misfit('takes only real dates');
    local = new Date(time).toISOString().slice(0, 16);
  }
  const whole = `${local.replace('T', ' ')}${seconds}${fraction && `.${fraction.slice(0, 6)}`}`;
  if (kind !== 'date') return whole;
  if (/[1-9]/.test(whole.slice(10))) throw new Misfit('is a date, and would lose the time of day');
  return whole.slice(0, 10);
}

function bitsOf(value: Value): Buffer {
  const digits = typeof value === 'boolean' ? String(Number(value)) : plainText(value);
  if (!/^\d{1,20}$/.test(digits)) throw new Misfit('takes whole numbers from 0');
  return Buffer.from(BigInt(digits).toString(16).padStart(18, '0'), 'hex');
}

function arrayText(items: Value[], element: ColumnType): string {
  const parts = items.map((item) => {
    if (Array.isArray(item) && element.kind !== 'json') return arrayText(item, element);
    return item === null ? 'NULL' : `"${String(forServer(item, element, 'postgres')).replace(/["\\]/g, '\\$&')}"`;
  });
  return `{${parts.join(',')}}`;
}

function forServer(value: Value, type: ColumnType, dialect: DialectName): Cell {
  const { kind, scale, length } = type;
  if (kind === 'json') return stringify(value);
  if (kind === 'array' && Array.isArray(value)) return arrayText(value, type.element ?? { kind: 'text' });
  const bytes = kind === 'bytes' && typeof value === 'string' ? Buffer.from(value) : bytesOf(value);
  if (bytes && (kind === 'bytes' || kind === 'any')) return dialect === 'mysql' ? bytes : `\\x${bytes.toString('hex')}`;
  if (kind === 'bytes') throw new Misfit('takes bytes or text');
  if (type.isBits) return bitsOf(value);
  if (typeof value === 'boolean') {
    const isNumeric = kind === 'integer' || (dialect === 'mysql' && kind !== 'text');
    return String(isNumeric ? Number(value) : value);
  }
  const text = plainText(value);
  if (kind === 'integer') return SHORT_INTEGER.test(text) ? text : withScale(text, 0);
  if (kind === 'decimal' && scale !== undefined) return withScale(text, scale);
  if (kind === 'instant' || kind === 'timestamp' || kind === 'date') return moment(text, type);
  if (kind === 'any' && dialect === 'mysql' && typeOf(value) === 'date') return moment(text, type);
  if (kind === 'float') checkFloat(text, type.precision);
  if (kind === 'time') {
    if (/\d{4}-\d\d-|:\d\d(\.\d+)? ?[Z+-]/.test(text)) throw new Misfit('is a time of day, with no date and no zone');
    checkFraction(/\.(\d+)/.exec(text)?.[1] ?? '', scale);
  }
  if (length !== undefined && text.length > length && [...text].length > length) {
    throw new Misfit(`holds ${length} characters at most`);
  }
  return text;
}

function forSqlite(value: Value, { kind, precision }: ColumnType): Cell {
  if (kind === 'json') return stringify(value);
  if (typeof value === 'boolean') return kind === 'text' ? String(value) : BigInt(value);
  const isNumeric = kind === 'integer' || kind === 'float' || precision !== undefined;
  // SQLite turns text that spells a number into one, in a column for numbers.
  const digits = typeof value === 'string' && isNumeric && parseDecimal(value) ? value : numberText(value);
  if (digits === undefined || !(isNumeric || kind === 'any' || kind === 'boolean')) {
    return bytesOf(value) ?? plainText(value);
  }
  if (kind !== 'float' && /^-?\d+$/.test(digits) && BigInt.asIntN(64, BigInt(digits)) === BigInt(digits)) {
    return BigInt(digits);
  }
  if (digits === 'NaN') throw new Misfit('would hold it as NULL');
  checkFloat(digits, 53);
  return Number(digits);
}

/** A value as the parameter for a column, or for one that is not known. Throws a RecordError if it would not be kept whole. */
export function toCell(value: Value | undefined, column: Target | undefined, dialect: { name: DialectName }): Cell {
  const target: Target = column ?? { kind: 'any' };
  if (value === null && target.kind === 'json' && target.nullable === false) return 'null';
  if (value === null || value === undefined) return null;
  try {
    if (typeof value === 'string' && /\p{Surrogate}/u.test(value) && target.kind !== 'json') {
      throw new Misfit('cannot hold half of a surrogate pair');
    }
    return dialect.name === 'sqlite' ? forSqlite(value, target) : forServer(value, target, dialect.name);
  } catch (error) {
    if (!(error instanceof Misfit)) throw error;
    const place = target.name === undefined ? 'the database' : `the column "${target.name}"`;
    throw new RecordError('sql_value_unfit', `${quote(value)} does not fit: ${place} ${error.message}.`);
  }
}
