import mysql, { type FieldPacket } from 'mysql2';
import type { Cell, Column, Kind } from '../dialect.ts';

const { Types } = mysql;
const BINARY = 63;

const BY_KIND: [Kind, ...types: number[]][] = [
  // `tinyint(1)` too, which holds any number up to 127 however it is meant.
  ['integer', Types.TINY, Types.SHORT, Types.INT24, Types.LONG, Types.LONGLONG, Types.YEAR],
  ['float', Types.FLOAT, Types.DOUBLE],
  ['decimal', Types.DECIMAL, Types.NEWDECIMAL],
  ['instant', Types.TIMESTAMP],
  ['timestamp', Types.DATETIME],
  ['date', Types.DATE, Types.NEWDATE],
  ['time', Types.TIME],
  ['json', Types.JSON, Types.GEOMETRY, Types.VECTOR],
];
const KINDS = new Map(BY_KIND.flatMap(([kind, ...types]) => types.map((type) => [type, kind])));

export function columnOf(field: FieldPacket): Column {
  const { name, columnType = -1, characterSet, extendedFormat, extendedTypeName, decimals } = field;
  if (extendedFormat === 'json') return { name, kind: 'json' };
  if (extendedTypeName === 'uuid') return { name, kind: 'uuid' };
  if (columnType === Types.BIT) return { name, kind: 'integer', isBits: true };
  const kind = KINDS.get(columnType) ?? (characterSet === BINARY ? 'bytes' : 'text');
  if (kind === 'float') return { name, kind, precision: columnType === Types.FLOAT ? 24 : 53 };
  return { name, kind, ...(decimals <= 30 && /decimal|instant|time/.test(kind) && { scale: decimals }) };
}

/** The shortest number that stands for the same 32 bits. */
function shortFloat(value: number): number {
  for (let digits = 6; ; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return short;
  }
}

function converterOf({ kind, precision, isBits }: Column): ((value: unknown) => Cell) | undefined {
  if (precision === 24) return (value) => shortFloat(value as number);
  if (kind === 'json') return (value) => (typeof value === 'string' ? value : JSON.stringify(value));
  if (!isBits) return undefined;
  return (value) => (Buffer.isBuffer(value) ? String(BigInt(`0x0${value.toString('hex')}`)) : (value as Cell));
}

/** Changes in place the few values that the driver gives in a form of its own. */
export function toCells(rows: unknown[][], columns: Column[]): Cell[][] {
  for (const [at, convert] of columns.map(converterOf).entries()) {
    if (convert) for (const row of rows) if (row[at] !== null) row[at] = convert(row[at]);
  }
  return rows as Cell[][];
}
