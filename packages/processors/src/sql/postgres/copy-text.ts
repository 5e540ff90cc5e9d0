// The text format of COPY: a line for each row, tabs between cells, and backslash escapes.

import { quoted } from '@millrace/records';
import { ByteWriter, wordsOf, wordsOfText } from '@millrace/records/batch';
import type { Cell, Column } from '../dialect.ts';
import { cellJson } from '../values/from-cell.ts';

const [TAB, NEWLINE, QUOTE, BACKSLASH] = [9, 10, 34, 92];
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
  const [source, writer] = [wordsOf(bytes), new ByteWriter(2 * bytes.length + 64)];
  const labels = columns.map(({ name }, at) => wordsOfText(`${at === 0 ? '{' : ','}${quoted(name)}:`));
  // Slicing this is far cheaper than decoding each cell.
  const ascii = bytes.toString('latin1');
  for (let start = 0, at = 0; start < bytes.length; ) {
    let [end, bits, isPlain] = [start, 0, true];
    for (; ; end++) {
      const byte = bytes[end] as number;
      bits |= byte;
      if (byte > QUOTE && byte !== BACKSLASH) continue;
      if (byte === TAB || byte === NEWLINE) break;
      if (byte < 32 || byte >= QUOTE) isPlain = false;
    }
    const column = columns[at] as Column;
    writer.label(labels[at] as (typeof labels)[number]);
    if (isPlain && column.kind === 'integer') writer.copy(source, start, end);
    else if (isPlain && column.kind === 'text') {
      writer.byte(QUOTE);
      writer.copy(source, start, end);
      writer.byte(QUOTE);
    } else {
      const text = bits < 0x80 ? ascii.slice(start, end) : bytes.toString('utf8', start, end);
      writer.text(cellJson(isPlain ? text : cellOf(text), column, POSTGRES));
    }
    start = end + 1;
    if (++at < columns.length) continue;
    at = 0;
    writer.text('}\n');
  }
  return writer.written;
}
