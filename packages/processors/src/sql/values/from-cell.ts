import { decodeValue, JSON_NUMBER, parseValue, quoted, stringify, type Value } from '@millrace/records';
import type { Cell, Column, ColumnType, Kind } from '../dialect.ts';

/** Spells a cell that is not null as JSON. */
type Speller = (cell: NonNullable<Cell>, type: ColumnType) => string;

/** What `$numberDecimal` can hold. */
const DECIMAL_DIGITS = 34;
const DATE_TIME = /^([1-9]\d{3}-(?!00)\d\d-(?!00)\d\d|0(?!000)\d{3}-\d\d-\d\d) (\d\d:\d\d:\d\d)(?:\.(\d+))?(\+00)?$/;
const ISO_INSTANT = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/;
const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
const ARRAY_PART = /"([^"\\]*(?:\\.[^"\\]*)*)"|[{},]|[^{},]+/gs;
const TEXT_OR_SPACE = /("[^"\\]*(?:\\.[^"\\]*)*")|\s+/g;

const binary = (bytes: Buffer): string => `{"$binary":{"base64":"${bytes.toString('base64')}","subType":"00"}}`;

function float(cell: NonNullable<Cell>): string {
  const text = Object.is(cell, -0) ? '-0' : String(cell);
  return JSON_NUMBER.test(text) ? text : `{"$numberDouble":"${text}"}`;
}

function decimal(cell: NonNullable<Cell>): string {
  const text = String(cell);
  const isLong = text.length > DECIMAL_DIGITS && text.replace(/^[-0.]+|\./g, '').length > DECIMAL_DIGITS;
  return isLong ? text : `{"$numberDecimal":"${text}"}`;
}

/** What ISO 8601 cannot say, such as `infinity` or MySQL's zero date, stays in the server's words. */
function instant(cell: NonNullable<Cell>): string {
  const [, day, clock, fraction = ''] = DATE_TIME.exec(cell as string) ?? [];
  if (!day) return quoted(cell as string);
  const digits = fraction.padEnd(6, '0');
  return digits.endsWith('000') ? `{"$date":"${day}T${clock}.${digits.slice(0, 3)}Z"}` : `"${day}T${clock}.${digits}Z"`;
}

/** MySQL pads a fraction to the column's length, and PostgreSQL does not. */
function unpadded(text: string): string {
  if (!text.includes('.')) return text;
  let end = text.length;
  while (text[end - 1] === '0') end--;
  return text.slice(0, text[end - 1] === '.' ? end - 1 : end);
}

function timestamp(cell: NonNullable<Cell>): string {
  const text = cell as string;
  return DATE_TIME.test(text) ? `"${text.slice(0, 10)}T${unpadded(text).slice(11)}"` : quoted(text);
}

/** PostgreSQL's array, such as `{1,NULL,"a b"}`. One that a list could not give back stays text. */
function array(cell: NonNullable<Cell>, { element = { kind: 'text' } }: ColumnType): string {
  const text = cell as string;
  if (text.startsWith('[') || (element.kind === 'json' && text.startsWith('{{'))) return quoted(text);
  return text.replace(ARRAY_PART, (part, inQuotes?: string) => {
    if (inQuotes !== undefined) return FROM_SERVER[element.kind](inQuotes.replace(/\\(.)/gs, '$1'), element);
    if (part === '{' || part === '}') return part === '{' ? '[' : ']';
    return part === ',' ? part : part === 'NULL' ? 'null' : FROM_SERVER[element.kind](part, element);
  });
}

const text: Speller = (cell) => quoted(cell as string);

const FROM_SERVER: Record<Kind, Speller> = {
  boolean: (cell) => String(cell === 't'),
  integer: (cell) => String(cell),
  float,
  // MySQL's `zerofill` pads with zeros.
  decimal: (cell) => decimal((cell as string)[0] === '0' ? (cell as string).replace(/^0+(?=\d)/, '') : cell),
  text,
  instant,
  timestamp,
  date: text,
  time: (cell) => quoted(unpadded(cell as string)),
  uuid: (cell) => `{"$uuid":"${cell}"}`,
  bytes: (cell) => binary(typeof cell === 'string' ? Buffer.from(cell.slice(2), 'hex') : (cell as Buffer)),
  json: (cell) => (cell as string).replace(TEXT_OR_SPACE, '$1'),
  array,
  any: text,
  other: text,
};

function sqliteText(cell: string, kind: Kind): string {
  if (kind === 'decimal' && (JSON_NUMBER.test(cell) || /^(NaN|-?Infinity)$/.test(cell))) return decimal(cell);
  if (kind === 'instant' && ISO_INSTANT.test(cell)) return `{"$date":"${cell}"}`;
  if (kind === 'uuid' && UUID.test(cell)) return `{"$uuid":"${cell}"}`;
  try {
    return kind === 'json' ? stringify(parseValue(cell)) : quoted(cell);
  } catch {
    return quoted(cell);
  }
}

/** Any column of SQLite may hold any value. Its declared type counts only where the value fits that. */
const fromSqlite: Speller = (cell, { kind, scale = 0 }) => {
  if (typeof cell === 'string') return sqliteText(cell, kind);
  if (typeof cell === 'object') return binary(cell);
  if (kind === 'boolean' && (cell === 0n || cell === 1n)) return String(cell === 1n);
  const digits = String(cell);
  if (kind === 'decimal') {
    const [, whole, fraction = ''] = /^(-?\d+)(?:\.(\d+))?$/.exec(digits) ?? [];
    return decimal(whole && scale > 0 ? `${whole}.${fraction.padEnd(scale, '0')}` : digits);
  }
  // Without its point, a float would come back as an integer.
  return typeof cell === 'number' && kind === 'any' && /^-?\d+$/.test(digits) ? `${digits}.0` : float(cell);
};

const spellerOf = ({ kind }: ColumnType, dialect: { name: string }): Speller =>
  dialect.name === 'sqlite' ? fromSqlite : FROM_SERVER[kind];

export function cellJson(cell: Cell, type: ColumnType, dialect: { name: string }): string {
  return cell === null ? 'null' : spellerOf(type, dialect)(cell, type);
}

export function cellValue(cell: Cell, type: ColumnType, dialect: { name: string }): Value {
  return decodeValue(cellJson(cell, type, dialect));
}

/** Spells rows as records. A cell that is undefined gives no field. */
export function rowSpeller(
  columns: readonly Column[],
  dialect: { name: string },
): (row: readonly (Cell | undefined)[]) => string {
  const names = columns.map(({ name }) => `${quoted(name)}:`);
  const spellers = columns.map((column) => spellerOf(column, dialect));
  return (row) => {
    let fields = '';
    for (let at = 0; at < names.length; at++) {
      const cell = row[at];
      if (cell === undefined) continue;
      const json = cell === null ? 'null' : (spellers[at] as Speller)(cell, columns[at] as Column);
      fields += fields === '' ? names[at] + json : `,${names[at]}${json}`;
    }
    return `{${fields}}`;
  };
}
