import { Base, type Batch, MEMBER } from '../../batch/index.ts';
import { decodeValue } from '../../json-text.ts';
import { plainText, typeOf } from '../../typed.ts';
import { BOM, cutPieces, PIECE_RECORDS } from '../cut.ts';
import { type ByteSource, type Encoded, FormatError, START, type WriteOptions } from '../format.ts';
import { checkWidth } from '../header.ts';
import { cutRows } from './read.ts';
import { byteTextOf, type Dialect, fromByteText, RowFinder, toByteText, trimCell } from './rows.ts';

/** A file's columns as their header cells, and how many of them its header has so far. */
export type CsvLayout = { columns: string[]; inHeader: number };

const FORMULA = /^[ ]*[=+@-]|^[\t\r]/;
/** A spreadsheet takes these for a number or for a dash, which is what they are. */
const HARMLESS = /^ *([+-][\d.,]*|[+-][\d.,]+e[+-]?\d+) *$/i;
const NUMERIC = new Set(['int32', 'int64', 'double', 'decimal']);

/** Makes cells and rows, as byte text. */
export class CsvWriter {
  private readonly dialect: Dialect;
  private readonly needsQuotes: RegExp;

  constructor(
    private readonly options: WriteOptions,
    usualDelimiter: string,
  ) {
    const delimiter = toByteText(options.delimiter ?? usualDelimiter);
    this.dialect = { delimiter, quotes: true };
    this.needsQuotes = new RegExp(`["\\r\\n${delimiter.replace(/[\\\]^-]/g, '\\$&')}]`);
  }

  /** The rows, with the batch's own columns as their detail. */
  encode(batch: Batch): Encoded<string[]> {
    const base = new Base(batch.toLines());
    const { names, members, firstMember, records } = base.index;
    checkWidth(names.length);
    const json = byteTextOf(base.bytes);
    const cells: string[] = new Array(names.length);
    let text = '';
    for (const row of records) {
      cells.fill('');
      for (let at = firstMember[row] as number; at < (firstMember[row + 1] as number); at += MEMBER) {
        cells[members[at] as number] = this.cell(json.slice(members[at + 2], members[at + 3]));
      }
      text += this.row(cells);
    }
    return { bytes: Buffer.from(text, 'latin1'), detail: names };
  }

  add(
    { bytes, detail: names = [] }: Encoded<string[]>,
    layout: CsvLayout | undefined,
  ): { parts: Uint8Array[]; layout: CsvLayout } {
    const columns = [...(layout?.columns ?? [])];
    const places = new Map(columns.map((name, at) => [name, at]));
    const order = names.map((name) => {
      // A header that was read back from the file has its names escaped.
      const asRead = this.defused(name);
      const place = places.get(name) ?? (names.includes(asRead) ? undefined : places.get(asRead));
      return place ?? columns.push(name) - 1;
    });
    checkWidth(columns.length);
    const fits = order.length === columns.length && order.every((place, at) => place === at);
    const rows = fits ? bytes : this.rearranged(bytes, order, columns.length);
    if (layout) return { parts: [rows], layout: { columns, inHeader: layout.inHeader } };
    const header = Buffer.from(this.row(this.headerCells(columns)), 'latin1');
    return { parts: [...(this.options.bom ? [BOM] : []), header, rows], layout: { columns, inHeader: columns.length } };
  }

  adopt(head: Buffer): CsvLayout {
    const finder = new RowFinder(byteTextOf(withoutBom(head)), this.dialect, true);
    const cells = finder.advance() && !finder.isBroken ? finder.cells() : [];
    if (
      finder.isBlank ||
      cells.length === 0 ||
      (cells.length === 1 && /[,;\t]/.test(finder.raw) && finder.raw[0] !== '"')
    ) {
      const delimiter = JSON.stringify(fromByteText(this.dialect.delimiter));
      throw new FormatError(
        'unlike_header',
        `Its first line is not a header with the delimiter ${delimiter}. Set delimiter to the file's own.`,
      );
    }
    return { columns: cells.map((cell) => fromByteText(cell)), inHeader: cells.length };
  }

  /** The file with every column in its header, and every row as wide as that. Nothing else in it changes. */
  async *widened(source: ByteSource, { columns, inHeader }: CsvLayout): AsyncIterable<Uint8Array> {
    const { dialect } = this;
    const { delimiter } = dialect;
    const added = this.headerCells(columns.slice(inHeader));
    let isFirst = true;
    for await (const { bytes, next } of cutPieces(source, START, (window) => cutRows(window, dialect, PIECE_RECORDS))) {
      if (isFirst && next.offset > bytes.length) yield BOM;
      const text = byteTextOf(bytes);
      let widened = '';
      for (const finder = new RowFinder(text, dialect, true); finder.advance(); isFirst = false) {
        const { raw } = finder;
        if (isFirst) widened += [...(inHeader > 0 ? [raw] : []), ...added].join(delimiter);
        else if (finder.isBroken || raw === '') widened += raw;
        else widened += raw + delimiter.repeat(Math.max(0, columns.length - finder.findCells()));
        widened += text.slice(finder.end, finder.next);
      }
      yield Buffer.from(widened, 'latin1');
    }
  }

  private rearranged(bytes: Uint8Array, order: number[], width: number): Buffer {
    const row: string[] = new Array(width).fill('');
    let text = '';
    for (const finder = new RowFinder(byteTextOf(bytes), this.dialect, true); finder.advance(); ) {
      const cells = finder.cells();
      order.forEach((place, at) => {
        row[place] = this.quoted(cells[at] as string);
      });
      text += this.row(row);
    }
    return Buffer.from(text, 'latin1');
  }

  private headerCells(names: string[]): string[] {
    return names.map((name) => this.quoted(toByteText(this.defused(name))));
  }

  /** Readers skip a blank row, so a record with no content gets a pair of quotes. */
  private row(cells: string[]): string {
    const row = cells.join(this.dialect.delimiter);
    if (cells.some((cell) => trimCell(cell) !== '')) return `${row}\n`;
    const [first = ''] = cells;
    return `"${first}"${row.slice(first.length)}\n`;
  }

  private cell(json: string): string {
    const first = json[0];
    if (first === 'n') return '';
    if (first === '"' && !json.includes('\\')) return this.quoted(this.defused(json.slice(1, -1)));
    if (first !== '"' && first !== '{' && first !== '[') return this.number(json);
    const value = decodeValue(fromByteText(json));
    const text = toByteText(plainText(value));
    return NUMERIC.has(typeOf(value)) && /\d/.test(text) ? this.number(text) : this.quoted(this.defused(text));
  }

  private number(text: string): string {
    return this.quoted(this.options.decimalMark === ',' ? text.replace('.', ',') : text);
  }

  private defused(text: string): string {
    return this.options.escapeFormulas !== false && FORMULA.test(text) && !HARMLESS.test(text) ? `'${text}` : text;
  }

  private quoted(text: string): string {
    return this.needsQuotes.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  }
}

function withoutBom(bytes: Buffer): Buffer {
  return BOM.equals(bytes.subarray(0, BOM.length)) ? bytes.subarray(BOM.length) : bytes;
}
