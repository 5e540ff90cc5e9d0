import { readSync } from 'node:fs';
import { type FileHandle, mkdir, open, readdir, rm, stat } from 'node:fs/promises';
import path from 'node:path';
import { crc32 } from 'node:zlib';
import type { Fault } from '@millrace/sdk';
import { syncFolder } from '@millrace/sdk/kit/files/sync-folder';
import { type DiskSpace, diskFull, writeFault } from './disk-space.ts';
import { DamagedEntry, type Log, type LogRef, type Segment } from './ports.ts';

const CHECKSUM_BYTES = 4;
/** A small entry that was just written is in memory, and a trip to the thread pool would be most of its cost. */
const SMALL_ENTRY = 32_768;
const SEGMENT_FILE = /^(\d+)\.log$/;

interface OpenSegment {
  id: number;
  file: FileHandle;
  length: number;
}

function ifMissing<T>(fallback: T): (error: NodeJS.ErrnoException) => T {
  return (error) => {
    if (error.code === 'ENOENT') return fallback;
    throw error;
  };
}

/** Append-only files. A writer never reopens one, so a torn tail is just garbage that nothing refers to. */
export class SegmentLog implements Log {
  private current: OpenSegment | undefined;

  constructor(
    private readonly folder: string,
    private readonly segmentBytes: number,
    private readonly space: DiskSpace,
  ) {}

  async append(entries: readonly Uint8Array[]): Promise<LogRef[]> {
    if (entries.length === 0) return [];
    if (this.current && this.current.length >= this.segmentBytes) await this.seal();
    this.current ??= await this.create().catch((error) => {
      throw writeFault(error, this.folder);
    });
    const segment = this.current;
    const start = segment.length;
    const parts: Uint8Array[] = [];
    const refs = entries.map((entry): LogRef => {
      const checksum = Buffer.allocUnsafe(CHECKSUM_BYTES);
      checksum.writeUInt32LE(crc32(entry));
      parts.push(checksum, entry);
      const offset = segment.length;
      segment.length += CHECKSUM_BYTES + entry.length;
      return [segment.id, offset, entry.length];
    });
    try {
      const { bytesWritten } = await segment.file.writev(parts, start);
      if (bytesWritten < segment.length - start) throw diskFull(this.fileOf(segment.id));
      await segment.file.datasync();
    } catch (error) {
      // After a failed sync the system may have dropped the pages, and a later sync would not say so.
      await this.seal();
      // Each try on a full disk would otherwise leave one more file.
      if (start === 0) await this.delete(segment.id);
      throw writeFault(error, this.fileOf(segment.id));
    }
    return refs;
  }

  async read([segment, offset, length]: LogRef): Promise<Buffer | undefined> {
    const buffer = Buffer.allocUnsafeSlow(CHECKSUM_BYTES + length);
    let bytesRead: number;
    if (segment === this.current?.id && length < SMALL_ENTRY) {
      bytesRead = readSync(this.current.file.fd, buffer, 0, buffer.length, offset);
    } else {
      const file = await open(this.fileOf(segment), 'r').catch(ifMissing(undefined));
      if (!file) return undefined;
      ({ bytesRead } = await file.read(buffer, 0, buffer.length, offset).finally(() => file.close()));
    }
    const entry = buffer.subarray(CHECKSUM_BYTES);
    if (bytesRead < buffer.length || buffer.readUInt32LE() !== crc32(entry)) {
      throw new DamagedEntry(this.fileOf(segment), `the checksum at byte ${offset} does not match`);
    }
    return entry;
  }

  async segments(): Promise<Segment[]> {
    const names = await readdir(this.folder).catch(ifMissing([]));
    const ids = names.flatMap((name) => SEGMENT_FILE.exec(name)?.[1] ?? []).map(Number);
    const found = await Promise.all(
      ids.map(async (id) => {
        const file = await stat(this.fileOf(id)).catch(ifMissing(undefined));
        return file ? [{ id, bytes: file.size, writtenAt: file.mtimeMs }] : [];
      }),
    );
    return found.flat().sort((a, b) => a.id - b.id);
  }

  async seal(): Promise<void> {
    const { current } = this;
    this.current = undefined;
    await current?.file.close();
  }

  async delete(segment: number): Promise<void> {
    if (segment === this.current?.id) await this.seal();
    await rm(this.fileOf(segment), { force: true });
  }

  shortage(): Fault | undefined {
    return this.space.shortage();
  }

  close(): Promise<void> {
    return this.seal();
  }

  private async create(): Promise<OpenSegment> {
    if (await mkdir(this.folder, { recursive: true })) {
      await Promise.all([syncFolder(path.dirname(this.folder)), syncFolder(path.resolve(this.folder, '../..'))]);
    }
    // The clock keeps an id from being used again after its segment has expired.
    const id = Math.max(Date.now(), ((await this.segments()).at(-1)?.id ?? 0) + 1);
    const file = await open(this.fileOf(id), 'wx+', 0o600);
    await syncFolder(this.folder).catch(async (error) => {
      await file.close();
      throw error;
    });
    return { id, file, length: 0 };
  }

  private fileOf(segment: number): string {
    return path.join(this.folder, `${segment}.log`);
  }
}
