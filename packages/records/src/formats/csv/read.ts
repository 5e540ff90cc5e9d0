import { Base, Batch, type Column } from '../../batch/index.ts';
import { type Cut, PIECE_BYTES, PIECE_RECORDS, type Window } from '../cut.ts';
import type { DecodedPiece, Piece, ReadOptions, Unreadable } from '../format.ts';
import { unreadable } from '../unreadable.ts';
import { byteTextOf, type Dialect, fromByteText, RowFinder, splitCells, toByteText, trimCell } from './rows.ts';
import type { Table } from './table.ts';

export function cutRows<State extends Dialect>(
  window: Window<unknown>,
  state: State,
  most: number,
): Cut<State> | undefined {
  const { bytes, isLast, isFull } = window;
  // Short rows fill a piece long before the window ends, so only as much is turned into text as is likely to be cut.
  for (let reach = PIECE_BYTES / 4; ; reach *= 4) {
    const isWhole = reach >= bytes.length;
    const text = byteTextOf(bytes.subarray(0, reach));
    const finder = new RowFinder(text, state, isWhole && isLast, isWhole && (isLast || isFull));
    let lines = 0;
    for (let rows = 0; rows < most && finder.advance(); rows++) lines += finder.lines;
    if (lines > 0) return { length: finder.next, lines, state, detail: state };
    if (isWhole) return undefined;
  }
}

/** Every record repeats the names, so a wide table gets fewer rows in a piece. */
export function rowsPerPiece({ names }: Table): number {
  return Math.min(PIECE_RECORDS, Math.ceil(PIECE_BYTES / (names.join('').length + 6 * names.length)));
}

const BROKEN_QUOTES =
  'a quoted cell is not closed, or text follows its closing quote. Double any quote inside it, or turn off quotes';

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what JSON escapes
const NEEDS_ESCAPE = /["\\\x00-\x1f]/;

function wrongWidth(count: number, { width, delimiter }: Table): string {
  const fix = count > width ? `Quote cells that contain ${JSON.stringify(fromByteText(delimiter))}` : 'Mend the row';
  return `it has ${count} ${count === 1 ? 'cell' : 'cells'} where the table has ${width}. ${fix}, or check delimiter and headerLine`;
}

/** Gives a function that makes JSON of a row's cells, or undefined if they do not fit the table. */
function recordMaker(
  { names, width, isSpaced }: Table,
  trim = false,
): (cells: string[], row: string) => string | undefined {
  const labels = names.map((name) => `${toByteText(JSON.stringify(name))}:"`);
  const leads = labels.map((label, at) => (at === 0 ? `{${label}` : `",${label}`));
  return (cells, row) => {
    if (cells.length < width) return undefined;
    const mayNeedEscape = NEEDS_ESCAPE.test(row);
    let json = '';
    for (let at = 0; at < cells.length; at++) {
      let cell = cells[at] as string;
      if (trim) cell = trimCell(cell);
      else if (isSpaced && at > 0 && cell[0] === ' ') cell = cell.slice(1);
      if (at >= width && trimCell(cell) === '') continue;
      if (at >= names.length) return undefined;
      if (mayNeedEscape && NEEDS_ESCAPE.test(cell)) cell = JSON.stringify(cell).slice(1, -1);
      json += (json === '' && at > 0 ? `{${labels[at]}` : leads[at]) + cell;
    }
    return json === '' ? '{}' : `${json}"}`;
  };
}

/** A record's row in the base is its line in the piece, so other lines are left blank there. */
export function decodeRows({ bytes, line, detail: table }: Piece<Table>, { trim }: ReadOptions): DecodedPiece {
  const text = byteTextOf(bytes);
  const problems: Unreadable[] = [];
  const refuse = (at: number, row: string, reason: string): void => {
    problems.push(unreadable(line + at, Buffer.from(row, 'latin1'), 'invalid_csv', reason));
  };

  const rows: string[] = [];
  const raws: string[] = [];
  const places: number[] = [];
  const finder = new RowFinder(text, table, true);
  for (let at = 0; finder.advance(); at += finder.lines) {
    if (finder.isBroken) refuse(at, finder.raw, BROKEN_QUOTES);
    else if (!finder.isBlank) {
      rows.push(finder.row);
      raws.push(finder.raw);
      places.push(at);
    }
  }

  const toRecord = recordMaker(table, trim);
  let json = '';
  let written = 0;
  for (const [index, cells] of splitCells(rows, table).entries()) {
    const at = places[index] as number;
    const record = toRecord(cells, rows[index] as string);
    if (record === undefined) {
      refuse(at, raws[index] as string, wrongWidth(cells.length, table));
      continue;
    }
    json += at === written ? `${record}\n` : `${'\n'.repeat(at - written)}${record}\n`;
    written = at + 1;
  }

  const base = new Base(Buffer.from(json, 'latin1'));
  for (const { row, reason } of base.index.problems) refuse(row, raws[places.indexOf(row)] as string, reason);
  const attributes = new Map<string, Column>([
    ['file.line', line],
    ['csv.delimiter', JSON.stringify(fromByteText(table.delimiter))],
  ]);
  const records = new Batch(base, base.index.records, undefined, attributes);
  return { records, unreadable: problems.sort((a, b) => a.line - b.line) };
}
