/** JSON text, or REMOVED, or undefined where whatever lies beneath shows through. */
export type Cell = string | undefined;

/** Not JSON, so no value can be mistaken for it. */
export const REMOVED = '-';

/**
 * One field's or attribute's cells: a single cell shared by all rows, a cell per row, or a number that stands for
 * itself plus the row, as line numbers do.
 */
export type Column = string | number | Cell[];

export type Columns = ReadonlyMap<string, Column>;

export function cellAt(column: Column | undefined, row: number): Cell {
  if (typeof column === 'object') return column[row];
  return typeof column === 'number' ? `"${column + row}"` : column;
}

/** Columns in a form that survives JSON: per-row cells are joined by newlines, which JSON text never has. */
export type PackedColumns = [name: string, column: string | number | [cells: string]][];

export function packColumns(columns: Columns, rows: readonly number[]): PackedColumns {
  return Array.from(columns, ([name, column]) => [
    name,
    typeof column === 'object' ? [rows.map((row) => column[row]).join('\n')] : column,
  ]);
}

export function unpackColumns(packed: PackedColumns, rows: readonly number[]): Map<string, Column> {
  const unpack = (text: string): Cell[] => {
    const cells: Cell[] = new Array((rows.at(-1) ?? -1) + 1);
    text.split('\n').forEach((cell, at) => {
      if (cell) cells[rows[at]!] = cell;
    });
    return cells;
  };
  return new Map(packed.map(([name, column]) => [name, typeof column === 'object' ? unpack(column[0]) : column]));
}

/** Ascending rows as pairs of a first row and a count. */
export type PackedRows = number[];

export function packRows(rows: readonly number[]): PackedRows {
  const runs: PackedRows = [];
  for (let start = 0, at = 1; start < rows.length; at++) {
    if (at < rows.length && rows[at] === rows[at - 1]! + 1) continue;
    runs.push(rows[start]!, at - start);
    start = at;
  }
  return runs;
}

export function unpackRows(runs: PackedRows): number[] {
  const rows: number[] = [];
  for (let at = 0; at < runs.length; at += 2) {
    for (let row = runs[at]!, end = row + runs[at + 1]!; row < end; row++) rows.push(row);
  }
  return rows;
}
