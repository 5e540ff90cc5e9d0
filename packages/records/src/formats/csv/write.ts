import {
  anyOf,
  type Base,
  type Batch,
  ByteWriter,
  MEMBER,
  NEWLINE,
  type Words,
  wordsOfText,
} from '../../batch/index.ts';
import { NUMBER_TYPES } from '../../decimal.ts';
import { decodeValue } from '../../json-text.ts';
import { plainText, typeOf } from '../../typed.ts';
import { BOM, cutPieces, PIECE_RECORDS } from '../cut.ts';
import { type ByteSource, type Encoded, FormatError, START, type WriteOptions } from '../format.ts';
import { checkWidth } from '../header.ts';
import { cutRows } from './read.ts';
import { byteTextOf, CELL, type Dialect, fromByteText, RowFinder, toByteText, trimCell } from './rows.ts';

/** A file's columns as their header cells, and how many of them its header has so far. */
export type CsvLayout = { columns: string[]; inHeader: number };

const FORMULA = /^[ \t\r\n]*[=+@-]|^[\t\r]/;
/** Figures and their punctuation, as in a phone number, can name no function and no cell. `1:2` would name rows. */
const HARMLESS = /^ *[+-]([\d ().,/%*+-]*|[\d.,]+e[+-]?\d+ *)$/i;

const QUOTE = 0x22;
/** Text that may be blank or a formula, and values that are not written as JSON spells them. */
const STARTS_ODD_TEXT = anyOf('" =+@-');
const STARTS_ODD_VALUE = anyOf('n{[');
const [DELIMITER, ESCAPE, OTHER_MARK] = [1, 2, 4];

/** Makes cells and rows, as byte text. */
export class CsvWriter {
  private readonly dialect: Dialect;
  private readonly needsQuotes: RegExp;
  /** For each byte, whether it is part of the delimiter, an escape, or a point that must become a comma. */
  private readonly kinds = new Uint8Array(256);

  constructor(
    private readonly options: WriteOptions,
    usualDelimiter: string,
  ) {
    const delimiter = toByteText(options.delimiter ?? usualDelimiter);
    this.dialect = { delimiter, quotes: true };
    this.needsQuotes = new RegExp(`["\\r\\n${delimiter.replace(/[\\\]^-]/g, '\\$&')}]`);
    if (options.decimalMark === ',') this.kinds[0x2e] = OTHER_MARK;
    for (const byte of Buffer.from(delimiter, 'latin1')) this.kinds[byte] = DELIMITER;
    this.kinds[0x5c] = ESCAPE;
  }

  /** The rows, with the batch's own columns as their detail. */
  encode(batch: Batch): Encoded<string[]> {
    const base = batch.toBase();
    const { names, members, firstMember, records } = base.index;
    checkWidth(names.length);
    const source = base.words;
    const delimiter = wordsOfText(this.dialect.delimiter, 'latin1');
    const writer = new ByteWriter(base.bytes.length);
    const cells = new Array<number>(names.length);
    for (const row of records) {
      cells.fill(-1);
      for (let at = firstMember[row] as number; at < (firstMember[row + 1] as number); at += MEMBER) {
        cells[members[at] as number] = at;
      }
      const rowStart = writer.length;
      let hasContent = false;
      for (let column = 0; column < cells.length; column++) {
        const member = cells[column] as number;
        if (column > 0) writer.label(delimiter);
        if (member < 0) continue;
        if (this.copyCell(writer, source, members[member + 2] as number, members[member + 3] as number)) {
          hasContent = true;
        } else writer.text(this.cell(base, member), 'latin1');
      }
      if (hasContent) writer.byte(NEWLINE);
      else {
        writer.length = rowStart;
        writer.text(this.row(cells.map((member) => (member < 0 ? '' : this.cell(base, member)))), 'latin1');
      }
    }
    return { bytes: writer.written, detail: names };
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
    while (finder.advance() && finder.isBlank);
    const cells = finder.isBroken ? [] : finder.cells();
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

  /** The file with these columns in its header, and every row as wide as that. It drops only empty cells. */
  async *refitted(source: ByteSource, { columns, inHeader }: CsvLayout, isHeadless = false): AsyncIterable<Uint8Array> {
    const { dialect } = this;
    const { delimiter } = dialect;
    const added = this.headerCells(columns.slice(inHeader));
    let hasHeader = isHeadless;
    let surplus = '';
    const fitted = (finder: RowFinder): string => {
      const { raw } = finder;
      if (finder.isBroken || raw === '' || (!hasHeader && inHeader > 0 && finder.isBlank)) return raw;
      const missing = columns.length - finder.findCells();
      if (hasHeader) {
        if (missing >= 0) return raw + delimiter.repeat(missing);
        return surplus && raw.endsWith(surplus) ? raw.slice(0, -surplus.length) : raw;
      }
      hasHeader = true;
      if (added.length > 0) return [...(inHeader > 0 ? [raw] : []), ...added].join(delimiter);
      surplus = delimiter.repeat(Math.max(0, -missing));
      const [start = 0, , quotes = 0] = finder.cellSpans.slice(CELL * columns.length);
      return missing < 0 ? raw.slice(0, start - quotes - delimiter.length - finder.start) : raw;
    };
    let isFirst = true;
    for await (const { bytes, next } of cutPieces(source, START, (window) => cutRows(window, dialect, PIECE_RECORDS))) {
      if (isFirst && next.offset > bytes.length) yield BOM;
      isFirst = false;
      const text = byteTextOf(bytes);
      let rows = '';
      for (const finder = new RowFinder(text, dialect, true); finder.advance(); )
        rows += fitted(finder) + text.slice(finder.end, finder.next);
      yield Buffer.from(rows, 'latin1');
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

  /** Copies a value that is not blank and needs no change but perhaps quotes, and says whether it was one. */
  private copyCell(writer: ByteWriter, source: Words, from: number, to: number): boolean {
    const { bytes } = source;
    const { kinds } = this;
    const margin = bytes[from] === QUOTE ? 1 : 0;
    const start = from + margin;
    const end = to - margin;
    if ((margin ? STARTS_ODD_TEXT : STARTS_ODD_VALUE)[bytes[start] as number] === 1) return false;
    let found = 0;
    for (let at = start; at < end; at++) found |= kinds[bytes[at] as number] as number;
    if (margin ? found & ESCAPE : found !== 0) return false;
    if (found & DELIMITER) writer.copy(source, from, to);
    else writer.copy(source, start, end);
    return true;
  }

  private cell(base: Base, member: number): string {
    const { members } = base.index;
    const json = base.bytes.toString('latin1', members[member + 2], members[member + 3]);
    const first = json[0];
    if (first === 'n') return '';
    if (first === '"' && !json.includes('\\')) return this.quoted(this.defused(json.slice(1, -1)));
    if (first !== '"' && first !== '{' && first !== '[') return this.number(json);
    const value = decodeValue(fromByteText(json));
    const text = toByteText(plainText(value));
    return NUMBER_TYPES.has(typeOf(value)) && /\d/.test(text) ? this.number(text) : this.quoted(this.defused(text));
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
