import { decodeValue } from '@millrace/records';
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

/** Rows of cells, and a column per field. Columns with changes come first, so that they need no scrolling. */
export function tableOf(records: ViewedRecord[]): { rows: Map<string, Cell>[]; columns: FieldColumn[]; left: number } {
  const rows = records.map(({ record, before }) =>
    markedCells(decodeValue(record), before === undefined ? undefined : decodeValue(before)),
  );
  const found = new Map<string, FieldColumn>();
  for (const row of rows) {
    for (const [path, cell] of row) {
      const column = found.get(path) ?? { path, width: 0, mark: undefined };
      const needed = Math.max('absent'.length, path.length + (cell.mark ? 2 : 0), letters(cell));
      column.width = Math.min(WIDEST, Math.max(column.width, Math.ceil(needed * LETTER_WIDTH) + PADDING));
      if (cell.mark) column.mark = column.mark && column.mark !== cell.mark ? 'changed' : cell.mark;
      found.set(path, column);
    }
  }
  const all = [...found.values()].sort((a, b) => Number(!a.mark) - Number(!b.mark));
  return { rows, columns: all.slice(0, MOST_COLUMNS), left: Math.max(0, all.length - MOST_COLUMNS) };
}
