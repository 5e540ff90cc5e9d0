import { MAX_DEPTH, NEWLINE } from '../../batch/index.ts';
import type { Skipper } from '../oversize.ts';

// Finds where the items of a JSON file end, without checking what is in them: the scanner does that later.

export const [QUOTE, BACKSLASH, COMMA, COLON] = [0x22, 0x5c, 0x2c, 0x3a];
export const [OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY] = [0x7b, 0x7d, 0x5b, 0x5d];

/** The bytes ran out before the item did. */
export const UNFINISHED = -1;
/** Its quotes or brackets cannot be right, so they do not tell where it ends. */
export const BROKEN = -2;

const MATTERS = new Uint8Array(256);
for (const byte of [QUOTE, COMMA, NEWLINE, OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY]) MATTERS[byte] = 1;

/** The bracket that is open at each depth, during one search. */
const openers = new Uint8Array(MAX_DEPTH + 1);

export class ItemFinder {
  /** The line ends within the last item. */
  lines = 0;

  constructor(private readonly bytes: Buffer) {}

  /** The offset after the item, or UNFINISHED, or BROKEN. What is not an object ends with its line or a comma. */
  end(start: number): number {
    const { bytes } = this;
    const { length } = bytes;
    let depth = 0;
    this.lines = 0;
    for (let at = start; at < length; at++) {
      const byte = bytes[at] as number;
      if (MATTERS[byte] === 0) continue;
      if (byte === QUOTE) {
        for (at++; at < length; at++) {
          const inner = bytes[at];
          if (inner === QUOTE) break;
          if (inner === NEWLINE) return BROKEN;
          if (inner === BACKSLASH && bytes[at + 1] !== NEWLINE) at++;
        }
      } else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
        if (this.lines > 0 && byte === OPEN_OBJECT && !this.mayOpenObject(at, depth)) return BROKEN;
        openers[++depth] = byte;
      } else if (depth === 0) {
        if (at > start && byte !== CLOSE_OBJECT) return at;
      } else if (byte === NEWLINE) this.lines++;
      else if (byte !== COMMA && --depth === 0 && bytes[start] === OPEN_OBJECT) return at + 1;
    }
    return UNFINISHED;
  }

  /** Where a broken item gives way to the next line that starts an object at the same indentation, or -1. */
  nextLikeLine(start: number, indent: number): number {
    const { bytes } = this;
    for (let end = bytes.indexOf(NEWLINE, start); end >= 0; end = bytes.indexOf(NEWLINE, end + 1)) {
      let at = end + 1;
      while (bytes[at] === 0x20 || bytes[at] === 0x09) at++;
      if (bytes[at] === OPEN_OBJECT && at - end - 1 <= indent) return end;
    }
    return -1;
  }

  /** An object where none can be is the next record, after one that was cut short. */
  private mayOpenObject(at: number, depth: number): boolean {
    let before = at - 1;
    while ((this.bytes[before] as number) <= 0x20) before--;
    const byte = this.bytes[before];
    if (depth > MAX_DEPTH) return false;
    return openers[depth] === OPEN_ARRAY ? byte === COMMA || byte === OPEN_ARRAY : byte === COLON;
  }
}

/** Follows quotes and brackets to the end of one object, array or text. */
export function skipValue(): Skipper {
  let depth = 0;
  let isText = false;
  let isEscaped = false;
  return (bytes) => {
    for (let at = 0; at < bytes.length; at++) {
      const byte = bytes[at];
      if (isText) {
        isText = isEscaped || byte !== QUOTE;
        isEscaped = !isEscaped && byte === BACKSLASH;
        if (!isText && depth === 0) return at + 1;
      } else if (byte === QUOTE) isText = true;
      else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) depth++;
      else if ((byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) && --depth <= 0) return at + 1;
    }
    return -1;
  };
}
