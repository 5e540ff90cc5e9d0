import { constants, createReadStream, open as openDescriptor } from 'node:fs';
import { type FileHandle, open, stat } from 'node:fs/promises';
import { Socket } from 'node:net';
import { addAbortSignal, type Readable } from 'node:stream';
import { promisify } from 'node:util';
import { type ByteSource, FormatError, StreamSource, toUtf8 } from '@millrace/records/formats';
import type { Input } from './inputs.ts';

export interface OpenInput {
  source: ByteSource;
  close(): unknown;
}

/** The bytes of an open file from `start` up to `end`. */
export function fileSource(handle: FileHandle, start: number, end: number): ByteSource {
  let position = start;
  return {
    async read(target) {
      const { bytesRead } = await handle.read(target, 0, Math.min(target.length, end - position), position);
      if (bytesRead === 0 && position < end && end !== Number.POSITIVE_INFINITY) {
        throw new FormatError('input_changed', 'the file ends: it was cut short while it was being read.');
      }
      position += bytesRead;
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

/** Opens an input at an offset, which counts bytes of UTF-8 whatever the file's encoding. */
export async function openInput(
  { path, isStream }: Input,
  offset: number,
  encoding: string | undefined,
  signal: AbortSignal,
): Promise<OpenInput> {
  const isUtf8 = encoding === undefined || /^utf-?8$/i.test(encoding);
  if (isStream || !isUtf8) {
    const stream = addAbortSignal(signal, isStream ? await openStream(path) : createReadStream(path));
    return {
      source: new StreamSource(isUtf8 ? stream : toUtf8(stream, encoding), offset),
      close: () => stream.destroy(),
    };
  }
  const handle = await open(path);
  // What is added during the run is left out, or a flow that appends to its own input would never end.
  // Files that the system makes up as they are read claim a size of zero.
  const end = (await handle.stat()).size || Number.POSITIVE_INFINITY;
  return { source: fileSource(handle, offset, end), close: () => handle.close() };
}
