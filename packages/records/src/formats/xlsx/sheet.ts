import { RecordError } from '../../record-error.ts';
import { MAX_COLUMNS, SAMPLE_ROWS } from '../header.ts';
import { MAX_RECORD_BYTES } from '../oversize.ts';
import type { Characters } from '../xml/characters.ts';
import { type Attributes, localName, parseXml, type XmlHandler } from '../xml/parse.ts';
import { type Calendar, type Cell, columnIndex, columnName, dateCell, numberCell, textCell } from './cells.ts';
import { invalidWorkbook, RichText, type Sheet, tooLarge, type Workbook } from './workbook.ts';

export interface SheetRow {
  line: number;
  /** Empty cells are holes. */
  cells: (Cell | undefined)[];
  /** The place of a formula that has never been calculated. */
  uncalculated?: string;
}

/** By first row: the column and the last row of each merged range that spans rows. */
type Merges = Map<number, [column: number, lastRow: number][]>;

const LONG_TEXT = 1000;
const RANGE_END = /:([A-Z]+)(\d+)$/;
const MERGE = /<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+)(\d+):[A-Z]+(\d+)["']/g;

/** They come after the rows that they concern, so a quick pass fetches them first. */
async function mergesOf(book: Workbook, sheet: Sheet): Promise<Merges> {
  const merges: Merges = new Map();
  let rest = '';
  for await (const chunk of book.bytesOf(sheet.part)) {
    const text = rest + chunk.toString('latin1');
    const end = text.lastIndexOf('>') + 1;
    rest = text.slice(Math.max(end, text.length - 200));
    if (!text.includes('mergeCell')) continue;
    for (const [, column = '', first, last] of text.slice(0, end).matchAll(MERGE)) {
      if (first !== last)
        merges.set(Number(first), [...(merges.get(Number(first)) ?? []), [columnIndex(column), Number(last)]]);
    }
  }
  return merges;
}

class RowMaker implements XmlHandler {
  readonly rows: SheetRow[] = [];
  private row: SheetRow = { line: 0, cells: [] };
  private column = -1;
  private cell: Attributes = {};
  private hasFormula = false;
  /** The array formulas that reach this row. Only the first cell of each has the formula. */
  private arrays: { first: number; last: number; lastRow: number }[] = [];
  private readonly content = new RichText();
  /** A few bytes refer to a shared text, so a long one is not copied for each. */
  private readonly longCells = new Map<number, Cell>();
  private merged: { column: number; lastRow: number; cell: Cell | undefined }[] = [];

  constructor(
    private readonly book: Workbook,
    private readonly merges: Merges,
    private readonly calendar: Calendar,
  ) {}

  open(tag: string, attributes: Attributes): void {
    const name = localName(tag);
    if (name === 'c') {
      this.cell = attributes;
      this.column = attributes.r ? columnIndex(attributes.r) : this.column + 1;
      this.hasFormula = false;
      if (!(this.column >= 0 && this.column < MAX_COLUMNS))
        throw invalidWorkbook(`Row ${this.row.line} has a cell outside the sheet.`);
    } else if (name === 'row') {
      this.row = { line: Number(attributes.r ?? this.row.line + 1), cells: [] };
      this.column = -1;
    } else if (name === 'f') {
      this.hasFormula = true;
      const [, lastColumn, lastRow] = (attributes.t === 'array' && RANGE_END.exec(attributes.ref ?? '')) || [];
      if (lastColumn) this.arrays.push({ first: this.column, last: columnIndex(lastColumn), lastRow: Number(lastRow) });
    } else this.content.mark(name, true);
  }

  text(text: Characters): void {
    this.content.add(text.toString());
  }

  close(tag: string): void {
    const name = localName(tag);
    if (name === 'c') {
      const stored = this.content.take();
      const isUncalculated = this.isUncalculated(stored);
      const cell = stored === '' || isUncalculated ? undefined : this.cellOf(stored);
      if (cell && cell.text !== '') this.row.cells[this.column] = cell;
      if (isUncalculated) this.row.uncalculated ??= columnName(this.column) + this.row.line;
    } else if (name === 'row') this.endRow();
    else this.content.mark(name, false);
  }

  private isUncalculated(stored: string): boolean {
    const { column, book } = this;
    if (stored !== '' && !(stored === '0' && book.needsCalculation)) return false;
    if (!this.hasFormula && !this.arrays.some(({ first, last }) => first <= column && column <= last)) return false;
    return book.needsCalculation || this.cell.t !== 'str';
  }

  private cellOf(stored: string): Cell {
    const { t: type = 'n', s: style = 0 } = this.cell;
    if (type === 'n') return numberCell(stored, this.book.looks[Number(style)] ?? 'number', this.calendar);
    if (type === 'b')
      return /^(1|true)$/.test(stored) ? { json: 'true', text: 'TRUE' } : { json: 'false', text: 'FALSE' };
    if (type === 's') {
      const text = this.book.strings[Number(stored)];
      if (text === undefined)
        throw invalidWorkbook(`Row ${this.row.line} refers to a text that it lacks. Save it again.`);
      if (text.length < LONG_TEXT) return textCell(text);
      const cell = this.longCells.get(Number(stored)) ?? textCell(text);
      this.longCells.set(Number(stored), cell);
      return cell;
    }
    try {
      return type === 'd' ? dateCell(stored, this.calendar) : textCell(stored);
    } catch (error) {
      // A time of day alone.
      if (error instanceof RecordError) return textCell(stored);
      throw error;
    }
  }

  private endRow(): void {
    const { row } = this;
    if (this.arrays.length > 0) this.arrays = this.arrays.filter(({ lastRow }) => lastRow > row.line);
    if (row.uncalculated || row.cells.some((cell) => cell?.text.trim())) {
      this.merged = this.merged.filter(({ lastRow }) => lastRow >= row.line);
      for (const { column, cell } of this.merged) if (cell) row.cells[column] = cell;
      // One shared text may stand in every cell.
      const length = row.cells.reduce((sum, cell) => sum + (cell?.text.length ?? 0), 0);
      if (length > MAX_RECORD_BYTES) throw tooLarge(`Row ${row.line}`);
      this.rows.push(row);
    }
    for (const [column, lastRow] of this.merges.get(row.line) ?? [])
      this.merged.push({ column, lastRow, cell: row.cells[column] });
  }
}

/** The rows that are not empty. A cell that is merged over several rows counts for each. */
export async function* rowsOf(book: Workbook, sheet: Sheet, timeZone: string | undefined): AsyncGenerator<SheetRow[]> {
  const maker = new RowMaker(book, await mergesOf(book, sheet), { is1904: book.is1904, timeZone });
  for await (const _ of parseXml(book.bytesOf(sheet.part), maker))
    if (maker.rows.length > 0) yield maker.rows.splice(0);
}

/** Enough rows to tell what is on a sheet. */
export async function firstRowsOf(book: Workbook, sheet: Sheet): Promise<SheetRow[]> {
  const maker = new RowMaker(book, new Map(), { is1904: book.is1904, timeZone: undefined });
  for await (const _ of parseXml(book.bytesOf(sheet.part), maker)) if (maker.rows.length >= SAMPLE_ROWS) break;
  return maker.rows;
}
