import { ByteWriter, type Words } from '../batch/byte-writer.ts';
import { skipColon, skipSpace, skipValue } from '../batch/skip.ts';
import { RecordError, SHORT_NUMBER } from '../index.ts';

const TYPE = { double: 1, string: 2, object: 3, array: 4, bool: 8, null: 10, int: 16 };
/** A document starts with its length. */
const FIRST = 4;
const MAX_DEPTH = 100;
const QUOTE = 0x22;
const BACKSLASH = 0x5c;
/** Any whole number of this many digits is an Int32. */
const INT32_DIGITS = 9;
/** Beyond this, searching an object for a repeated name takes longer than decoding it. */
const MOST_NAMES = 1000;
/** In place of a type: the record has to be decoded. */
const DECLINED = 0;

/** By a hash of a name and its depth: when it was last written, counted in names. */
const lastWritten = new Float64Array(4096);
let namesWritten = 0;
/** For each depth, where the fields of the object that is being written start. */
const fieldsAt = Array.from({ length: MAX_DEPTH + 1 }, (): number[] => []);

/** For a value's JSON text, a BSON document whose one field, with an empty name, has that value. */
export type EncodeValue = (text: string, depth: number) => Uint8Array;

/** Tests four bytes at once: subtracting one sets the top bit of a byte that was zero. */
function hasQuoteOrBackslash(word: number): boolean {
  return ((((word ^ 0x22222222) - 0x01010101) | ((word ^ 0x5c5c5c5c) - 0x01010101)) & ~word & 0x80808080) !== 0;
}

/** Turns valid JSON into BSON, decoding only the values that are out of the ordinary. */
export class Transcoder extends ByteWriter {
  private json: Buffer = this.bytes;
  private words: DataView = this.view;
  private at = 0;
  private end = 0;
  /** A run often stamps one date on every record. */
  private latest: { text: string; depth: number; document?: Uint8Array } = { text: '', depth: 0 };

  constructor(
    capacity: number,
    private readonly encodeValue: EncodeValue,
  ) {
    super(capacity);
  }

  record({ bytes: json, view }: Words, start: number, end: number): Buffer | undefined {
    const document = this.open();
    this.json = json;
    this.words = view;
    this.at = skipSpace(json, start);
    this.end = end;
    try {
      if (!this.members(1)) return undefined;
    } catch (error) {
      // A value that is refused may yet give way to a later one of the same name.
      if (error instanceof RecordError) return undefined;
      throw error;
    }
    this.close(document, 0);
    return this.bytes.subarray(document, this.length);
  }

  /** Leaves room for a length, which `close` fills in. */
  private open(): number {
    this.reserve(FIRST);
    this.length += FIRST;
    return this.length - FIRST;
  }

  /** Unlike a document's, a text's length leaves itself out. */
  private close(start: number, leftOut: number): void {
    this.byte(0);
    this.view.setInt32(start, this.length - start - leftOut, true);
  }

  private members(depth: number): boolean {
    const { json } = this;
    const before = namesWritten;
    const names = fieldsAt[depth] as number[];
    this.at = skipSpace(json, this.at + 1);
    for (let count = 0; json[this.at] === QUOTE; count++) {
      const field = this.length++;
      const slot = this.copyName(depth);
      if (slot < 0 || count === MOST_NAMES) return false;
      if ((lastWritten[slot] as number) > before && this.isRepeat(names, count, field)) return false;
      names[count] = field;
      lastWritten[slot] = ++namesWritten;
      this.at = skipColon(json, this.at);
      if (!this.item(field, depth)) return false;
    }
    this.at++;
    return true;
  }

  private items(depth: number): boolean {
    const { json } = this;
    this.at = skipSpace(json, this.at + 1);
    for (let count = 0; json[this.at] !== 0x5d; count++) {
      const field = this.length++;
      this.text(`${count}`);
      this.bytes[this.length++] = 0;
      if (!this.item(field, depth)) return false;
    }
    this.at++;
    return true;
  }

  /** Completes a field that has its name, and steps to the next. */
  private item(field: number, depth: number): boolean {
    const { json } = this;
    const type = this.transcode(depth + 1);
    this.bytes[field] = type;
    this.at = skipSpace(json, this.at);
    if (json[this.at] === 0x2c) this.at = skipSpace(json, this.at + 1);
    return type !== DECLINED;
  }

