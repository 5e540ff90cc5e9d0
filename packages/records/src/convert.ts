import { type DateOrder, readDate } from './convert/date-text.ts';
import { type DecimalMark, LONGEST_TEXT, numberParts, readNumber, withoutCurrency } from './convert/number-text.ts';
import { JSON_NUMBER, NUMBER_TYPES } from './decimal.ts';
import { RecordError } from './record-error.ts';
import { dateMilliseconds, plainText, quote, typeOf } from './typed.ts';
import { numberFromText, type Value } from './value.ts';

export { DATE_ORDERS, type DateOrder, readDate } from './convert/date-text.ts';
export { DECIMAL_MARKS, type DecimalMark, isWrittenNumber } from './convert/number-text.ts';
export { type Shortcut, shortcutFor } from './convert/shortcuts.ts';

export const FIELD_TYPES = ['text', 'integer', 'number', 'decimal', 'boolean', 'date', 'objectId'] as const;
export type FieldType = (typeof FIELD_TYPES)[number];

export interface ConvertOptions {
  decimalMark?: DecimalMark;
  dateOrder?: DateOrder;
  /** For dates that name no zone. Default UTC. */
  timeZone?: string;
  /** The text comes from where decimal commas are usual, so without a `decimalMark`, 1.234 is ambiguous too. */
  doubtsPoint?: boolean;
}

const DECIMAL128 = { digits: 34, lowestPower: -6176, highestPower: 6111 };
const POINT_OR_THOUSANDS = /^-?[1-9]\d{0,2}\.\d{3}$/;
const ISO_DATE = /^\d{4}-\d\d-\d\d(T([01]\d|2[0-3]):\d\d:\d\d(\.\d{3})?Z?)?$/;
const MIDNIGHT = '0000-00-00T00:00:00.000Z';
const BOOLEANS = new Map([
  ...['true', 'yes', 'y', 't', 'on', '1'].map((word) => [word, true] as const),
  ...['false', 'no', 'n', 'f', 'off', '0'].map((word) => [word, false] as const),
]);

function refusal(code: string, value: Value, problem: string): RecordError {
  return new RecordError(code, `${quote(value)} ${problem}`);
}

function numberText(text: string, value: Value, { decimalMark, doubtsPoint }: ConvertOptions): string {
  // A value that is a number already has JSON's decimal point, whatever the setting says of text.
  const mark = typeof value === 'string' ? decimalMark : '.';
  if (mark !== ',' && JSON_NUMBER.test(text) && (mark || !doubtsPoint || !POINT_OR_THOUSANDS.test(text))) return text;
  const amount = withoutCurrency(text);
  const withPoint = mark === ',' ? undefined : readNumber(amount ?? text, '.');
  const withComma = mark === '.' ? undefined : readNumber(amount ?? text, ',');
  // Money seldom has three places, so `1.234 €` is as likely a thousand and more.
  if (withPoint && withComma && withPoint !== withComma && (doubtsPoint || amount || text.includes(','))) {
    const problem = `can mean ${withPoint} or ${withComma}. Set decimalMark to "." or "," to say which.`;
    throw refusal('ambiguous_number', value, problem);
  }
  const json = withPoint ?? withComma;
  if (json) return json;
  const withMark = decimalMark ? ` with the decimalMark "${decimalMark}"` : '';
  throw refusal('not_a_number', value, `is not a number${withMark}. Correct it, or make the type text.`);
}

function toInteger(text: string, value: Value, options: ConvertOptions): Value {
  if (/^\d{1,15}$/.test(text)) return Number(text);
  const { sign, digits, power } = numberParts(numberText(text, value, { ...options, doubtsPoint: true }));
  if (digits === '') return 0;
  if (power > LONGEST_TEXT || (power < 0 && /[^0]/.test(digits.slice(power)))) {
    throw refusal('not_an_integer', value, 'is not a whole number. Correct it, or make the type number or decimal.');
  }
  return numberFromText(sign + (power < 0 ? digits.slice(0, power) : digits + '0'.repeat(power)));
}

function toDecimal(text: string, value: Value, options: ConvertOptions): Value {
  const json = numberText(text, value, options);
  const { digits, power } = numberParts(json);
  if (digits.length > DECIMAL128.digits || power < DECIMAL128.lowestPower || power > DECIMAL128.highestPower) {
    throw refusal('not_a_decimal', value, `does not fit a decimal's ${DECIMAL128.digits} digits. Make the type text.`);
  }
  return new Map([['$numberDecimal', json]]);
}

