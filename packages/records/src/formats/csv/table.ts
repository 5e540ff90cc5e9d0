import { isUtf8 } from 'node:buffer';
import type { Cut, Window } from '../cut.ts';
import { FormatError, type ReadOptions } from '../format.ts';
import {
  type Row as HeaderRow,
  headerIndex,
  MAX_COLUMNS,
  reach,
  refuseAmbiguousHeader,
  SAMPLE_ROWS,
  titleSkipped,
  uniqueNames,
  unreadableHeader,
} from '../header.ts';
import { NOT_UTF8 } from '../unreadable.ts';
import { byteTextOf, type Dialect, fromByteText, RowFinder, toByteText, trimCell } from './rows.ts';

/** What the top of a file says about the rest. */
export type Table = Dialect & {
  names: string[];
  /** The columns that every row has. Any others are unnamed ones at the end, which count only where they are filled. */
  width: number;
  /** A space follows each delimiter, and is no part of the cell. */
  isSpaced: boolean;
};

const DELIMITERS = ['\t', ';', ',', '|'];
const EXCEL_HINT = /^"?sep=([^"\r\n])"?(\r\n|\n|\r(?=[^\n]))/i;

interface Row extends HeaderRow {
  start: number;
  next: number;
  lines: number;
}

/** The first rows that are not blank, from a line on. */
function sample(text: string, dialect: Dialect, window: Window<Table>, firstLine: number): Row[] {
  const finder = new RowFinder(text, dialect, window.isLast);
  const rows: Row[] = [];
  for (let line = 1, followsBlank = false; rows.length < SAMPLE_ROWS && finder.advance(); line += finder.lines) {
    const { start, next, lines, raw, isBlank } = finder;
    if (line >= firstLine && !isBlank) {
      const cells = finder.isBroken ? [] : finder.cells().map(trimCell);
      rows.push({ line, start, next, lines, raw, cells, followsBlank });
    }
    followsBlank = isBlank;
  }
  return rows;
}

interface Reading {
  dialect: Dialect;
  rows: Row[];
  /** The index in `rows` of the table's first row. */
  top: number;
  width: number;
  /** The rows that are as wide as the first. */
  agreeing: number;
}

function bestReading(
  text: string,
  delimiters: string[],
  window: Window<Table>,
  from: number,
  options: ReadOptions,
): Reading {
  const { header = true, headerLine, quotes = true } = options;
  const readings = delimiters.map((delimiter): Reading => {
    const dialect = { delimiter, quotes };
    const rows = sample(text, dialect, window, headerLine ?? from);
    const top = header && headerLine === undefined ? headerIndex(rows) : 0;
    const width = rows[top]?.cells.length ?? 0;
    return { dialect, rows, top, width, agreeing: rows.filter(({ cells }) => cells.length === width).length };
  });
  // Without a header, the commas in 1,5;2,5 are no reason to prefer the wider reading.
  const ranked = readings
    .filter(({ width }) => width > 1)
    .sort((a, b) => b.agreeing - a.agreeing || (header ? b.width - a.width : 0));
  return ranked[0] ?? (readings.at(-1) as Reading);
}

function checkHeader(header: Row, below: Row[], { headerLine }: ReadOptions): void {
  if (!isUtf8(Buffer.from(header.raw, 'latin1')) || header.raw.includes('\0')) {
    throw unreadableHeader(header, 'invalid_encoding', NOT_UTF8);
  }
  if (header.cells.length === 0) {
    throw unreadableHeader(header, 'invalid_csv', 'a quote is not closed. Mend it, or turn off quotes');
  }
  if (!headerLine) refuseAmbiguousHeader(header, below);
}

/** Works out the delimiter and the header, and cuts off all that comes before the first record. */
export function cutTop(window: Window<Table>, options: ReadOptions, usual: string): Cut<Table> | undefined {
  const text = byteTextOf(window.bytes);
  const hinted = EXCEL_HINT.exec(text)?.[1];
  const given = options.delimiter ? toByteText(options.delimiter) : hinted;
  // The last is also the one for a file with a single column.
  const delimiters = given ? [given] : [...DELIMITERS, usual];
  const { dialect, rows, top, width, agreeing } = bestReading(text, delimiters, window, hinted ? 2 : 1, options);
  const first = rows[top];
  const isClear = window.isIdle && top === 0 && agreeing === rows.length && rows.length > (width > 1 ? 1 : 3);
  if (!first || !(window.isLast || window.isFull || rows.length === SAMPLE_ROWS || isClear)) {
    if (!window.isLast || !options.headerLine || text === '') return undefined;
    throw new FormatError('no_header', `There is nothing from line ${options.headerLine} on. Check headerLine.`);
  }
  if (width > MAX_COLUMNS) {
    throw new FormatError('too_many_columns', `Line ${first.line} has more than the limit of ${MAX_COLUMNS} columns.`);
  }

  const [, ...afterDelimiters] = first.raw.split(dialect.delimiter);
  const isSpaced = afterDelimiters.length > 0 && afterDelimiters.every((cell) => cell.startsWith(' '));
  if (options.header === false) {
    const names = uniqueNames((rows.find(({ cells }) => cells.length > 0)?.cells ?? ['']).map(() => ''));
    return { length: first.start, lines: first.line - 1, state: { ...dialect, names, width: names.length, isSpaced } };
  }
  checkHeader(first, rows.slice(top + 1), options);
  return {
    length: first.next,
    lines: first.line - 1 + first.lines,
    state: { ...dialect, names: uniqueNames(first.cells.map(fromByteText)), width: reach(first), isSpaced },
    warning: top > 0 ? titleSkipped(first, fromByteText(rows[0]?.raw.slice(0, 60) ?? '')) : undefined,
  };
}
