import { decodeValue, stringify } from '../json-text.ts';
import type { Value } from '../value.ts';
import { type LineIndex, MEMBER, NEWLINE, scanLines } from './scanner.ts';

/** Records as JSON Lines bytes, never changed. A record is known by its row: its line, counted from 0. */
export class Base {
  readonly bytes: Buffer;
  private scanned: LineIndex | undefined;

  constructor(bytes: Uint8Array) {
    const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    const isEnded = buffer.length === 0 || buffer[buffer.length - 1] === NEWLINE;
    this.bytes = isEnded ? buffer : Buffer.concat([buffer, Buffer.of(NEWLINE)]);
  }

  get index(): LineIndex {
    this.scanned ??= scanLines(this.bytes);
    return this.scanned;
  }

  /** A row's bytes, without the newline. */
  line(row: number): Buffer {
    const { lineStart } = this.index;
    return this.bytes.subarray(lineStart[row], lineStart[row + 1]! - 1);
  }

  /** The offset in `index.members` of a row's field, or -1. Of a repeated name the last counts, as in `JSON.parse`. */
  member(row: number, nameId: number): number {
    const { members, firstMember } = this.index;
    const first = firstMember[row]!;
    for (let at = firstMember[row + 1]! - MEMBER; at >= first; at -= MEMBER) if (members[at] === nameId) return at;
    return -1;
  }

  text(member: number): string {
    const { members } = this.index;
    return this.bytes.toString('utf8', members[member + 2], members[member + 3]);
  }

  value(member: number): Value {
    const { bytes } = this;
    const { members } = this.index;
    const end = members[member + 3]!;
    let at = members[member + 2]!;
    // Keys are often small whole numbers, which need no string in between.
    if (end - at < 10) {
      let whole = 0;
      for (; at < end && bytes[at]! >= 0x30 && bytes[at]! <= 0x39; at++) whole = whole * 10 + bytes[at]! - 0x30;
      if (at === end) return whole;
    }
    return decodeValue(this.text(member));
  }
}

export function encodeLines(records: readonly unknown[]): Buffer {
  let text = '';
  for (const record of records) text += `${stringify(record)}\n`;
  return Buffer.from(text);
}
