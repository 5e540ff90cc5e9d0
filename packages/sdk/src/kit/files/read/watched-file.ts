import { createHash, type Hash } from 'node:crypto';
import { crc32 } from 'node:zlib';
import { type Cursor, gunzip } from '@millrace/records/formats';
import { concernsAllFiles } from '../file-fault.ts';
import { bytesOf, type FileSystem, sliceOf, stampPartsOf } from '../file-system.ts';
import type { InputFormat } from './inputs.ts';

/** Up to this size, a file that has grown is compared whole. A large log would be read again with every line. */
const COMPARED_WHOLE = 2 ** 20;
const EDGE_BYTES = 4096;

/** A file as it was at one look. */
export interface Snapshot {
  stamp: string;
  /** It stays the same when the file is renamed. */
  id: string;
  size: number;
  modified: number;
  /** It was renamed or given its times after its last write, as senders do with a file that is complete. */
  isHandedOver: boolean;
  /** It is in a store where files appear only whole, so there is nothing to wait for. */
  isComplete: boolean;
}

/** What is kept of a file for as long as it is there. An earlier release kept no `id` and no `modified`. */
export type ReadState = {
  stamp: string;
  id?: string;
  size: number;
  modified?: number;
  /** Of its first `size` bytes. Absent if it could not be opened. */
  digest?: string;
  cursor: Cursor;
  isDone: boolean;
  /** It is done because it was read to its end, and not because it cannot be read. */
  isWhole?: boolean;
  goneSince?: number;
  /** It has been added to after it had come to rest, so a last line with no end is not its last word. */
  isLive?: boolean;
  hasRested?: boolean;
  /** Where a last line with no end began and ended, if it was delivered all the same. */
  openLine?: { from: Cursor; size: number };
  /** The user has been told that its last line waits. */
  isWarned?: boolean;
  /** For a file that is followed under another name: the watched path that it had. */
  rotatedFrom?: string;
  format?: InputFormat;
  /** The table that the file held before it was emptied, since its writer does not repeat the header. */
  table?: Cursor['state'];
};

export async function snapshotOf(files: FileSystem, file: string): Promise<Snapshot | undefined> {
  const info = await files.stat(file).catch(unlessTemporary);
  if (!info) return undefined;
  const { size, id, modified, changed, version } = info;
  const isComplete = version !== undefined;
  const isHandedOver = changed > modified || isComplete;
  return { stamp: stampPartsOf(info).join(' '), id, size, modified, isHandedOver, isComplete };
}

/** For `catch`: what cannot be looked at counts as absent, but not during an outage. */
export function unlessTemporary(error: unknown): undefined {
  if (concernsAllFiles(error)) throw error;
}

async function hashed(hash: Hash, chunks: AsyncIterable<Uint8Array>, length = Number.POSITIVE_INFINITY): Promise<Hash> {
  let left = length;
  for await (const chunk of chunks) {
    hash.update(chunk.subarray(0, Math.min(left, chunk.length)));
    left -= chunk.length;
    if (left <= 0) break;
  }
  return hash;
}

const digestOf = (hash: Hash): string => hash.copy().digest('base64url');

export const EMPTY_DIGEST = digestOf(createHash('sha256'));

/** Tells whether files still start with what was taken of them. */
export class Digests {
  /** By file id, the hash of a large file as far as it was taken. */
  private readonly large = new Map<string, { hash: Hash; size: number; edges: number }>();

  constructor(
    private readonly files: FileSystem,
    private readonly signal: AbortSignal,
  ) {}

  /** The digest of the file as it was in the snapshot, and whether it starts with what was taken. */
  async compare(
    file: string,
    { id, size }: Snapshot,
    taken?: ReadState,
  ): Promise<{ digest: string; continues: boolean }> {
    const from = taken && taken.size <= size ? taken.size : 0;
    const known = this.large.get(id);
    const isKnown = known?.size === from && from < size && known.edges === (await this.edgesOf(file, from));
    const hash = isKnown ? known.hash.copy() : await hashed(createHash('sha256'), this.bytesOf(file, 0, from));
    const continues = from === taken?.size && digestOf(hash) === taken.digest;
    await hashed(hash, this.bytesOf(file, from, size));
    if (size > COMPARED_WHOLE) this.large.set(id, { hash, size, edges: await this.edgesOf(file, size) });
    return { digest: digestOf(hash), continues };
  }

  /** Whether a file starts with what was taken of another, also if it is that file's compressed copy. */
  async isCopy(file: string, { size, digest }: ReadState, isPacked: boolean): Promise<boolean> {
    const chunks = isPacked ? gunzip(this.bytesOf(file)) : this.bytesOf(file, 0, size);
    const hash = await hashed(createHash('sha256'), chunks, size).catch(unlessTemporary);
    return hash !== undefined && digestOf(hash) === digest;
  }

  forget(id: string | undefined): void {
    if (id !== undefined) this.large.delete(id);
  }

  private bytesOf(file: string, start?: number, end?: number): AsyncIterable<Buffer> {
    return bytesOf(this.files, file, { start, end, signal: this.signal });
  }

  private async edgesOf(file: string, size: number): Promise<number> {
    const head = await sliceOf(this.files, file, 0, EDGE_BYTES);
    return crc32(await sliceOf(this.files, file, size - EDGE_BYTES, size), crc32(head));
  }
}
