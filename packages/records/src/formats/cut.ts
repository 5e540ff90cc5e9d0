import type { Json } from '../value.ts';
import { type ByteSource, type Cursor, FormatError, type ReadPiece, type Warning } from './format.ts';
import { KEPT_BYTES, MAX_RECORD_BYTES, OVER_THE_LIMIT, OVERSIZE, type Skipper } from './oversize.ts';

export const PIECE_BYTES = 2 ** 20;
export const PIECE_RECORDS = 4096;
export const BOM = Buffer.from('\ufeff');
const NO_BYTES = Buffer.of();

/** What has been read and not yet cut. It starts between two records. */
export interface Window<State> {
  bytes: Buffer;
  line: number;
  state: State | undefined;
  /** No bytes follow, so all of these must be cut. */
  isLast: boolean;
  /** No more bytes fit: if the first record does not end here, it is too large. */
  isFull: boolean;
  isIdle: boolean;
  /** These are all the bytes of a growing file so far. */
  isPaused: boolean;
}

export interface Cut<State> {
  length: number;
  /** The line ends among those bytes. */
  lines: number;
  state: State;
  /** Absent if the bytes hold nothing to decode, as with a header. */
  detail?: unknown;
  warning?: Warning | Warning[];
}

/** Takes whole records from the start of the window, or asks for more bytes by giving undefined. */
export type Cutter<State> = (window: Window<State>) => Cut<State> | undefined;

/** Reads straight into buffers that can be handed to another thread. */
class ReadBuffer {
  isLast = false;
  private buffer: Buffer;
  private start = 0;
  private end = 0;
  private reading: Promise<number> | undefined;

  constructor(private readonly source: ByteSource) {
    // A small file does not get a buffer that costs more than reading it.
    this.buffer = Buffer.allocUnsafe(Math.min(PIECE_BYTES, source.whole?.size || PIECE_BYTES));
  }

  get bytes(): Buffer {
    return this.buffer.subarray(this.start, this.end);
  }

  skip(length: number): void {
    this.start += length;
  }

  take(length: number): Buffer {
    const taken = this.buffer.subarray(this.start, this.start + length);
    this.start += length;
    if (this.isLast && this.start === this.end && length > 0) {
      [this.buffer, this.start, this.end] = [NO_BYTES, 0, 0];
      return taken;
    }
    if (length > 0.75 * this.buffer.length && !this.reading && !this.isLast) {
      this.moveToNewBuffer();
      this.readAhead();
      return taken;
    }
    const copy = Buffer.allocUnsafe(length);
    taken.copy(copy);
    return copy;
  }

  async fill(): Promise<void> {
    this.readAhead();
    const count = (await this.reading) ?? 0;
    this.reading = undefined;
    this.end += count;
    this.isLast = count === 0 || this.source.isEnded === true;
  }

  private readAhead(): void {
    if (this.reading || this.isLast) return;
    if (this.end === this.buffer.length) this.moveToNewBuffer();
    this.reading = this.source.read(this.buffer.subarray(this.end));
    // `fill` reports the error, unless the reader has stopped by then.
    this.reading.catch(() => {});
  }

  private moveToNewBuffer(): void {
    const rest = this.bytes;
    const room = Math.max(PIECE_BYTES, rest.length + 1, Math.min(2 * rest.length, MAX_RECORD_BYTES + 1));
    this.buffer = Buffer.allocUnsafeSlow(room);
    this.start = 0;
    this.end = rest.copy(this.buffer);
  }
}

/** How files start that are not UTF-8 text at all, and would otherwise fail line by line. */
const SIGNATURES: [hex: string, code: string, message: string][] = [
  ['fffe', 'invalid_encoding', 'Line 1 is not UTF-8 but UTF-16. Set encoding to utf-16le.'],
  ['feff', 'invalid_encoding', 'Line 1 is not UTF-8 but UTF-16. Set encoding to utf-16be.'],
  ['1f8b', 'not_text', 'It is compressed with gzip. Unpack it first.'],
  ['d0cf11', 'not_text', 'It is an old Excel workbook. Save it as .xlsx or CSV.'],
  ['4f626a01', 'not_text', 'It is Avro. Set format to avro.'],
  ['5041523115', 'not_text', 'It is Parquet. Set format to parquet.'],
  ['28b52f', 'not_text', 'It is compressed with Zstandard. Unpack it first.'],
  ['504b03', 'not_text', 'It is a zip archive or a workbook. Unpack it, or set format to xlsx.'],
];

