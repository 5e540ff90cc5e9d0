import Papa from 'papaparse';

// CSV is handled as "byte text", with one character for each byte of UTF-8. That spares decoding and encoding it,
// and offsets in it are offsets in the file.

export const toByteText = (text: string): string => Buffer.from(text).toString('latin1');
export const fromByteText = (text: string): string => Buffer.from(text, 'latin1').toString();
export const byteTextOf = (bytes: Uint8Array): string =>
  Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('latin1');

export type Dialect = {
  /** As byte text. */
  delimiter: string;
  quotes: boolean;
};

/**
 * Finds where rows end. The cell parser cannot: it knows one kind of line end at a time, and after a stray quote it
 * takes the rows that follow for part of a cell.
 */
export class RowFinder {
  start = 0;
  end = 0;
  /** After the row's line end. */
  next = 0;
  /** The lines that the row takes. */
  lines = 0;
  /** A quoted cell is not closed as it should be. The row then ends with the line on which that cell starts. */
  isBroken = false;
  /** The starts and ends of spaces before opening quotes. */
  private padding: number[] | undefined;
  /** The next of each character, kept so that no stretch of text is searched twice. */
  private quote: number;
  private lineFeed = -1;
  private carriageReturn = -1;

  constructor(
    private readonly text: string,
    private readonly dialect: Dialect,
    private readonly isLast: boolean,
    /** A quote that is still open at the end of the text will never be closed. */
    private readonly isOutOfReach = isLast,
  ) {
    this.quote = dialect.quotes ? this.find('"', 0) : text.length;
  }

  /** Moves to the next row, if the text holds all of it. */
  advance(): boolean {
    const { text } = this;
    const start = this.next;
    if (start >= text.length) return false;
    this.start = start;
    this.end = this.lineEnd(start);
    this.lines = 1;
    this.isBroken = false;
    this.padding = undefined;
    while (this.quote < this.end) if (!this.passQuote()) return false;
    const mayGoOn = this.end === text.length || (this.end === text.length - 1 && text[this.end] === '\r');
    if (mayGoOn && !this.isLast) return false;
    this.next = this.afterLineEnd(this.end);
    return true;
  }

  get raw(): string {
    return this.text.slice(this.start, this.end);
  }

  /** The row as the cell parser needs it. */
  get row(): string {
    if (!this.padding) return this.raw;
    const edges = [this.start, ...this.padding, this.end];
    return edges.map((edge, at) => (at % 2 === 0 ? this.text.slice(edge, edges[at + 1]) : '')).join('');
  }

  /** It has only delimiters and white space. */
  get isBlank(): boolean {
    const { delimiter } = this.dialect;
    for (let at = this.start; at < this.end; at++) {
      const code = this.text.charCodeAt(at);
      if (code === delimiter.charCodeAt(0) && this.text.startsWith(delimiter, at)) at += delimiter.length - 1;
      // DOS programs end a file with 0x1a.
      else if (code !== 0x20 && code !== 0x09 && code !== 0x1a) return false;
    }
    return true;
  }

  /** Gives false if it takes more text to tell what the quote means. */
  private passQuote(): boolean {
    const { text, quote: open } = this;
    const { delimiter } = this.dialect;
    const space = delimiter.includes(' ') ? -1 : 0x20;
    let before = open;
    while (before > this.start && text.charCodeAt(before - 1) === space) before--;
    if (before > this.start && !text.startsWith(delimiter, before - delimiter.length)) {
      this.quote = this.find('"', open + 1);
      return true;
    }

    let close = this.find('"', open + 1);
    while (text.charCodeAt(close + 1) === 0x22) close = this.find('"', close + 2);
    let after = close + 1;
    while (text.charCodeAt(after) === space) after++;
    const isClosed = close < text.length;
    const isAtEdge = after + delimiter.length > text.length && delimiter.startsWith(text.slice(after));
    if (isAtEdge && !(isClosed ? this.isLast : this.isOutOfReach && (this.isLast || this.start === 0))) return false;

    const code = text.charCodeAt(after);
    if (!isClosed || !(after === text.length || code === 0x0a || code === 0x0d || text.startsWith(delimiter, after))) {
      this.isBroken = true;
      this.quote = this.find('"', this.end);
      return true;
    }
    if (before < open) {
      this.padding ??= [];
      this.padding.push(before, open);
    }
    for (; this.end < close; this.lines++) this.end = this.lineEnd(this.afterLineEnd(this.end));
    this.quote = this.find('"', after);
    return true;
  }

  private find(character: string, from: number): number {
    const at = this.text.indexOf(character, from);
    return at < 0 ? this.text.length : at;
  }

  private lineEnd(from: number): number {
    if (this.lineFeed < from) this.lineFeed = this.find('\n', from);
    if (this.carriageReturn < from) this.carriageReturn = this.find('\r', from);
    return Math.min(this.lineFeed, this.carriageReturn);
  }

  private afterLineEnd(end: number): number {
    const isPair = this.text.charCodeAt(end) === 0x0d && this.text.charCodeAt(end + 1) === 0x0a;
    return Math.min(this.text.length, end + (isPair ? 2 : 1));
  }
}

/** The cells of each of these rows, which a RowFinder gave and did not call broken. */
export function splitCells(rows: readonly string[], { delimiter, quotes }: Dialect): string[][] {
  if (rows.length === 0) return [];
  const fastMode = quotes ? undefined : true;
  const { data } = Papa.parse<string[]>(`${rows.join('\n')}\n`, { delimiter, newline: '\n', fastMode });
  data.pop();
  return data;
}

export function trimCell(cell: string): string {
  // Not String.trim, to which some bytes of UTF-8 look like white space.
  const isSpace = (at: number): boolean => cell[at] === ' ' || cell[at] === '\t';
  let [start, end] = [0, cell.length];
  while (isSpace(start)) start++;
  while (end > start && isSpace(end - 1)) end--;
  return cell.slice(start, end);
}
