import { buffer } from 'node:stream/consumers';

// What a place that holds files supplies. Patterns, watching, formats, resuming, rolling and publishing are built on it.

export interface FileInfo {
  kind: 'file' | 'folder' | 'other';
  size: number;
  /** When its content was last written, in milliseconds since 1970. */
  modified: number;
  /** When anything of it last changed, such as its name. The same as `modified` where that is not known. */
  changed: number;
  /** No other file or folder has it at the same time. Where it outlasts a rename, a watched file is followed. */
  id: string;
}

export interface OpenFile {
  /** As it was when it was opened. */
  info: FileInfo;
  /** Fills `target` from a position, as far as the file goes, and gives the number of bytes. */
  read(target: Uint8Array, position: number): Promise<number>;
  /** What `read` reads from, as it is now. That is `info` for as long as it gives the content that was opened. */
  stat(): Promise<FileInfo>;
  close(): Promise<void>;
}

export type Entry = { path: string; kind: FileInfo['kind'] };

/** Paths are full ones, such as `/in/a.csv` or `s3://bucket/in/a.csv`. Links are followed. Errors are Faults or Node's own. */
export interface FileSystem {
  /** The full form of a path. Throws if the flow may not touch it. */
  resolve(given: string): string;
  /** Undefined if nothing is there. */
  stat(path: string): Promise<FileInfo | undefined>;
  /** What lies directly in a folder, in any order. Undefined if there is no such folder. */
  list(folder: string): Promise<Entry[] | undefined>;
  open(file: string): Promise<OpenFile>;
  /**
   * The local path beside which a file is written until it is complete. Committed records wait there, so it must be the
   * same, and still be there, after a restart. For a local file it is the file's own path.
   */
  draftOf(file: string): string;
  /** Makes a complete local file appear at `file`, durably, and whole or not at all. It may be repeated after a crash. */
  finish(draft: string, file: string): Promise<void>;
  remove(file: string): Promise<void>;
}

/** Only local files can be appended to, or be streams. */
export const isLocal = (files: FileSystem, file: string): boolean => files.draftOf(file) === file;

/** The bytes from `start` up to `end`, or as far as the file goes. */
export async function* bytesOf(
  files: FileSystem,
  file: string,
  { start = 0, end = Number.POSITIVE_INFINITY, signal }: { start?: number; end?: number; signal?: AbortSignal } = {},
): AsyncIterable<Buffer> {
  if (end <= start) return;
  const open = await files.open(file);
  try {
    for (let at = start; at < end; ) {
      signal?.throwIfAborted();
      const bytes = Buffer.allocUnsafe(Math.min(end - at, 2 ** 20, Math.max(open.info.size - at, 4096)));
      const length = await open.read(bytes, at);
      if (length === 0) return;
      at += length;
      yield bytes.subarray(0, length);
    }
  } finally {
    await open.close();
  }
}

export async function sliceOf(files: FileSystem, file: string, start: number, end: number): Promise<Buffer> {
  return buffer(bytesOf(files, file, { start: Math.max(0, start), end }));
}
