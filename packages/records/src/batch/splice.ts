import type { Base } from './base.ts';
import { type Column, type Columns, cellAt, REMOVED } from './column.ts';
import { MEMBER } from './scanner.ts';

/** Most pieces are a few hundred bytes at most, for which a loop beats a call into native code. */
const NATIVE_COPY_FROM = 1024;
const WORD = 8;

/** Bytes that can be read a word at a time. */
interface Words {
  bytes: Buffer;
  view: DataView;
}

function wordsOf(bytes: Buffer): Words {
  return { bytes, view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length) };
}

interface Field {
  column: Column;
  /** The name and its colon and, if all rows share a value, that too. A spare word follows. */
  lead: Words;
  /** The last row that this field was written for. */
  doneFor: number;
}

class Writer {
  bytes: Buffer;
  length = 0;
  private view: DataView;

  constructor(capacity: number) {
    this.bytes = Buffer.allocUnsafeSlow(capacity);
    this.view = new DataView(this.bytes.buffer);
  }

  open(): void {
    this.reserve(0);
    this.bytes[this.length++] = 0x7b;
  }

  close(): void {
    if (this.bytes[this.length - 1] === 0x2c) this.length--;
    this.bytes[this.length++] = 0x7d;
    this.bytes[this.length++] = 0x0a;
  }

  /** Copies neighbouring members. */
  members(source: Words, start: number, end: number): void {
    this.copy(source, start, end);
    this.bytes[this.length++] = 0x2c;
  }

  field({ lead, column }: Field, cell: string): void {
    this.copy(lead, 0, lead.bytes.length - WORD);
    if (typeof column !== 'string') this.text(cell);
    this.bytes[this.length++] = 0x2c;
  }

  private copy(source: Words, start: number, end: number): void {
    const count = end - start;
    this.reserve(count);
    const { view, length } = this;
    if (count >= NATIVE_COPY_FROM || end + WORD > source.bytes.length)
      source.bytes.copy(this.bytes, length, start, end);
    else {
      // A float carries eight bytes unchanged unless they spell NaN, which valid UTF-8 never does.
      // What the last word takes along is overwritten or cut off later.
      const from = source.view;
      for (let at = 0; at < count; at += WORD) view.setFloat64(length + at, from.getFloat64(start + at, true), true);
    }
    this.length = length + count;
  }

  private text(text: string): void {
    this.reserve(3 * text.length);
    const { bytes, length } = this;
    let at = 0;
    if (text.length < 64) {
      for (; at < text.length; at++) {
        const code = text.charCodeAt(at);
        if (code > 0x7f) break;
        bytes[length + at] = code;
      }
    }
    this.length += at === text.length ? at : bytes.write(text, length);
  }

  /** Always leaves a word to spare, which is also the room for punctuation. */
  private reserve(count: number): void {
    if (this.length + count + WORD > this.bytes.length) this.grow(2 * (this.length + count + WORD));
  }

  private grow(capacity: number): void {
    const larger = Buffer.allocUnsafeSlow(capacity);
    this.bytes.copy(larger, 0, 0, this.length);
    this.bytes = larger;
    this.view = new DataView(larger.buffer);
  }
}

function fieldOf(name: string, column: Column): Field {
  const lead = `${JSON.stringify(name)}:${typeof column === 'string' ? column : ''}${' '.repeat(WORD)}`;
  return { column, lead: wordsOf(Buffer.from(lead)), doneFor: -1 };
}

/** Writes rows as JSON Lines: untouched bytes are copied, changed fields stay in place and new ones go last. */
export function splice(base: Base, rows: readonly number[], overlay: Columns): Buffer {
  const { members, firstMember, lineStart, names } = base.index;
  const source = wordsOf(base.bytes);
  const fields = new Map(Array.from(overlay, ([name, column]) => [name, fieldOf(name, column)]));
  const fieldOfName = names.map((name) => fields.get(name));
  const addable = [...fields.values()].filter((field) => field.column !== REMOVED);

  let size = 0;
  for (const row of rows) size += lineStart[row + 1]! - lineStart[row]!;
  for (const { lead } of addable) size += rows.length * (lead.bytes.length + WORD);
  const writer = new Writer(size + 64);

  for (const row of rows) {
    writer.open();
    let runStart = -1;
    const end = firstMember[row + 1]!;
    for (let at = firstMember[row]!; at < end; at += MEMBER) {
      const field = fieldOfName[members[at]!];
      const cell = field && cellAt(field.column, row);
      if (field === undefined || cell === undefined) {
        if (runStart < 0) runStart = members[at + 1]!;
        continue;
      }
      if (runStart >= 0) writer.members(source, runStart, members[at - 1]!);
      runStart = -1;
      if (cell !== REMOVED && field.doneFor !== row) writer.field(field, cell);
      field.doneFor = row;
    }
    if (runStart >= 0) writer.members(source, runStart, members[end - 1]!);
    for (const field of addable) {
      const cell = cellAt(field.column, row);
      if (cell !== undefined && cell !== REMOVED && field.doneFor !== row) writer.field(field, cell);
    }
    writer.close();
  }
  return writer.bytes.subarray(0, writer.length);
}
