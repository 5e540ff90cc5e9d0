// The columns that records need, and the statements that make them.
import { numberText, parseDecimal, typeOf, type Value, type ValueObject, type ValueType } from '@millrace/records';
import { canonicalDecimal } from '@millrace/sdk/kit/values/decimal-text';
import type { Dialect, Kind, Table, TableColumn } from '../dialect.ts';
import { columnFor } from '../keys/columns.ts';

/** PostgreSQL would cut a longer name. */
const LONGEST_NAME = 63;
const MYSQL_MOST_DECIMALS = 30;

const KINDS: Partial<Record<ValueType, Kind>> = {
  boolean: 'boolean',
  text: 'text',
  objectId: 'text',
  date: 'instant',
  uuid: 'uuid',
  binary: 'bytes',
  int32: 'integer',
  int64: 'integer',
  double: 'float',
  decimal: 'decimal',
};

const fitsFloat = (digits: string): boolean => canonicalDecimal(`${Number(digits)}`) === canonicalDecimal(digits);

/** As a time with microseconds is read from a database. */
const isFineTime = (text: string): boolean =>
  /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}(?!000)\d{3}Z$/.test(text) && !Number.isNaN(Date.parse(text));

function kindOf(value: Value): Kind {
  if (typeof value === 'string' && isFineTime(value)) return 'instant';
  if (typeOf(value) !== 'number') return KINDS[typeOf(value)] ?? 'json';
  const digits = String(value);
  if (!/^-?\d+$/.test(digits)) return fitsFloat(digits) ? 'float' : 'decimal';
  return BigInt.asIntN(64, BigInt(digits)) === BigInt(digits) ? 'integer' : 'decimal';
}

/** The narrowest kind that keeps all of these values whole. */
function commonKind(values: Value[]): Kind {
  const kinds = [...new Set(values.map(kindOf))];
  if (kinds.length <= 1) return kinds[0] ?? 'text';
  const numbers = values.map(numberText);
  if (numbers.every((digits) => digits !== undefined))
    return !kinds.includes('decimal') && numbers.every(fitsFloat) ? 'float' : 'decimal';
  const isTime = (value: Value): boolean =>
    kindOf(value) === 'instant' || /^\d{4}-\d\d-\d\dT[\d:.]+Z$/.test(String(value));
  if (values.every(isTime)) return 'instant';
  return kinds.includes('json') || kinds.includes('bytes') ? 'json' : 'text';
}

function typeFor(kind: Kind, values: Value[], isKey: boolean, dialect: Dialect): string {
  if (kind !== 'decimal' || dialect.name !== 'mysql') return dialect.columnType(kind, { key: isKey });
  // MySQL pads each decimal to its column's scale.
  const [scale = -1, another] = new Set(values.map((value) => parseDecimal(numberText(value) ?? '')?.scale ?? -1));
  return another === undefined && scale > 0 && scale < MYSQL_MOST_DECIMALS
    ? `decimal(65,${scale})`
    : dialect.columnType(kind);
}

/** A column for each field that has none, in the order of first appearance. A name that no database takes gets none. */
export function newColumns(
  records: ValueObject[],
  table: Table | undefined,
  key: string[],
  dialect: Dialect,
): TableColumn[] {
  const fields = new Map<string, { name: string; values: Value[] }>();
  for (const record of records) {
    for (const [name, value] of record) {
      const field = fields.get(name.toLowerCase()) ?? { name, values: [] };
      fields.set(name.toLowerCase(), field);
      if (value !== null) field.values.push(value);
    }
  }
  const isUsable = (name: string): boolean => /^[^\0]*[^\0 ]$/.test(name) && Buffer.byteLength(name) <= LONGEST_NAME;
  return [...fields.values()]
    .filter(({ name }) => isUsable(name) && !(table && columnFor(table, name)))
    .map(({ name, values }) => {
      const [kind, isKey] = [commonKind(values), key.some((it) => it.toLowerCase() === name.toLowerCase())];
      return {
        name,
        kind,
        type: typeFor(kind, values, isKey, dialect),
        nullable: !isKey,
        generated: false,
        hasDefault: false,
      };
    });
}

const definition = ({ name, type, nullable }: TableColumn, { quote }: Dialect): string =>
  `${quote(name)} ${type}${nullable ? '' : ' not null'}`;

export function creation({ name, columns, primaryKey }: Table, dialect: Dialect): string {
  const parts = columns.map((column) => definition(column, dialect));
  if (primaryKey.length > 0) parts.push(`primary key (${primaryKey.map(dialect.quote).join(', ')})`);
  return `create table if not exists ${name} (${parts.join(', ')})`;
}

export function addition({ name }: Table, column: TableColumn, dialect: Dialect): string {
  return `alter table ${name} add column ${definition({ ...column, nullable: true }, dialect)}`;
}

/** The table that these records would get. `name` is quoted. */
export function tableFor(name: string, records: ValueObject[], key: string[], dialect: Dialect): Table {
  const table: Table = { name, columns: newColumns(records, undefined, key, dialect), primaryKey: [], uniqueKeys: [] };
  const primaryKey = key.map((field) => columnFor(table, field)?.name ?? field);
  return { ...table, primaryKey, uniqueKeys: [primaryKey] };
}
