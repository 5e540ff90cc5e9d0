import { isUtf8 } from 'node:buffer';
import { RecordError } from '../record-error.ts';

export const MAX_DEPTH = 200;
export const NEWLINE = 0x0a;

/** A member takes four numbers in `LineIndex.members`: its name's id, where its name starts, and its value's span. */
export const MEMBER = 4;

export interface LineProblem {
  row: number;
  reason: string;
}

/** Where the top-level fields are in JSON Lines bytes. Row `n` is line `n`, counted from 0, blank or not. */
export interface LineIndex {
  names: string[];
  nameIds: Map<string, number>;
  members: Int32Array;
  /** Row `n` owns `members` from `firstMember[n]` up to `firstMember[n + 1]`. */
  firstMember: number[];
  lineStart: number[];
  /** The rows that hold a valid object. */
  records: number[];
  problems: LineProblem[];
}

function byteClass(test: (byte: number) => boolean): Uint8Array {
  return Uint8Array.from({ length: 256 }, (_, byte) => Number(test(byte)));
}
const anyOf = (characters: string): Uint8Array => byteClass((byte) => characters.includes(String.fromCharCode(byte)));

const ESCAPE = anyOf('"\\/bfnrt');
const HEX = anyOf('0123456789abcdefABCDEF');

// Each `skip` function returns the offset after what it read, or the bitwise NOT of the offset of a mistake.
// None checks for the end of the bytes: they end with a newline, which no rule accepts.

function skipSpace(bytes: Uint8Array, from: number): number {
  let at = from;
  for (let byte = bytes[at]!; byte <= 0x20 && (byte === 0x20 || byte === 0x09 || byte === 0x0d); ) byte = bytes[++at]!;
  return at;
}

function skipString(bytes: Uint8Array, from: number): number {
  for (let at = from + 1; ; ) {
    let byte = bytes[at]!;
    while (byte > 0x22 ? byte !== 0x5c : byte === 0x20 || byte === 0x21) byte = bytes[++at]!;
    if (byte === 0x22) return at + 1;
    if (byte !== 0x5c) return ~at;
    if (bytes[++at] === 0x75) {
      for (const last = at + 4; at < last; ) if (HEX[bytes[++at]!] !== 1) return ~at;
    } else if (ESCAPE[bytes[at]!] !== 1) return ~at;
    at++;
  }
}

function skipDigits(bytes: Uint8Array, from: number): number {
  let at = from;
  while ((bytes[at]! ^ 0x30) < 10) at++;
  return at === from ? ~at : at;
}

function skipNumber(bytes: Uint8Array, from: number): number {
  let at = bytes[from] === 0x2d ? from + 1 : from;
  at = bytes[at] === 0x30 ? at + 1 : skipDigits(bytes, at);
  if (at >= 0 && bytes[at] === 0x2e) at = skipDigits(bytes, at + 1);
  if (at >= 0 && (bytes[at]! | 0x20) === 0x65) {
    at = skipDigits(bytes, bytes[at + 1] === 0x2b || bytes[at + 1] === 0x2d ? at + 2 : at + 1);
  }
  return at;
}

function skipWord(bytes: Uint8Array, from: number, word: string): number {
  for (let at = 1; at < word.length; at++) if (bytes[from + at] !== word.charCodeAt(at)) return ~(from + at);
  return from + word.length;
}

/** From the end of a member's name to the start of its value. */
function skipColon(bytes: Uint8Array, from: number): number {
  const at = skipSpace(bytes, from);
  return bytes[at] === 0x3a ? skipSpace(bytes, at + 1) : ~at;
}

function skipContainer(bytes: Uint8Array, from: number, depth: number): number {
  if (depth >= MAX_DEPTH) return ~from;
  const hasNames = bytes[from] === 0x7b;
  const close = hasNames ? 0x7d : 0x5d;
  let at = skipSpace(bytes, from + 1);
  if (bytes[at] === close) return at + 1;
  for (;;) {
    if (hasNames) {
      at = bytes[at] === 0x22 ? skipString(bytes, at) : ~at;
      if (at >= 0) at = skipColon(bytes, at);
      if (at < 0) return at;
    }
    at = skipValue(bytes, at, depth + 1);
    if (at < 0) return at;
    at = skipSpace(bytes, at);
    if (bytes[at] !== 0x2c) return bytes[at] === close ? at + 1 : ~at;
    at = skipSpace(bytes, at + 1);
  }
}

