import type { Base } from './base.ts';
import { type Column, type Columns, cellAt, REMOVED } from './column.ts';
import { MEMBER } from './scanner.ts';

/** Most pieces are a few dozen bytes, for which a loop beats a call into native code. */
const NATIVE_COPY_FROM = 256;

interface Field {
  /** The name as JSON, with its colon. */
  label: string;
  column: Column;
  /** The last row that this field was written for. */
  doneFor: number;
}

class Writer {
  bytes: Buffer;
  length = 0;
  private view: DataView;
  private readonly sourceView: DataView;

  constructor(
    private readonly source: Buffer,
    capacity: number,
  ) {
    this.sourceView = new DataView(source.buffer, source.byteOffset, source.length);
    this.bytes = Buffer.allocUnsafeSlow(capacity);
    this.view = new DataView(this.bytes.buffer);
  }

  /** Every write reserves a few bytes more than it needs, which is the room for punctuation. */
  private reserve(count: number): void {
    if (this.length + count + 8 <= this.bytes.length) return;
    const larger = Buffer.allocUnsafeSlow(2 * (this.length + count + 8));
    this.bytes.copy(larger, 0, 0, this.length);
    this.bytes = larger;
    this.view = new DataView(larger.buffer);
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

  /** Copies neighbouring members from the source, and adds a comma. */
  copy(start: number, end: number): void {
    this.reserve(end - start);
    const { bytes, view, source, sourceView } = this;
    let to = this.length;
    if (end - start >= NATIVE_COPY_FROM) to += source.copy(bytes, to, start, end);
    else {
      let from = start;
      for (; from + 4 <= end; from += 4, to += 4) view.setInt32(to, sourceView.getInt32(from, true), true);
      while (from < end) bytes[to++] = source[from++]!;
    }
    bytes[to] = 0x2c;
    this.length = to + 1;
  }

  member(label: string, cell: string): void {
    this.reserve(3 * (label.length + cell.length));
    this.text(label);
    this.text(cell);
    this.bytes[this.length++] = 0x2c;
  }

  private text(text: string): void {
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
}

/** Writes rows as JSON Lines: untouched bytes are copied, changed fields stay in place and new ones go last. */
export function splice(base: Base, rows: readonly number[], overlay: Columns): Buffer {
  const { members, firstMember, lineStart, names } = base.index;
  const fields = new Map<string, Field>();
  for (const [name, column] of overlay) fields.set(name, { label: `${JSON.stringify(name)}:`, column, doneFor: -1 });
  const fieldOfName = names.map((name) => fields.get(name));
  const addable = [...fields.values()].filter((field) => field.column !== REMOVED);

  let size = 0;
  for (const row of rows) size += lineStart[row + 1]! - lineStart[row]! + 32 * addable.length;
  const writer = new Writer(base.bytes, size + 1024);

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
      if (runStart >= 0) writer.copy(runStart, members[at - 1]!);
      runStart = -1;
      if (cell !== REMOVED && field.doneFor !== row) writer.member(field.label, cell);
      field.doneFor = row;
    }
    if (runStart >= 0) writer.copy(runStart, members[end - 1]!);
    for (const field of addable) {
      const cell = cellAt(field.column, row);
      if (cell !== undefined && cell !== REMOVED && field.doneFor !== row) writer.member(field.label, cell);
    }
    writer.close();
  }
  return writer.bytes.subarray(0, writer.length);
}
