import type { Stats } from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import { crc32 } from 'node:zlib';
import { Fault } from '../../../index.ts';

/** How much of the file's end is noted at the start, to know that it still ends a record there. */
const END_BYTES = 4096;

interface Read {
  position: number;
  length: number;
  checksum: number;
}

export function inputChanged(file: string, how: string): Fault {
  const advice = 'Let whatever writes it finish, then run again or start over (--fresh on the command line).';
  return new Fault(
    'input_changed',
    `${file} ${how} while it was being read, so its records would not fit together. ${advice}`,
  );
}

/** An open file that refuses to give a mix of its old and new content. It may grow, be renamed or be removed. */
export class GuardedFile {
  private readonly reads: Read[] = [];
  private last: Stats;

  private constructor(
    private readonly path: string,
    private readonly handle: FileHandle,
    private readonly first: Stats,
  ) {
    this.last = first;
  }

  static async of(path: string, handle: FileHandle): Promise<GuardedFile> {
    const file = new GuardedFile(path, handle, await handle.stat());
    const length = Math.min(END_BYTES, file.first.size);
    await file.read(Buffer.allocUnsafe(length), 0, length, file.first.size - length).catch(async (error) => {
      await handle.close();
      throw error;
    });
    return file;
  }

  async read(target: Uint8Array, at: number, length: number, position: number): Promise<{ bytesRead: number }> {
    const { bytesRead } = await this.handle.read(target, at, length, position);
    // Files that the system makes up as they are read claim a size of zero, and differ each time.
    if (this.first.size === 0) return { bytesRead };
    // A live log changes at every read, so only a few places are compared until the end.
    if (await this.hasChangedSince(this.last)) await this.compare([...this.reads.slice(0, 3), ...this.reads.slice(-1)]);
    this.reads.push({ position, length: bytesRead, checksum: crc32(target.subarray(at, at + bytesRead)) });
    return { bytesRead };
  }

  async stat(): Promise<Stats> {
    return this.first;
  }

  /** Throws unless all that was read is still there. */
  async check(): Promise<void> {
    if (this.first.size > 0 && (await this.hasChangedSince(this.first))) await this.compare(this.reads);
  }

  close(): Promise<void> {
    return this.handle.close();
  }

  private async hasChangedSince(before: Stats): Promise<boolean> {
    const now = await this.handle.stat();
    if (now.size < this.last.size) throw inputChanged(this.path, 'was cut short');
    if (
      now.size === this.first.size &&
      now.mtimeMs !== this.first.mtimeMs &&
      (await this.handle.stat()).size === now.size
    )
      throw inputChanged(this.path, 'was overwritten');
    this.last = now;
    return now.size !== before.size || now.ctimeMs !== before.ctimeMs;
  }

  private async compare(reads: Read[]): Promise<void> {
    for (const { position, length, checksum } of reads) {
      const { buffer, bytesRead } = await this.handle.read(Buffer.allocUnsafe(length), 0, length, position);
      if (crc32(buffer.subarray(0, bytesRead)) !== checksum) throw inputChanged(this.path, 'was overwritten');
    }
  }
}
