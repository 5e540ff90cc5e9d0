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
  /** Where a file is only ever replaced whole: text that changes with its content. It counts for more than its times. */
  version?: string | undefined;
}

/** Tells one content of a file from another of the same size. */
export const editionOf = (info: FileInfo): string | number => info.version ?? info.modified;

/** Changes whenever anything of a file does. */
export const stampPartsOf = ({ size, modified, changed, version }: FileInfo): (string | number)[] =>
  version === undefined ? [size, modified, changed] : [size, version];

export interface OpenFile {
  /** As it was when it was opened. */
  info: FileInfo;
  /** Fills `target` from a position, as far as the file goes, and gives the number of bytes. */
  read(target: Uint8Array, position: number): Promise<number>;
  /** What `read` reads from, as it is now. That is `info` for as long as it gives the content that was opened. */
  stat(): Promise<FileInfo>;
  close(): Promise<void>;
}

/** `info` is given where a listing has it at no further cost. */
export type Entry = { path: string; kind: FileInfo['kind']; info?: FileInfo };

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
  /**
   * Makes a complete local file appear at `file`, durably, and whole or not at all. The draft is gone once it has. A file
   * that `isNew` must not take another's place, which on a server no partial file has reserved.
   */
  finish(draft: string, file: string, isNew?: boolean): Promise<void>;
  /** Settles whatever `finish` was doing at a crash. A writer calls it first. */
  recover(): Promise<void>;
  /** These two act only on this `version`, where there is such a thing. */
  remove(file: string, version?: string): Promise<void>;
  /** To a free name on the same machine or server. */
  move(file: string, to: string, version?: string): Promise<void>;
  close(): Promise<void>;
}

export function fileInMemory(info: FileInfo, bytes: Buffer): OpenFile {
  const read = async (target: Uint8Array, at: number): Promise<number> =>
    at < bytes.length ? bytes.copy(target, 0, at) : 0;
  return { info, read, stat: async () => info, close: async () => {} };
}

/** For one look at many files: what a listing has told is not asked again. */
export function trustingListings(files: FileSystem): FileSystem {
  const known = new Map<string, FileInfo>();
  return {
    ...files,
    stat: async (file) => known.get(file) ?? files.stat(file),
    async list(folder) {
      const entries = await files.list(folder);
      for (const { path, info } of entries ?? []) if (info?.kind === 'file') known.set(path, info);
      return entries;
    },
  };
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
