// The text format of COPY: a line for each row, tabs between cells, and backslash escapes.

import { tabbedToJsonLines } from '@millrace/records/batch';
import type { Cell, Column } from '../dialect.ts';
import { cellJson } from '../values/from-cell.ts';

const NEWLINE = 10;
const COPIED: Partial<Record<Column['kind'], 'number' | 'text'>> = { integer: 'number', text: 'text' };
const ESCAPES: Record<string, string> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };
const POSTGRES = { name: 'postgres' };

const cellOf = (text: string): Cell =>
  text === '\\N' ? null : text.replace(/\\(.)/g, (_, letter) => ESCAPES[letter] ?? letter);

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

/** Integers, and texts that need no escape, are copied as bytes. All else is spelled as from a query. */
export function toJsonLines(bytes: Buffer, columns: Column[]): Buffer {
  const copied = columns.map(({ name, kind }) => ({ name, copyAs: COPIED[kind] }));
  return tabbedToJsonLines(bytes, copied, (text, at, isPlain) =>
    cellJson(isPlain ? text : cellOf(text), columns[at] as Column, POSTGRES),
  );
}
