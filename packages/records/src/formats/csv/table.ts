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
  unitsSkipped,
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
  /** The line after the header. */
  firstLine?: number;
  /** In a piece that ends with a row of totals, where that starts. */
  end?: number;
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
  // A doubled quote is understood in any case.
  const mark = options.escape !== '"' && options.escape;
  const readings = delimiters.map((delimiter): Reading => {
    const dialect = { delimiter, quotes, ...(mark && { escape: mark }) };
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
    throw unreadableHeader(header, 'invalid_csv', 'a quote is not closed. Fix it, or turn off quotes');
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
  const isAllSoFar = window.isPaused && rows.length > top + (options.header === false ? 0 : 1);
  if (!first || !(window.isLast || window.isFull || rows.length === SAMPLE_ROWS || isClear || isAllSoFar)) {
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
    return {
      length: first.start,
      lines: first.line - 1,
      state: { ...dialect, names, width: names.length, isSpaced, firstLine: first.line },
    };
  }
  checkHeader(first, rows.slice(top + 1), options);
  const units = options.headerLine ? undefined : unitsSkipped(rows.slice(top + 1));
  const last = (units && rows[top + 1]) || first;
  const title = top > 0 ? titleSkipped(first, fromByteText(rows[0]?.raw.slice(0, 60) ?? '')) : undefined;
  const names = uniqueNames(first.cells.map(fromByteText));
  return {
    length: last.next,
    lines: last.line - 1 + last.lines,
    state: { ...dialect, names, width: reach(first), isSpaced, firstLine: last.line + last.lines },
    warning: [title ?? [], units ?? []].flat(),
  };
}
