import { decodeValue, stringify } from '../json-text.ts';
import type { Value } from '../value.ts';
import { type LineIndex, MEMBER, NEWLINE, scanLines } from './scanner.ts';

/**
 * Keys and amounts are mostly short numbers, which need no string in between. Gives -1 for anything else, and for
 * what JavaScript would spell another way, such as `1.50` or `0.0000001`.
 */
function shortNumber(bytes: Buffer, start: number, end: number): number {
  if (end - start > 15) return -1;
  let units = 0;
  let divisor = 0;
  for (let at = start; at < end; at++) {
    const digit = bytes[at]! - 0x30;
    if (digit >= 0 && digit <= 9) {
      units = units * 10 + digit;
      divisor *= 10;
    } else if (bytes[at] === 0x2e) divisor = 1;
    else return -1;
  }
  if (divisor === 0) return units;
  return bytes[end - 1] === 0x30 || units / divisor < 1e-6 ? -1 : units / divisor;
}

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
    const { members } = this.index;
    const number = shortNumber(this.bytes, members[member + 2]!, members[member + 3]!);
    return number < 0 ? decodeValue(this.text(member)) : number;
  }
}

export function encodeLines(records: readonly unknown[]): Buffer {
  let text = '';
  for (const record of records) text += `${stringify(record)}\n`;
  return Buffer.from(text);
}
