import { type Cursor, type FormatName, loadFormat, type Piece, type ReadPiece, START } from '@millrace/records/formats';
import type { SourceContext } from '../../../index.ts';
import type { Change } from '../../changes/changes.ts';
import type { FileInfo, FileSystem } from '../file-system.ts';
import type { Prefix } from './change-guard.ts';
import type { Input, InputFormat } from './inputs.ts';
import { openInput } from './open-input.ts';
import type { ReadConfig } from './read-settings.ts';

/** What `decode` is told of a chunk. */
export interface Detail extends Omit<Piece, 'bytes'> {
  file: string;
  format: FormatName;
  change?: Change;
}

/** A place within one file. */
export type Place = {
  cursor: Cursor;
  /** What shows that a longer file still starts with what was read. An earlier release kept none. */
  read?: Prefix & {
    /** The file's size then. */
    size: number;
    /** Once reading has reached the file's end: the last cursor that knowing the end cannot have affected. */
    beforeEnd?: Cursor | undefined;
  };
};

/** What a source has at hand to read files. */
export interface Reading {
  files: FileSystem;
  config: ReadConfig;
  context: Pick<SourceContext, 'signal' | 'warn'>;
}

export interface Part {
  /** How much of the file to read, and whether more may come. */
  size?: number | undefined;
  isGrowing?: boolean;
  /** Having no records is nothing to warn of. */
  mayBeEmpty?: boolean;
  onOpen?(info: FileInfo | undefined): void;
}

/** Only a piece from an archive names its file and format. */
export type InputPiece = ReadPiece & Partial<Pick<Detail, 'file' | 'format'>>;

export type FilePiece = { bytes: Uint8Array; detail: Detail; place: Place };

/** The formats in which records can be added at a file's end without changing what the earlier ones mean. */
export const GROWING_FORMATS = new Set<InputFormat>(['jsonl', 'json', 'csv', 'tsv', 'lines']);

export const displayName = (path: string): string => (path === '-' ? 'standard input' : path);

/** Cuts a file into pieces of whole records, from a place on. */
export async function* readInput(
  reading: Reading,
  input: Input,
  from: Place = { cursor: START },
  part: Part = {},
): AsyncIterable<FilePiece> {
  const { files, config, context } = reading;
  const format = input.format === 'zip' ? undefined : await loadFormat(input.format);
  const name = displayName(input.path);
  const { source, info, guard, close } = await openInput(files, input, {
    offset: format ? from.cursor.offset : 0,
    encoding: config.encoding,
    size: part.size,
    prefix: from.read,
    signal: context.signal,
  });
  source.isGrowing = part.isGrowing;
  const size = part.size ?? info?.size ?? 0;
  const isTracked = guard && size > 0 && GROWING_FORMATS.has(input.format) && (from.read || from.cursor.offset === 0);
  const options = Object.assign({ origin: input.path }, config);
  let place = from;
  try {
    part.onOpen?.(info);
    const pieces: AsyncIterable<InputPiece> =
      format?.read(source, from.cursor, options) ??
      (await import('./archive.ts')).piecesOfArchive(reading, input.path, source, from.cursor);
    for await (const {
      bytes,
      line,
      detail,
      next,
      warning,
      file = input.path,
      format = input.format as FormatName,
    } of pieces) {
      if (warning) context.warn(warning.code, `${displayName(file)}: ${warning.message}`);
      const { cursor: last, read } = place;
      place = { cursor: next };
      if (isTracked) {
        const { length, checksum } = guard.prefix;
        place.read = { length, checksum, size, beforeEnd: length < size ? undefined : (read?.beforeEnd ?? last) };
      }
      yield { bytes, detail: { line, detail, file, format }, place };
    }
    await guard?.check();
  } catch (error) {
    // What looks like damage may be the seam between old and new content.
    await guard?.check();
    throw error;
  } finally {
    await close();
  }
  if (place.cursor === START && !part.mayBeEmpty) context.warn('no_records', `There are no records in ${name}.`);
}
