import { Base, NEWLINE, wordsOf } from '../../batch/index.ts';
import { byteTextOf, CELL, type Dialect, escapesOf, fromByteText, unescaped } from './rows.ts';
import type { Table } from './table.ts';

const QUOTE = 0x22;

/** How JSON spells each byte that it does not take as it is. */
const ESCAPES = Array.from({ length: 256 }, (_, byte) => JSON.stringify(String.fromCharCode(byte)).slice(1, -1));
const IS_PLAIN = Uint8Array.from(ESCAPES, (spelling) => Number(spelling.length === 1));
const LONGEST_ESCAPE = 6;

/** Whether none of four bytes is a control character, a quote or a backslash. */
function isPlainWord(word: number): boolean {
  const below = (word - 0x20202020) | ((word ^ 0x22222222) - 0x01010101) | ((word ^ 0x5c5c5c5c) - 0x01010101);
  return (below & ~word & 0x80808080) === 0;
}

const isSpace = (byte: number | undefined): boolean => byte === 0x20 || byte === 0x09;

/** Copies cells from CSV bytes straight into JSON Lines bytes. */
export class RecordBuilder {
  private buffer: Buffer;
  private view: DataView;
  private length = 0;
  private records = 0;
  private lines = 0;
  private readonly escapes: RegExp | undefined;
  private readonly sourceView: DataView;
  /** Each column's `"name":"`, in words of four bytes, which are quicker to copy. */
  private readonly labels: { words: Int32Array; length: number }[];

  constructor(
    private readonly source: Uint8Array,
    private readonly table: Pick<Table, 'names' | 'width' | 'isSpaced'> & Dialect,
    private readonly trim: boolean,
  ) {
    this.buffer = Buffer.allocUnsafe(3 * source.length);
    this.view = wordsOf(this.buffer).view;
    this.sourceView = new DataView(source.buffer, source.byteOffset, source.length);
    this.escapes = table.escape ? escapesOf(table) : undefined;
    this.labels = table.names.map((name) => {
      const label = Buffer.from(`${JSON.stringify(name)}:"   `);
      const words = Int32Array.from({ length: label.length >> 2 }, (_, at) => label.readInt32LE(4 * at));
      return { words, length: label.length - 3 };
    });
  }

  toBase(): Base {
    return new Base(this.buffer.subarray(0, this.length), this.records === this.lines ? this.lines : undefined);
  }

  /** Adds nothing, and gives false, if the cells do not fit the table. */
  add(spans: number[], count: number): boolean {
    const { source, labels } = this;
    const { width, isSpaced } = this.table;
    if (count < width) return false;
    const recordStart = this.length;
    for (let column = 0; column < count; column++) {
      let start = spans[CELL * column] as number;
      let end = spans[CELL * column + 1] as number;
      const isQuoted = spans[CELL * column + 2] === 1;
      if (isSpaced && column > 0 && !isQuoted && start < end && source[start] === 0x20) start++;
      if (this.trim) {
        while (start < end && isSpace(source[start])) start++;
        while (start < end && isSpace(source[end - 1])) end--;
      }
      if (column >= width && source.subarray(start, end).every(isSpace)) continue;
      if (column >= labels.length) {
        this.length = recordStart;
        return false;
      }
      this.addCell(column, start, end, isQuoted);
    }
    this.reserve(2);
    if (this.length === recordStart) this.length++;
    // Every cell was written after a comma.
    this.buffer[recordStart] = 0x7b;
    this.buffer[this.length++] = 0x7d;
    this.records++;
    return true;
  }

  endLines(count: number): void {
    this.reserve(count);
    this.lines += count;
    for (let done = 0; done < count; done++) this.buffer[this.length++] = NEWLINE;
  }

  private addCell(column: number, start: number, end: number, isQuoted: boolean): void {
    const { words, length } = this.labels[column] as RecordBuilder['labels'][number];
    this.reserve(length + 8 + LONGEST_ESCAPE * (end - start));
    const { source, buffer, view } = this;
    let to = this.length;
    buffer[to++] = 0x2c;
    for (let word = 0; word < words.length; word++) view.setInt32(to + 4 * word, words[word] as number, true);
    to += length;
    let at = start;
    if (this.escapes && source.subarray(start, end).includes(this.table.escape?.charCodeAt(0) as number)) {
      const text = fromByteText(unescaped(byteTextOf(source.subarray(start, end)), isQuoted, this.escapes));
      to += buffer.write(JSON.stringify(text).slice(1, -1), to);
      at = end;
    }
    for (; at + 4 <= end; at += 4, to += 4) {
      const word = this.sourceView.getInt32(at, true);
      if (!isPlainWord(word)) break;
      view.setInt32(to, word, true);
    }
    for (; at < end; at++) {
      const byte = source[at] as number;
      if (IS_PLAIN[byte] === 1) buffer[to++] = byte;
      else {
        const spelling = ESCAPES[byte] as string;
        for (let index = 0; index < spelling.length; index++) buffer[to++] = spelling.charCodeAt(index);
        if (byte === QUOTE && isQuoted) at++;
      }
    }
    buffer[to] = QUOTE;
    this.length = to + 1;
  }

  private reserve(count: number): void {
    if (this.length + count <= this.buffer.length) return;
    const larger = Buffer.allocUnsafe(2 * this.length + count);
    this.buffer.copy(larger, 0, 0, this.length);
    this.buffer = larger;
    this.view = wordsOf(larger).view;
  }
}
