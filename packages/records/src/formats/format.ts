import type { Batch } from '../batch/index.ts';
import type { DecimalMark } from '../convert.ts';
import type { Json } from '../value.ts';

/** A reason why the rest of a file cannot be read or written. Its message does not name the file. */
export class FormatError extends Error {
  override name = 'FormatError';

  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** UTF-8 bytes from a file or a stream. */
export interface ByteSource {
  /** Waits for at least one byte, and says how many it put in `target`. Zero is the end. */
  read(target: Uint8Array): Promise<number>;
  /** The last read took all there was, and more may be long in coming. */
  isIdle?: boolean;
}

export interface ReadOptions {
  delimiter?: string;
  /** Default true. */
  header?: boolean;
  headerLine?: number;
  /** Default true. */
  quotes?: boolean;
  trim?: boolean;
}

export interface WriteOptions {
  delimiter?: string;
  decimalMark?: DecimalMark;
  /** Default true. */
  escapeFormulas?: boolean;
  bom?: boolean;
}

/** A place between two records. `state` is whatever else the format must know to go on from there. */
export type Cursor = { offset: number; line: number; state?: Json };

export const START: Cursor = { offset: 0, line: 1 };

/** Whole records, not yet decoded. */
export interface Piece<Detail = unknown> {
  /** In a buffer that nothing else uses. */
  bytes: Uint8Array;
  /** The line that it starts on. */
  line: number;
  detail: Detail;
}

export interface ReadPiece extends Piece {
  next: Cursor;
  /** What the user should know about how the file was read. */
  warning?: string;
}

export interface Unreadable {
  line: number;
  code: string;
  reason: string;
  bytes: Buffer;
}

export interface DecodedPiece {
  /** With the attribute `file.line`. */
  records: Batch;
  unreadable: Unreadable[];
}

export interface Encoded<Detail = unknown> {
  bytes: Uint8Array;
  detail?: Detail;
}

/** `Layout` is what a writer must remember of a file's content. It is undefined while the file is empty. */
export interface Format<Layout extends Json = Json> {
  /** Cuts the bytes that follow `from` into pieces. It runs in the main thread, so it does as little as it can. */
  read(source: ByteSource, from: Cursor, options: ReadOptions): AsyncIterable<ReadPiece>;
  decode(piece: Piece, options: ReadOptions): DecodedPiece;

  /** Knows nothing of the file, so it runs in any thread. */
  encode(batch: Batch, options: WriteOptions): Encoded;
  /** The bytes that add at least one encoded record to a file. */
  add(encoded: Encoded, layout: Layout | undefined, options: WriteOptions): { parts: Uint8Array[]; layout: Layout };
  /** What ends a file. */
  end?(layout: Layout | undefined): string;
  /** The layout of a file that is to be appended to, from its first bytes. Absent if appending is impossible. */
  adopt?(head: Buffer, options: WriteOptions): Layout;
  /** For formats in which a late record can change how the file must start. */
  rewriting?: {
    isNeeded(layout: Layout): boolean;
    rewrite(source: ByteSource, layout: Layout, options: WriteOptions): AsyncIterable<Uint8Array>;
    layoutAfter(layout: Layout): Layout;
  };
}
