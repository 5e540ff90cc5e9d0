import type { Batch } from '../batch/index.ts';
import type { DecimalMark } from '../convert.ts';
import type { FieldPath } from '../path.ts';
import type { Json, JsonObject } from '../value.ts';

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

export interface RandomAccess {
  size: number;
  /** In an ArrayBuffer of its own. */
  slice(start: number, end: number): Promise<Buffer>;
}

/** Bytes from a file or a stream. For the formats that are not `isRaw`, they are UTF-8. */
export interface ByteSource {
  /** Waits for at least one byte, and says how many it put in `target`. Zero is the end. */
  read(target: Uint8Array): Promise<number>;
  /** The last read took all there was, and more may be long in coming. */
  isIdle?: boolean;
  /** The last read is known to have reached the end. */
  isEnded?: boolean;
  /** More may be added later, so reading ends before a record that is not known to be whole. */
  isGrowing?: boolean | undefined;
  /** A format that needs one of these two holds a source that lacks it in memory. */
  whole?: RandomAccess;
  fromStart?(): AsyncIterable<Uint8Array>;
}

export interface RdfOptions {
  baseIri?: string;
  /** For JSON-LD, before any context of its own. */
  context?: JsonObject;
  /** The JSON-LD context at a URL, or undefined if the user has not asked for that one. */
  fetchContexts?(url: string): Promise<unknown>;
}

export interface ReadOptions extends RdfOptions {
  /** For RDF. Default: subject, unless the document is an SDS message. */
  recordPer?: 'subject' | 'document';
  /** Where the bytes are from, which keeps the blank nodes of two documents apart. */
  origin?: string;
  delimiter?: string;
  /** Default true. */
  header?: boolean;
  headerLine?: number;
  /** Default true. */
  quotes?: boolean;
  /** In CSV, what makes the next character an ordinary one. */
  escape?: string;
  trim?: boolean;
  /** A table's last row is a record even if it only adds up the others. */
  keepTotals?: boolean;
  encoding?: string;
  recordsPath?: FieldPath;
  recordElement?: string;
  /** XML elements that are lists even where they occur once. */
  lists?: string[];
  sheet?: string;
  /** For dates that name no zone. Default UTC. */
  timeZone?: string;
}

export interface WriteOptions extends RdfOptions {
  delimiter?: string;
  decimalMark?: DecimalMark;
  /** Default true. */
  escapeFormulas?: boolean;
  bom?: boolean;
  rootElement?: string;
  recordElement?: string;
  sheet?: string;
  /** The zone in which a workbook shows dates. Default UTC. */
  timeZone?: string;
}

/** A place between two records. `state` is whatever else the format must know to go on from there. */
export type Cursor = { offset: number; line: number; state?: Json };

export const START: Cursor = { offset: 0, line: 1 };

/** Whole records, not yet decoded. */
export interface Piece<Detail = unknown> {
  /** If they fill most of their ArrayBuffer, nothing else uses that. */
  bytes: Uint8Array;
  /** The line that it starts on. */
  line: number;
  detail: Detail;
}

export type Warning = { code: string; message: string };

export interface ReadPiece extends Piece {
  next: Cursor;
  /** What the user should know about how the file was read. */
  warning?: Warning;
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

export type Refusal = [index: number, reason: { code: string; message: string }];

export interface Encoded<Detail = unknown> {
  bytes: Uint8Array;
  detail?: Detail;
}

/** `Layout` is what a writer must remember of a file's content. It is undefined while the file is empty. */
export interface Format<Layout extends Json = Json, Records = Batch> {
  /** Cuts the bytes that follow `from` into pieces. It runs in the main thread, so it does as little as it can. */
  read(source: ByteSource, from: Cursor, options: ReadOptions): AsyncIterable<ReadPiece>;
  decode(piece: Piece, options: ReadOptions): DecodedPiece;

  /** The records that the format cannot hold, which must not be encoded. */
  refusals?(batch: Records): Iterable<Refusal>;
  /** Instead of `refusals`, for a format that encodes other records than it is given. The refused ones are left out. */
  prepare?(batch: Records, options: WriteOptions): Promise<{ records: Batch; refusals: Refusal[] }>;
  /** Knows nothing of the file, so it runs in any thread. */
  encode(batch: Records, options: WriteOptions): Encoded;
  /** The bytes that add at least one encoded record to a file. */
  add(encoded: Encoded, layout: Layout | undefined, options: WriteOptions): { parts: Uint8Array[]; layout: Layout };
  /** What ends a file. */
  end?(layout: Layout | undefined, options: WriteOptions): string | Uint8Array;
  /** What to add to a file with no records, if it is made by `rewriting` all the same. */
  empty?(): Encoded;
  /** What ends a last line that someone left open. Default: a line feed. */
  lineEnd?: Uint8Array;
  /** The layout of a file that is to be appended to, from its first bytes. Absent if appending is impossible. */
  adopt?(head: Buffer, options: WriteOptions): Layout;
  /** For formats in which a late record can change how the file must start, or that are made at the end. */
  rewriting?: {
    isNeeded(layout: Layout): boolean;
    /** Where the format can be appended to, it also takes rows without the header, or a layout that the file once had. */
    rewrite(source: ByteSource, layout: Layout, options: WriteOptions, isHeadless?: boolean): AsyncIterable<Uint8Array>;
    layoutAfter?(layout: Layout): Layout;
  };
}
