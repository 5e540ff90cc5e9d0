import type { Cut, Window } from '../cut.ts';
import { isTotalsRow, looksLikeTotals, TOTAL_WORDS, totalsSkipped } from '../totals.ts';
import { byteTextOf, fromByteText, RowFinder, trimCell } from './rows.ts';
import type { Table } from './table.ts';

/** A row of totals, and the empty rows after it, are shorter than this. */
const END_BYTES = 2048;

/** Leaves a row of totals out of a cut that ends the file. It asks for more bytes while that is not known. */
export function withoutTotals(cut: Cut<Table> | undefined, window: Window<Table>): Cut<Table> | undefined {
  const { bytes, isLast, isPaused, isFull, line } = window;
  if (!cut || isFull || cut.length < bytes.length - END_BYTES) return cut;
  if (!TOTAL_WORDS.test(bytes.toString('latin1', Math.max(0, bytes.length - END_BYTES)))) return cut;
  const table = cut.state;
  const rows: string[][] = [];
  let last = { start: 0, line };
  const finder = new RowFinder(byteTextOf(bytes), table, !isPaused);
  for (let at = line; finder.advance(); at += finder.lines) {
    if (finder.isBlank) continue;
    rows.push(finder.isBroken ? [] : finder.cells().map((cell) => fromByteText(trimCell(cell))));
    last = { start: finder.start, line: at };
  }
  const cells = rows.pop() ?? [];
  if (!looksLikeTotals(cells)) return cut;
  if (!isLast && !isPaused) return undefined;
  const isAll = line === table.firstLine;
  if (last.start >= cut.length || (isPaused && rows.length === 0) || !isTotalsRow(cells, rows, isAll)) return cut;
  return { ...cut, detail: { ...table, end: last.start }, warning: totalsSkipped(last.line, cells) };
}
