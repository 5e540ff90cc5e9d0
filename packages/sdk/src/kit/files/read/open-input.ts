import { constants, createReadStream, open as openDescriptor } from 'node:fs';
import { stat } from 'node:fs/promises';
import { Socket } from 'node:net';
import { addAbortSignal, type Readable } from 'node:stream';
import { promisify } from 'node:util';
import { type ByteSource, chunksOf, FormatError, isGzip, isRaw, sourceOf, unpacked } from '@millrace/records/formats';
import type { FileInfo, FileSystem, OpenFile } from '../file-system.ts';
import { GuardedFile, type Prefix } from './change-guard.ts';
import type { Input, InputFormat } from './inputs.ts';

export interface OpenInput {
  source: ByteSource;
  /** A stream has neither of these. */
  info?: FileInfo;
  guard?: GuardedFile;
  close(): unknown;
}

export interface Opening {
  /** It counts unpacked bytes of UTF-8, whatever the file's encoding. */
  offset?: number;
  encoding?: string | undefined;
  /** How much of the file to read. Default: what it has now. */
  size?: number | undefined;
  prefix?: Prefix | undefined;
  signal?: AbortSignal | undefined;
}

type Reader = Pick<OpenFile, 'read'>;

/** The bytes of an open file from `start` up to `end`. */
export function fileSource(file: Reader, start: number, end: number): ByteSource {
  let position = start;
  return {
    isEnded: false,
    async read(target) {
      const bytesRead = await file.read(target.subarray(0, end - position), position);
      if (bytesRead === 0 && position < end && end !== Number.POSITIVE_INFINITY) {
        throw new FormatError('input_changed', 'the file ends: it was cut short while it was being read.');
      }
      position += bytesRead;
      this.isEnded = position >= end;
      return bytesRead;
    },
  };
}

async function openStream(path: string): Promise<Readable> {
  if (path === '-' || path === '/dev/stdin') return process.stdin;
  if (!(await stat(path)).isFIFO()) return createReadStream(path);
  // Read as a file, a pipe that nobody writes to would hold a thread, and with it the process, for ever.
  const fd = await promisify(openDescriptor)(path, constants.O_RDONLY | constants.O_NONBLOCK);
  return new Socket({ fd, writable: false });
}

async function fill(bytes: Buffer, file: Reader, start: number): Promise<Buffer> {
  const source = fileSource(file, start, start + bytes.length);
  for (let filled = 0; filled < bytes.length; ) filled += await source.read(bytes.subarray(filled));
  return bytes;
}

/** The encoding to convert from before the format gets the bytes, if any. */
export const encodingFor = (format: InputFormat, encoding = 'utf-8'): string | undefined =>
  format === 'zip' || isRaw(format) || /^utf-?8$/i.test(encoding) ? undefined : encoding;

export async function openInput(
  files: FileSystem,
  { path, format, isStream }: Input,
  { offset = 0, encoding, size: knownSize, prefix, signal }: Opening = {},
): Promise<OpenInput> {
  const other = encodingFor(format, encoding);
  if (isStream) {
    const stream = await openStream(path);
    if (signal) addAbortSignal(signal, stream);
    return { source: sourceOf(stream, other, offset), close: () => stream.destroy() };
  }
  const file = await files.open(path);
  const close = (): Promise<void> => file.close();
  try {
    const guard = new GuardedFile(path, file, prefix);
    await guard.noteEnd();
    // What is added during the run is left out, or a flow that appends to its own input would never end.
    const size = knownSize ?? file.info.size;
    // Files that the system makes up as they are read claim a size of zero.
    const end = knownSize ?? (size || Number.POSITIVE_INFINITY);
    const chunks = (): AsyncIterable<Uint8Array> => chunksOf(fileSource(guard, 0, end), end || 1);
    const isPacked = isGzip(await fill(Buffer.allocUnsafe(Math.min(2, size)), guard, 0));
    const source = isPacked || other ? sourceOf(chunks(), other, offset) : fileSource(guard, offset, end);
    source.fromStart = () => unpacked(chunks());
    const slice = (start: number, stop: number): Promise<Buffer> =>
      fill(Buffer.allocUnsafeSlow(Math.min(stop, size) - start), guard, start);
    if (!isPacked) source.whole = { size, slice };
    return { source, close, guard, info: file.info };
  } catch (error) {
    await close();
    throw error;
  }
}
