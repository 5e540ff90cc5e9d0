import type { Warning } from './format.ts';

// Tells a table's last row from a record when it only adds up the rows above it, be it in CSV or a sheet.

export const TOTAL_WORDS = /totals?|totaal|totale|sum|summe|gesamt(summe)?|insgesamt/i;
const LABEL = new RegExp(`^(grand )?(${TOTAL_WORDS.source})( ?:)?$`, 'i');
const FIGURE = /^\p{Sc}? ?[-+]?\d[\d.,' ]*(\p{Sc}|%)?$/u;

/** Whether the row has a word for a total, and besides that only figures. */
export function looksLikeTotals(cells: string[]): boolean {
  const [label = '', ...figures] = cells.filter(Boolean);
  return LABEL.test(label) && figures.length > 0 && figures.every((cell) => FIGURE.test(cell));
}

/** `above` has all rows of the table if `isAll`, and else its last ones. A word alone could be a name. */
export function isTotalsRow(cells: string[], above: string[][], isAll: boolean): boolean {
  if (!looksLikeTotals(cells) || (isAll && above.length === 0)) return false;
  const addsUp = (column: number, mark: string): boolean => {
    const numberOf = (row: string[]): number =>
      Number((row[column] ?? '').replace(mark === '.' ? /[^\d.-]/g : /[^\d,-]/g, '').replace(',', '.'));
    const [sum, total] = [above.reduce((soFar, row) => soFar + numberOf(row), 0), numberOf(cells)];
    // Each figure may be rounded for display.
    return total !== 0 && (isAll ? Math.abs(total - sum) < 0.015 : Math.abs(total) > Math.abs(sum));
  };
  return cells.some((cell, column) =>
    cell === ''
      ? above.length > 1 && above.every((row) => row[column])
      : FIGURE.test(cell) && (addsUp(column, '.') || addsUp(column, ',')),
  );
}

export function totalsSkipped(line: number, cells: string[]): Warning {
  const text = JSON.stringify(cells.filter(Boolean).join(' ').slice(0, 60));
  return {
    code: 'totals_skipped',
    message: `Line ${line} (${text}) was skipped as a row of totals. Set keepTotals to read it.`,
  };
}
