import { decodeValue, didYouMean, RecordError, type Value } from '@millrace/records';
import { Fault } from '@millrace/sdk';
import type { Key, KeyId } from '@millrace/sdk/kit/keys/keys';
import { canonicalDecimal } from '@millrace/sdk/kit/values/decimal-text';
import { valueKey } from '@millrace/sdk/kit/values/value-key';
import type { Dialect, Table, TableColumn } from '../dialect.ts';
import { isRefusal } from '../faults.ts';
import { toCell } from '../values/to-cell.ts';

/** The column of that name, or else the only one that has it in another letter case. */
export function columnFor({ columns, ignoresUnderscores }: Table, field: string): TableColumn | undefined {
  const alike = columns.filter(({ name }) => name.toLowerCase() === field.toLowerCase());
  if (alike.length > 0 || !ignoresUnderscores)
    return alike.length === 1 ? alike[0] : alike.find(({ name }) => name === field);
  const bare = (name: string): string => name.toLowerCase().replaceAll('_', '');
  const [only, another] = columns.filter(({ name }) => bare(name) === bare(field));
  return another ? undefined : only;
}

export function neededColumn(table: Table, field: string): TableColumn {
  const column = columnFor(table, field);
  if (column) return column;
  const advice = didYouMean(
    field,
    table.columns.map(({ name }) => name),
  );
  throw new Fault('sql_no_column', `The table ${table.name} has no column "${field}". ${advice}`);
}

/** Equal for values that a column holds as the same, however they are spelled. Throws a RecordError for a misfit. */
export function idIn(column: TableColumn, value: Value | undefined, dialect: Dialect): KeyId {
  const { kind } = column;
  if (kind === 'integer' && Number.isSafeInteger(value)) return value as number;
  const cell = toCell(value, column, dialect);
  if (cell === null || Buffer.isBuffer(cell)) return `\0${cell?.toString('hex')}`;
  const text = String(cell);
  if (typeof cell !== 'string' || kind === 'integer' || kind === 'decimal' || kind === 'float') {
    const [digits, number] = [canonicalDecimal(text), Number(text)];
    return Number.isSafeInteger(number) && digits === canonicalDecimal(`${number}`) ? number : digits;
  }
  if (kind === 'json') return valueKey(decodeValue(text));
  if (kind === 'boolean') return /^(t|y|on|1)/i.test(text) ? 1 : 0;
  if (kind === 'uuid') return text.toLowerCase();
  if (kind === 'instant' || kind === 'timestamp' || kind === 'time') return text.replace(/(\.\d*[1-9])0+$|\.0+$/, '$1');
  // The server pads or trims a text of fixed length.
  return dialect.name !== 'sqlite' && /^char(acter)?\(/.test(column.type) ? text.trimEnd() : text;
}

export function keyIdIn(columns: TableColumn[], key: Key, dialect: Dialect): KeyId {
  if (columns.length === 1) return idIn(columns[0] as TableColumn, key[0], dialect);
  return JSON.stringify(columns.map((column, at) => idIn(column, key[at], dialect)));
}

/** Whether the server may take keys for equal that have different ids, as MySQL's usual collation does. */
export function mayBeCollated(columns: TableColumn[], { name }: Dialect): boolean {
  return columns.some(({ kind }) => kind === 'other' || (name !== 'postgres' && (kind === 'text' || kind === 'any')));
}

/** Equal for ids that differ only in letter case, accents or spaces. */
export function looseId(id: KeyId): string {
  return `${id}`
    .normalize('NFKD')
    .replace(/[\p{M} ]/gu, '')
    .toUpperCase();
}

/** For `catch`: a row that the server refuses is the record's error, and not the processor's. */
export function blameRecord(error: unknown): never {
  if (!isRefusal(error)) throw error;
  const isDuplicate = /duplicate (key|entry)|UNIQUE constraint/i.test(error.message);
  throw new RecordError(isDuplicate ? 'duplicate_key' : 'write_refused', error.message);
}
