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
  escape?: string;
};

/** Stands for what is escaped while rows and cells are looked for. */
const MASK = '_';

/** Matches the escape character with what it makes ordinary. Before anything else, it is ordinary itself. */
export function escapesOf({ escape: mark = '', delimiter }: Dialect): RegExp {
  const literal = (text: string): string => text.replace(/\W/g, '\\$&');
  return new RegExp(`${literal(mark)}(\\r\\n|["\\r\\n]|${literal(mark)}|${literal(delimiter)})`, 'g');
}

/** The text of a cell of a dialect with an escape character. */
export function unescaped(cell: string, isQuoted: boolean, escapes: RegExp): string {
  return cell
    .split(escapes)
    .map((part, at) => (isQuoted && at % 2 === 0 ? part.replaceAll('""', '"') : part))
    .join('');
}

/** In `RowFinder.cellSpans`, a cell takes three numbers: its start, its end, and 1 if it was quoted. */
export const CELL = 3;

/**
 * Finds rows, and the cells in them, as offsets. Unlike a CSV library it makes no string of a cell, which is most of
 * the cost of reading, and after a stray quote it does not take the rows that follow for part of a cell.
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
  /** Filled by `findCells`. */
  readonly cellSpans: number[] = [];
  /** For each quoted cell of the row: where it starts, its two quotes, and where it ends. */
  private readonly quoted: number[] = [];
  private quotedLength = 0;
  private cellStart = 0;
  /** The next of each character, kept so that no stretch of text is searched twice. */
  private quote: number;
  private delimiter = -1;
  private lineFeed = -1;
  private carriageReturn = -1;

  /** As it is searched, which is with a mask over what is escaped. */
  private readonly text: string;

  constructor(
    private readonly written: string,
    private readonly dialect: Dialect,
    private readonly isLast: boolean,
    /** A quote that is still open at the end of the text will never be closed. */
    private readonly isOutOfReach = isLast,
  ) {
    const mask = (escaped: string): string => (dialect.delimiter.includes(MASK) ? 'x' : MASK).repeat(escaped.length);
    this.text = dialect.escape ? written.replace(escapesOf(dialect), mask) : written;
    this.quote = dialect.quotes ? this.find('"', 0) : written.length;
  }

  /** Moves to the next row, if the text holds all of it. */
  advance(): boolean {
    const { text } = this;
    const start = this.next;
    if (start >= text.length) return false;
    this.start = start;
    this.cellStart = start;
    this.end = this.lineEnd(start);
    this.lines = 1;
    this.isBroken = false;
    this.quotedLength = 0;
    while (this.quote < this.end) if (!this.passQuote()) return false;
    const mayGoOn = this.end === text.length || (this.end === text.length - 1 && text[this.end] === '\r');
    if (mayGoOn && !this.isLast) return false;
    this.next = this.afterLineEnd(this.end);
    if (this.dialect.escape) this.lines = this.raw.split(/\r\n|\r|\n/).length;
    return true;
  }

  get raw(): string {
    return this.written.slice(this.start, this.end);
  }

  /** Gives the number of cells in a row that is not broken. */
  findCells(): number {
    const { cellSpans, quoted } = this;
    const { delimiter } = this.dialect;
    let length = 0;
    for (let at = this.start, passed = 0; at <= this.end; at += delimiter.length) {
      const isQuoted = passed < this.quotedLength && quoted[passed] === at;
      if (!isQuoted && this.delimiter < at) this.delimiter = this.find(delimiter, at);
      const end = isQuoted ? (quoted[passed + 2] as number) : Math.min(this.delimiter, this.end);
      cellSpans[length++] = isQuoted ? (quoted[passed + 1] as number) + 1 : at;
      cellSpans[length++] = end;
      cellSpans[length++] = isQuoted ? 1 : 0;
      at = isQuoted ? (quoted[passed + 3] as number) : end;
      if (isQuoted) passed += 4;
    }
    return length / CELL;
  }

  cells(): string[] {
    return Array.from({ length: this.findCells() }, (_, index) => {
      const at = CELL * index;
      const cell = this.written.slice(this.cellSpans[at], this.cellSpans[at + 1]);
      const isQuoted = this.cellSpans[at + 2] === 1;
      if (this.dialect.escape) return unescaped(cell, isQuoted, escapesOf(this.dialect));
      return isQuoted ? cell.replaceAll('""', '"') : cell;
    });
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
    if (!this.startsCell(before)) {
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
    this.quoted[this.quotedLength++] = before;
    this.quoted[this.quotedLength++] = open;
    this.quoted[this.quotedLength++] = close;
    this.quoted[this.quotedLength++] = after;
    for (; this.end < close; this.lines++) this.end = this.lineEnd(this.afterLineEnd(this.end));
    this.cellStart = after;
    this.quote = this.find('"', after);
    return true;
  }

  private startsCell(at: number): boolean {
    const { delimiter } = this.dialect;
    if (at === this.start) return true;
    if (delimiter.length === 1) return this.text.charCodeAt(at - 1) === delimiter.charCodeAt(0);
    // In `a|||`, a delimiter of two bars does not end where the text does, so longer ones are followed from the left.
    while (this.cellStart < at) this.cellStart = this.find(delimiter, this.cellStart) + delimiter.length;
    return this.cellStart === at;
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

export function trimCell(cell: string): string {
  // Not String.trim, to which some bytes of UTF-8 look like white space.
  const isSpace = (at: number): boolean => cell[at] === ' ' || cell[at] === '\t';
  let [start, end] = [0, cell.length];
  while (isSpace(start)) start++;
  while (end > start && isSpace(end - 1)) end--;
  return cell.slice(start, end);
}