function toBoolean(text: string, value: Value): Value {
  const truth = BOOLEANS.get(text.toLowerCase());
  if (truth !== undefined) return truth;
  throw refusal('not_a_boolean', value, 'is not true or false, yes or no, 1 or 0. Correct it, or make the type text.');
}

/** Most dates are ISO 8601 in UTC, and lack only the end of the full spelling. */
function spelledOut(text: string, timeZone: string | undefined): [string] | undefined {
  if (!ISO_DATE.test(text) || (timeZone && !text.endsWith('Z'))) return undefined;
  const known = text.endsWith('Z') ? text.slice(0, -1) : text;
  return [text.length === MIDNIGHT.length ? text : known + MIDNIGHT.slice(known.length)];
}

function toDate(text: string, value: Value, { dateOrder, timeZone }: ConvertOptions): Value {
  const dates =
    spelledOut(text, timeZone) ?? readDate(text, dateOrder, timeZone).map((time) => new Date(time).toISOString());
  const [date] = dates;
  if (dates.length > 1) {
    const days = dates.map((each) => each.slice(0, 10)).join(' or ');
    throw refusal('ambiguous_date', value, `can mean ${days}. Set dateOrder to "dmy", "mdy" or "ymd" to say which.`);
  }
  if (date && dateMilliseconds(date) !== undefined) return new Map([['$date', date]]);
  const inOrder = dateOrder ? ` in the dateOrder "${dateOrder}"` : '';
  const fix = /^\d{5}([.,]\d+)?$/.test(text)
    ? "It looks like a spreadsheet's count of days: format the column as dates and save it again."
    : 'Write it like 2024-03-31 or 2024-03-31T14:30:00+02:00, or make the type text.';
  throw refusal('not_a_date', value, `is not a date${inOrder}. ${fix}`);
}

function toObjectId(text: string, value: Value): Value {
  if (/^[0-9a-f]{24}$/i.test(text)) return new Map([['$oid', text.toLowerCase()]]);
  throw refusal(
    'not_an_object_id',
    value,
    'is not an ObjectId (24 hex digits). Make the type text if ids are strings.',
  );
}

const CONVERSIONS: Record<
  Exclude<FieldType, 'text'>,
  (text: string, value: Value, options: ConvertOptions) => Value
> = {
  integer: toInteger,
  number: (text, value, options) => numberFromText(numberText(text, value, options)),
  decimal: toDecimal,
  boolean: toBoolean,
  date: toDate,
  objectId: toObjectId,
};

/** Only what a double or a 64-bit integer holds digit for digit: not 007, +33, 1e5 or a 20-digit account number. */
function infer(text: string, { decimalMark, doubtsPoint }: ConvertOptions): Value {
  if (text === '') return null;
  if (/^(true|false)$/i.test(text)) return text.length === 4;
  if (/^(0|-?[1-9]\d{0,17})$/.test(text)) return numberFromText(text);
  if (/^-?[1-9]\d{18}$/.test(text) && BigInt.asIntN(64, BigInt(text)) === BigInt(text)) return numberFromText(text);
  const mark = /^-?(?:0|[1-9]\d*)([.,])\d+$/.exec(text)?.[1];
  if (mark !== (decimalMark ?? '.') || (!decimalMark && doubtsPoint && POINT_OR_THOUSANDS.test(text))) return text;
  const json = text.replace(',', '.');
  return numberParts(json).digits.length <= 15 || String(Number(json)) === json ? numberFromText(json) : text;
}

/**
 * The value as the given type, in Extended JSON where JSON lacks it. Null stays null, and so does blank text unless
 * text is asked for. Throws a RecordError whose message starts with the value.
 */
export function convert(value: Value, type: FieldType | 'infer', options: ConvertOptions = {}): Value {
  if (type === 'infer') return typeof value === 'string' ? infer(value, options) : value;
  if (value === null) return null;
  if (type === 'text') return plainText(value);
  const current = typeOf(value);
  if (current === type || (type === 'number' && current !== 'decimal' && NUMBER_TYPES.has(current))) return value;
  if (type === 'integer' && (current === 'int32' || current === 'int64')) return value;
  const text = plainText(value).trim();
  if (text.length > LONGEST_TEXT) throw refusal('too_long', value, `is too long for the type ${type}. Make it text.`);
  return text === '' ? null : CONVERSIONS[type](text, value, options);
}
