import { decodeValue, getIn, parsePath } from '@millrace/records';
import { type Cell, type Mark, markedCells } from './fields.ts';
import { LETTER_WIDTH, spell, typeTag } from './value-text.tsx';
import type { ViewedRecord } from './viewed-record.ts';

const MOST_COLUMNS = 80;
const PADDING = 22;
const WIDEST = 320;

export interface FieldColumn {
  path: string;
  width: number;
  /** Set if any of its cells differs. */
  mark: Mark | undefined;
}

function letters({ value, before, mark }: Cell): number {
  const length = (shown: Cell['value']): number => {
    const tag = typeTag(shown);
    return shown === undefined ? 0 : spell(shown, { bare: true }).length + (tag ? tag.length + 2 : 0);
  };
  return length(value) + length(before) + (mark ? 2 : 0) + (mark === 'changed' ? 3 : 0);
}

type Cells = Map<string, Cell>;

export interface TableRow {
  cells: Cells;
  /** It has little in common with the other rows, so it is written out across the columns. */
  isOdd: boolean;
}

export interface Table {
  rows: TableRow[];
  columns: FieldColumn[];
  /** The columns that there was no room for. */
  left: number;
}

function commonestShape(rows: Cells[]): Cells {
  const counts = new Map<string, number>();
  let best = { count: 0, cells: new Map<string, Cell>() };
  for (const cells of rows) {
    const shape = [...cells.keys()].join();
    const count = (counts.get(shape) ?? 0) + 1;
    counts.set(shape, count);
    if (count > best.count) best = { count, cells };
  }
  return best.cells;
}

function columnsOf(rows: Cells[]): FieldColumn[] {
  const found = new Map<string, FieldColumn>();
  for (const cells of rows) {
    for (const [path, cell] of cells) {
      const column = found.get(path) ?? { path, width: 0, mark: undefined };
      const needed = Math.max('absent'.length, path.length + (cell.mark ? 2 : 0), letters(cell));
      column.width = Math.min(WIDEST, Math.max(column.width, Math.ceil(needed * LETTER_WIDTH) + PADDING));
      if (cell.mark) column.mark = column.mark && column.mark !== cell.mark ? 'changed' : cell.mark;
      found.set(path, column);
    }
  }
  return [...found.values()].sort((a, b) => Number(!a.mark) - Number(!b.mark));
}

/** Columns with changes come first, so that they need no scrolling; then those that most records have. */
export function tableOf(records: ViewedRecord[]): Table {
  const marked = records.map(({ record, before }) => {
    const value = decodeValue(record);
    return { value, cells: markedCells(value, before === undefined ? undefined : decodeValue(before)) };
  });
  const usual = commonestShape(marked.map(({ cells }) => cells));
  const rows = marked.map(({ cells }) => {
    const shared = [...cells.keys()].filter((path) => usual.has(path)).length;
    const isMarked = [...cells.values()].some(({ mark }) => mark);
    return { cells, isOdd: !isMarked && usual.size > 0 && 2 * shared < Math.min(cells.size, usual.size) };
  });
  const all = columnsOf([usual, ...rows.filter(({ isOdd }) => !isOdd).map(({ cells }) => cells)]);
  const columns = all.slice(0, MOST_COLUMNS);
  for (const { path } of columns) {
    const steps = parsePath(path);
    for (const { value, cells } of marked) {
      // An object that is spread over other columns is not absent from this one.
      const whole = cells.has(path) ? undefined : getIn(value, steps);
      if (whole !== undefined) cells.set(path, { value: whole });
    }
  }
  return { rows, columns, left: all.length - columns.length };
}
