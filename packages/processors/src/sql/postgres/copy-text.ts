// The text format of COPY: a line for each row, tabs between cells, and backslash escapes.

import { type CellForm, tabbedToJsonLines } from '@millrace/records/batch';
import type { Cell, Column } from '../dialect.ts';
import { cellJson } from '../values/from-cell.ts';

const NEWLINE = 10;
const ESCAPES: Record<string, string> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };
const POSTGRES = { name: 'postgres' };

const cellOf = (text: string): Cell =>
  text === '\\N' ? null : text.replace(/\\(.)/g, (_, letter) => ESCAPES[letter] ?? letter);

const ESCAPED: Record<string, string> = { '\\': '\\\\', '\t': '\\t', '\n': '\\n', '\r': '\\r' };

export const copyCell = (cell: Cell): string =>
  typeof cell === 'string' ? cell.replace(/[\\\t\n\r]/g, (it) => ESCAPED[it] as string) : '\\N';

export function countRows(lines: Buffer): number {
  let count = 0;
  for (let at = lines.indexOf(NEWLINE); at >= 0; at = lines.indexOf(NEWLINE, at + 1)) count++;
  return count;
}

export function lastRow(lines: Buffer): Cell[] {
  const start = lines.subarray(0, -1).lastIndexOf(NEWLINE) + 1;
  return lines
    .toString('utf8', start, lines.length - 1)
    .split('\t')
    .map(cellOf);
}

const MOMENT = String.raw`[1-9]\d{3}-\d\d-\d\d \d\d:\d\d:\d\d`;
const IN_QUOTES = { before: '"', after: '"' };
const TEXT: CellForm[] = [{ copied: String.raw`[^\0-\x1f"\\]*`, ...IN_QUOTES }];
const typed = (name: string): Partial<CellForm> => ({ before: `{"$${name}":"`, after: '"}' });

/** The server leaves out the zeros at the end of a second's fraction. */
function instantWith(digits: number): CellForm {
  const [copied, dropped] = [MOMENT + (digits > 0 ? String.raw`\.\d{${digits}}` : ''), String.raw`\+00`];
  const { before, after } = digits > 3 ? IN_QUOTES : typed('date');
  const padding = (digits > 0 ? '' : '.') + '0'.repeat((digits > 3 ? 6 : 3) - digits);
  return { copied, dropped, before: before as string, after: `${padding}Z${after}`, isMoment: true };
}

/** The usual spellings, which `cellJson` would only wrap. */
const FORMS: Partial<Record<Column['kind'], CellForm[]>> = {
  integer: [{ copied: String.raw`-?\d+` }],
  float: [{ copied: String.raw`-?\d+(?:\.\d+)?` }],
  decimal: [{ copied: String.raw`-?\d[\d.]{0,32}`, ...typed('numberDecimal') }],
  boolean: [
    { copied: 't', after: 'rue' },
    { copied: 'f', after: 'alse' },
  ],
  text: TEXT,
  other: TEXT,
  date: TEXT,
  uuid: [{ copied: String.raw`[\da-f-]+`, ...typed('uuid') }],
  timestamp: [{ copied: String.raw`${MOMENT}(?:\.\d+)?`, ...IN_QUOTES, isMoment: true }],
  instant: [0, 6, 3, 5, 2, 4, 1].map(instantWith),
};
const NULL: CellForm = { copied: '', dropped: String.raw`\\N`, before: 'null' };

export function toJsonLines(bytes: Buffer, columns: Column[]): Buffer {
  const withForms = columns.map(({ name, kind }) => ({ name, forms: [...(FORMS[kind] ?? []), NULL] }));
  return tabbedToJsonLines(bytes, withForms, (text, at) => cellJson(cellOf(text), columns[at] as Column, POSTGRES));
}