function skipValue(bytes: Uint8Array, at: number, depth: number): number {
  const byte = bytes[at]!;
  if (byte === 0x22) return skipString(bytes, at);
  if (byte <= 0x39) return skipNumber(bytes, at);
  if (byte === 0x7b || byte === 0x5b) return skipContainer(bytes, at, depth);
  if (byte === 0x74) return skipWord(bytes, at, 'true');
  if (byte === 0x66) return skipWord(bytes, at, 'false');
  return byte === 0x6e ? skipWord(bytes, at, 'null') : ~at;
}

/** The text of each item of the valid list that starts at `from`. */
export function listItems(bytes: Buffer, from: number): string[] {
  const items: string[] = [];
  for (let at = skipSpace(bytes, from + 1); bytes[at] !== 0x5d; ) {
    const end = skipValue(bytes, at, 0);
    items.push(bytes.toString('utf8', at, end));
    at = skipSpace(bytes, end);
    if (bytes[at] === 0x2c) at = skipSpace(bytes, at + 1);
  }
  return items;
}

/** The offset after the valid value that starts at `from`. */
export function valueEnd(bytes: Uint8Array, from: number): number {
  return skipValue(bytes, from, 0);
}

/**
 * Where the value of a member starts, in the valid object that starts at `from`. Gives -1 unless that is plain to see:
 * the name is there, and none has an escape, is beyond ASCII or could spell a typed value.
 */
export function memberStart(bytes: Uint8Array, from: number, name: string): number {
  let found = -1;
  for (let at = skipSpace(bytes, from + 1); bytes[at] === 0x22; ) {
    const first = ++at;
    let isSame = true;
    for (let byte = bytes[at]!; byte !== 0x22; byte = bytes[++at]!) {
      if (byte === 0x5c || byte === 0x24 || byte > 0x7f) return -1;
      isSame &&= at - first < name.length && byte === name.charCodeAt(at - first);
    }
    const start = skipColon(bytes, at + 1);
    if (isSame && at - first === name.length) found = start;
    at = skipSpace(bytes, skipValue(bytes, start, 0));
    if (bytes[at] === 0x2c) at = skipSpace(bytes, at + 1);
  }
  return found;
}

function countOf(character: string, text: string): number {
  let count = 0;
  for (let at = text.indexOf(character); at >= 0; at = text.indexOf(character, at + 1)) count++;
  return count;
}

/** Throws a RecordError if valid JSON, put within this many levels of a new record, could not be read again. */
export function checkDepth(json: string, levels = 0): void {
  const room = MAX_DEPTH - levels;
  if (json.length <= 2 * room || countOf('{', json) + countOf('[', json) <= room) return;
  if (skipValue(Buffer.from(`${json}\n`), 0, levels) >= 0) return;
  throw new RecordError(
    'too_deep',
    `The new record would nest deeper than the limit of ${MAX_DEPTH} levels. Omit the deep field first.`,
  );
}

function depthAt(bytes: Uint8Array, start: number, end: number): number {
  let depth = 0;
  for (let at = start; at >= 0 && at < end; at = bytes[at] === 0x22 ? skipString(bytes, at) : at + 1) {
    if (bytes[at] === 0x7b || bytes[at] === 0x5b) depth++;
    else if (bytes[at] === 0x7d || bytes[at] === 0x5d) depth--;
  }
  return depth;
}

function explain(bytes: Buffer, start: number, at: number): string {
  const first = skipSpace(bytes, start);
  if (at === first && bytes[at] !== 0x7b) return 'a record must be a JSON object, which starts with "{"';
  if (bytes[skipSpace(bytes, at)] === NEWLINE) return 'the line ends in the middle of the record';
  if (depthAt(bytes, start, at) >= MAX_DEPTH) return `it nests deeper than the limit of ${MAX_DEPTH} levels`;
  const [found] = bytes.toString('utf8', at, at + 4);
  return `unexpected ${JSON.stringify(found)} at column ${bytes.toString('utf8', start, at).length + 1}`;
}

class Scanner {
  readonly index: LineIndex;
  private readonly view: DataView;
  private used = 0;
  /** Per name id: where the name was first spelled, that spelling's length, and the id that last followed it. */
  private readonly spelledAt: number[] = [];
  private readonly spelledLength: number[] = [];
  private readonly follower: number[] = [-1];

