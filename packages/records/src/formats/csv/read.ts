import { isUtf8 } from 'node:buffer';
import { Batch, type Column } from '../../batch/index.ts';
import { type Cut, PIECE_BYTES, PIECE_RECORDS, type Window } from '../cut.ts';
import type { DecodedPiece, Piece, ReadOptions, Unreadable } from '../format.ts';
import { NOT_UTF8, unreadable } from '../unreadable.ts';
import { RecordBuilder } from './record-builder.ts';
import { byteTextOf, type Dialect, fromByteText, RowFinder } from './rows.ts';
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
  'a quoted cell is not closed, or text follows its closing quote. Double any quote inside it, set escape if a backslash marks it, or turn off quotes';

function wrongWidth(count: number, { width, delimiter }: Table): string {
  const fix = count > width ? `Quote cells that contain ${JSON.stringify(fromByteText(delimiter))}` : 'Fix the row';
  return `it has ${count} ${count === 1 ? 'cell' : 'cells'} where the table has ${width}. ${fix}, or check delimiter and headerLine`;
}

/** A record's row in the base is its line in the piece, so other lines are left blank there. */
export function decodeRows({ bytes, line, detail: table }: Piece<Table>, { trim = false }: ReadOptions): DecodedPiece {
  const finder = new RowFinder(byteTextOf(bytes.subarray(0, table.end)), table, true);
  const records = new RecordBuilder(bytes, table, trim);
  const isText = isUtf8(bytes);
  const problems: Unreadable[] = [];
  const add = (): string | undefined => {
    if (finder.isBroken) return BROKEN_QUOTES;
    if (finder.isBlank) return undefined;
    if (!isText && !isUtf8(bytes.subarray(finder.start, finder.end))) return NOT_UTF8;
    const count = finder.findCells();
    return records.add(finder.cellSpans, count) ? undefined : wrongWidth(count, table);
  };
  for (let at = line; finder.advance(); at += finder.lines) {
    const reason = add();
    if (reason) problems.push(unreadable(at, Buffer.from(finder.raw, 'latin1'), 'invalid_csv', reason));
    records.endLines(finder.lines);
  }

  const base = records.toBase();
  const attributes = new Map<string, Column>([
    ['file.line', line],
    ['csv.delimiter', JSON.stringify(fromByteText(table.delimiter))],
  ]);
  return { records: new Batch(base, base.records, undefined, attributes), unreadable: problems };
}