function refuseOtherContent(head: Buffer): void {
  const start = head.toString('hex', 0, 5);
  const found = SIGNATURES.find((signature) => start.startsWith(signature[0]));
  if (found) throw new FormatError(found[1], found[2]);
}

/** The reading half of every text format. `source` starts at `from`. With a skipper, a record that is too large fails alone. */
export async function* cutPieces<State extends Json>(
  source: ByteSource,
  from: Cursor,
  cutter: Cutter<State>,
  skipperFor?: (state: State | undefined) => Skipper | undefined,
): AsyncIterable<ReadPiece> {
  const input = new ReadBuffer(source);
  let { offset, line } = from;
  let state = from.state as State | undefined;
  const warnings: Warning[] = [];

  while (offset === 0 && input.bytes.length < BOM.length && !input.isLast) await input.fill();
  if (offset === 0) refuseOtherContent(input.bytes);
  if (offset === 0 && BOM.every((byte, at) => input.bytes[at] === byte)) {
    input.skip(BOM.length);
    offset = BOM.length;
  }

  for (;;) {
    const { bytes } = input;
    const isPaused = input.isLast && source.isGrowing === true;
    const isLast = input.isLast && !isPaused;
    const isFull = bytes.length > MAX_RECORD_BYTES;
    const cut = cutter({ bytes, line, state, isLast, isFull, isIdle: isPaused || (source.isIdle ?? false), isPaused });
    if (!cut) {
      if (isLast || (isPaused && !isFull)) return;
      if (isFull) {
        const skipper = skipperFor?.(state);
        if (!skipper)
          throw new FormatError('record_too_large', `The record on line ${line} is ${OVER_THE_LIMIT}. Split it.`);
        const start = new Uint8Array(bytes.subarray(0, KEPT_BYTES));
        const skipped = await skipRecord(input, skipper);
        const next = { offset: offset + skipped.length, line: line + skipped.lines, state };
        yield { bytes: start, line, detail: OVERSIZE, next };
        ({ offset, line } = next);
        continue;
      }
      await input.fill().catch((error) => {
        throw error instanceof FormatError ? atLine(error, line + countLines(bytes)) : error;
      });
      continue;
    }
    const next = { offset: offset + cut.length, line: line + cut.lines, state: cut.state };
    warnings.push(...[cut.warning ?? []].flat());
    if (cut.detail === undefined) input.skip(cut.length);
    else yield { bytes: input.take(cut.length), line, detail: cut.detail, next, warning: warnings.shift() };
    // A piece has room for one.
    while (cut.detail !== undefined && warnings.length > 0)
      yield { bytes: Buffer.alloc(0), line: next.line, detail: cut.detail, next, warning: warnings.shift() };
    ({ offset, line, state } = next);
  }
}

async function skipRecord(input: ReadBuffer, skipper: Skipper): Promise<{ length: number; lines: number }> {
  const skipped = { length: 0, lines: 0 };
  for (;;) {
    const end = skipper(input.bytes);
    const passed = input.bytes.subarray(0, end < 0 ? undefined : end);
    skipped.length += passed.length;
    skipped.lines += countLines(passed);
    input.skip(passed.length);
    if (end >= 0 || input.isLast) return skipped;
    await input.fill();
  }
}

export function countLines(bytes: Buffer): number {
  let count = 0;
  for (let at = bytes.indexOf(0x0a); at >= 0; at = bytes.indexOf(0x0a, at + 1)) count++;
  return count;
}

/** A source's message may be the second half of a sentence that starts with the place. */
function atLine({ code, message }: FormatError, line: number): FormatError {
  return new FormatError(code, /^[a-z]/.test(message) ? `On line ${line}, ${message}` : message);
}