  constructor(private readonly bytes: Buffer) {
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    const members = new Int32Array(MEMBER * (16 + (bytes.length >> 5)));
    this.index = { names: [], nameIds: new Map(), members, firstMember: [], lineStart: [], records: [], problems: [] };
  }

  scan(): LineIndex {
    const { bytes, index } = this;
    const allText = isUtf8(bytes);
    for (let start = 0, row = 0; start < bytes.length; row++) {
      const firstMember = this.used;
      index.lineStart.push(start);
      index.firstMember.push(firstMember);
      let end = skipSpace(bytes, start);
      if (bytes[end] !== NEWLINE) {
        const at = this.record(end);
        end = at >= 0 ? at : bytes.indexOf(NEWLINE, ~at);
        const isText = allText || isUtf8(bytes.subarray(start, end));
        if (at >= 0 && isText) index.records.push(row);
        else {
          this.used = firstMember;
          index.problems.push({ row, reason: isText ? explain(bytes, start, ~at) : 'it is not valid UTF-8' });
        }
      }
      start = end + 1;
    }
    index.lineStart.push(bytes.length);
    index.firstMember.push(this.used);
    return index;
  }

  /** Notes one record's members and returns the offset of its newline. */
  private record(from: number): number {
    const { bytes } = this;
    if (bytes[from] !== 0x7b) return ~from;
    let at = skipSpace(bytes, from + 1);
    for (let id = -1, more = bytes[at] !== 0x7d; more; ) {
      const nameStart = at;
      // Records are mostly alike, so comparing with the name that came next last time saves decoding it.
      const expected = this.follower[id + 1]!;
      if (expected >= 0 && this.isSpelledAt(expected, at)) {
        at += this.spelledLength[expected]!;
        id = expected;
      } else {
        at = bytes[at] === 0x22 ? skipString(bytes, at) : ~at;
        if (at < 0) return at;
        id = this.follower[id + 1] = this.nameId(nameStart, at);
      }
      const valueStart = skipColon(bytes, at);
      at = valueStart < 0 ? valueStart : skipValue(bytes, valueStart, 1);
      if (at < 0) return at;
      this.addMember(id, nameStart, valueStart, at);
      at = skipSpace(bytes, at);
      more = bytes[at] === 0x2c;
      if (more) at = skipSpace(bytes, at + 1);
    }
    if (bytes[at] !== 0x7d) return ~at;
    at = skipSpace(bytes, at + 1);
    return bytes[at] === NEWLINE ? at : ~at;
  }

  private isSpelledAt(id: number, at: number): boolean {
    const { bytes, view } = this;
    const known = this.spelledAt[id]!;
    const length = this.spelledLength[id]!;
    if (at + length > bytes.length) return false;
    let done = 0;
    for (; done + 4 <= length; done += 4) {
      if (view.getInt32(at + done, true) !== view.getInt32(known + done, true)) return false;
    }
    for (; done < length; done++) if (bytes[at + done] !== bytes[known + done]) return false;
    return true;
  }

  private nameId(start: number, end: number): number {
    const { names, nameIds } = this.index;
    const spelling = this.bytes.toString('utf8', start + 1, end - 1);
    const name: string = spelling.includes('\\') ? JSON.parse(`"${spelling}"`) : spelling;
    let id = nameIds.get(name);
    if (id === undefined) {
      id = names.push(name) - 1;
      nameIds.set(name, id);
      this.spelledAt.push(start);
      this.spelledLength.push(end - start);
      this.follower.push(-1);
    }
    return id;
  }

  private addMember(id: number, nameStart: number, valueStart: number, valueEnd: number): void {
    const { index, used } = this;
    if (used === index.members.length) {
      const larger = new Int32Array(2 * used);
      larger.set(index.members);
      index.members = larger;
    }
    const { members } = index;
    members[used] = id;
    members[used + 1] = nameStart;
    members[used + 2] = valueStart;
    members[used + 3] = valueEnd;
    this.used = used + MEMBER;
  }
}

/** Validates JSON Lines and finds each record's top-level fields, in one pass. The bytes must end with a newline. */
export function scanLines(bytes: Buffer): LineIndex {
  return new Scanner(bytes).scan();
}