  private transcode(depth: number): number {
    const { json, at } = this;
    const byte = json[at] as number;
    if (byte === QUOTE) return this.plainString() ?? this.decoded(depth);
    if (byte <= 0x39) return this.plainNumber() ?? this.decoded(depth);
    if (byte !== 0x7b && byte !== 0x5b) {
      this.at += byte === 0x66 ? 5 : 4;
      if (byte === 0x6e) return TYPE.null;
      this.byte(Number(byte === 0x74));
      return TYPE.bool;
    }
    if (byte === 0x7b && json[skipSpace(json, at + 1) + 1] === 0x24) return this.decoded(depth);
    const start = this.open();
    if (depth > MAX_DEPTH || !(byte === 0x7b ? this.members(depth) : this.items(depth))) return DECLINED;
    this.close(start, 0);
    return byte === 0x7b ? TYPE.object : TYPE.array;
  }

  private decoded(depth: number): number {
    const start = this.at;
    // It was accepted once, however deep it is.
    this.at = skipValue(this.json, start, -(2 ** 20));
    const text = this.json.toString('utf8', start, this.at);
    if (text !== this.latest.text || depth !== this.latest.depth)
      this.latest = { text, depth, document: this.encodeValue(text, depth) };
    const document = this.latest.document as Uint8Array;
    const value = document.subarray(FIRST + 2, -1);
    this.reserve(value.length);
    this.bytes.set(value, this.length);
    this.length += value.length;
    return document[FIRST] as number;
  }

  /** Answers with the name's slot in `lastWritten`, or -1 at an escape. */
  private copyName(depth: number): number {
    this.reserve(this.end - this.at);
    const { json, bytes } = this;
    let { at, length } = this;
    let hash = depth;
    for (let byte = json[++at] as number; byte !== QUOTE; byte = json[++at] as number) {
      if (byte === BACKSLASH) return -1;
      bytes[length++] = byte;
      hash = (Math.imul(hash, 31) + byte) | 0;
    }
    bytes[length] = 0;
    this.at = at + 1;
    this.length = length + 1;
    return hash & (lastWritten.length - 1);
  }

  private isRepeat(fields: number[], count: number, field: number): boolean {
    const { bytes, length } = this;
    for (let nth = 0; nth < count; nth++) {
      const distance = field - (fields[nth] as number);
      let at = field + 1;
      while (at < length && bytes[at] === bytes[at - distance]) at++;
      if (at === length) return true;
    }
    return false;
  }

  private plainString(): number | undefined {
    this.reserve(FIRST + this.end - this.at);
    const { json, words, end, bytes, view, length: start } = this;
    let at = this.at + 1;
    let length = start + FIRST;
    for (; at + 4 <= end; at += 4, length += 4) {
      const word = words.getInt32(at, true);
      if (hasQuoteOrBackslash(word)) break;
      view.setInt32(length, word, true);
    }
    for (let byte = json[at] as number; byte !== QUOTE; byte = json[++at] as number) {
      if (byte === BACKSLASH) return undefined;
      bytes[length++] = byte;
    }
    this.at = at + 1;
    this.length = length;
    this.close(start, FIRST);
    return TYPE.string;
  }

  /** Takes a number that is surely an Int32, or surely a Double that gives its digits back. */
  private plainNumber(): number | undefined {
    const { json } = this;
    const isNegative = json[this.at] === 0x2d;
    const first = this.at + Number(isNegative);
    let at = first;
    let units = 0;
    let divisor = 0;
    for (let byte = json[at] as number; (byte ^ 0x30) < 10 || byte === 0x2e; byte = json[++at] as number) {
      divisor = byte === 0x2e ? 1 : divisor * 10;
      if (byte !== 0x2e) units = units * 10 + byte - 0x30;
    }
    const hasExponent = ((json[at] as number) | 0x20) === 0x65;
    if (hasExponent || at - first > (divisor === 0 ? INT32_DIGITS : SHORT_NUMBER) || (isNegative && units === 0))
      return undefined;
    this.at = at;
    if (isNegative) units = -units;
    this.reserve(8);
    if (divisor === 0) this.view.setInt32(this.length, units, true);
    else this.view.setFloat64(this.length, units / divisor, true);
    this.length += divisor === 0 ? 4 : 8;
    return divisor === 0 ? TYPE.int : TYPE.double;
  }
}
