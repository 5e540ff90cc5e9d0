import { constants, createReadStream, open as openDescriptor, readFileSync, statSync } from 'node:fs';
import { open, stat } from 'node:fs/promises';
import { Socket } from 'node:net';
import { addAbortSignal, type Readable } from 'node:stream';
import { promisify } from 'node:util';
import { type ByteSource, chunksOf, FormatError, isGzip, isRaw, sourceOf, unpacked } from '@millrace/records/formats';
import { GuardedFile } from './change-guard.ts';
import type { Input } from './inputs.ts';

export interface OpenInput {
  source: ByteSource;
  /** Throws if the file has been overwritten since it was opened. */
  check?(): Promise<void> | undefined;
  close(): unknown;
}

/** Handing each call to another thread would take ten times as long as reading a file of this size at once. */
export const SMALL_FILE_BYTES = 64 * 1024;

interface OpenFile {
  read(target: Uint8Array, at: number, length: number, position: number): Promise<{ bytesRead: number }>;
  stat(): Promise<{ size: number }>;
  check?(): Promise<void>;
  close(): Promise<void>;
}

async function openFile(path: string, size = statSync(path).size): Promise<OpenFile> {
  if (size === 0 || size > SMALL_FILE_BYTES) return GuardedFile.of(path, await open(path));
  const bytes = readFileSync(path);
  return {
    read: async (target, at, length, position) => ({
      bytesRead: position < bytes.length ? bytes.copy(target, at, position, position + length) : 0,
    }),
    stat: async () => ({ size: bytes.length }),
    close: async () => {},
  };
}

/** The bytes of an open file from `start` up to `end`. */
export function fileSource(handle: OpenFile, start: number, end: number): ByteSource {
  let position = start;
  return {
    isEnded: false,
    async read(target) {
      const { bytesRead } = await handle.read(target, 0, Math.min(target.length, end - position), position);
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

async function fill(bytes: Buffer, handle: OpenFile, start: number): Promise<Buffer> {
  const source = fileSource(handle, start, start + bytes.length);
  for (let filled = 0; filled < bytes.length; ) filled += await source.read(bytes.subarray(filled));
  return bytes;
}

/** Opens an input at an offset, which counts unpacked bytes of UTF-8 whatever the file's encoding. */
export async function openInput(
  { path, format, isStream, recentSize }: Input,
  offset: number,
  encoding: string | undefined,
  signal: AbortSignal,
  knownSize?: number,
): Promise<OpenInput> {
  const other = isRaw(format) || /^utf-?8$/i.test(encoding ?? '') ? undefined : encoding;
  if (isStream) {
    const stream = addAbortSignal(signal, await openStream(path));
    return { source: sourceOf(stream, other, offset), close: () => stream.destroy() };
  }
  const handle = await openFile(path, recentSize);
  const close = (): Promise<void> => handle.close();
  try {
    // What is added during the run is left out, or a flow that appends to its own input would never end.
    const size = knownSize ?? (await handle.stat()).size;
    // Files that the system makes up as they are read claim a size of zero.
    const end = knownSize ?? (size || Number.POSITIVE_INFINITY);
    const chunks = (): AsyncIterable<Uint8Array> => chunksOf(fileSource(handle, 0, end), end || 1);
    const isPacked = isGzip(await fill(Buffer.allocUnsafe(Math.min(2, size)), handle, 0));
    const source = isPacked || other ? sourceOf(chunks(), other, offset) : fileSource(handle, offset, end);
    source.fromStart = () => unpacked(chunks());
    const slice = (start: number, stop: number): Promise<Buffer> =>
      fill(Buffer.allocUnsafeSlow(Math.min(stop, size) - start), handle, start);
    if (!isPacked) source.whole = { size, slice };
    return { source, close, check: () => handle.check?.() };
  } catch (error) {
    await close();
    throw error;
  }
}
