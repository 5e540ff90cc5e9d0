import { crc32 } from 'node:zlib';
import { Fault } from '../../../index.ts';
import type { FileInfo, OpenFile } from '../file-system.ts';

/** How much of the file's end is noted at the start, to know that it still ends a record there. */
const END_BYTES = 4096;

/** The first bytes of a file, by their CRC-32. */
export type Prefix = { length: number; checksum: number };

interface Read extends Prefix {
  position: number;
  /** What its checksum starts from, which is that of all bytes before it if it is a part of the prefix. */
  seed: number;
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
  private last: FileInfo;
  /** A format's library may take a failed read for damage. */
  private failure: unknown;

  /** `prefix` is what has been read from the start with no gap, also before an interruption. */
  constructor(
    private readonly path: string,
    private readonly file: OpenFile,
    public prefix: Prefix = { length: 0, checksum: 0 },
  ) {
    this.last = file.info;
  }

  async noteEnd(): Promise<void> {
    const start = this.file.info.size - END_BYTES;
    if (start > 0) await this.read(Buffer.allocUnsafe(END_BYTES), start);
  }

  read(target: Uint8Array, position: number): Promise<number> {
    return this.readAndCompare(target, position).catch((error) => {
      this.failure ??= error;
      throw error;
    });
  }

  /** Throws unless every read has worked, and all that was read is still there. */
  async check(): Promise<void> {
    const { info } = this.file;
    if (this.failure) throw this.failure;
    if (info.size > 0 && (await this.hasChangedSince(info))) await this.compare(this.reads);
  }

  private async readAndCompare(target: Uint8Array, position: number): Promise<number> {
    const length = await this.file.read(target, position);
    // Files that the system makes up as they are read claim a size of zero, and differ each time.
    if (this.file.info.size === 0) return length;
    // A live log changes at every read, so only a few places are compared until the end.
    if (await this.hasChangedSince(this.last)) await this.compare([...this.reads.slice(0, 3), ...this.reads.slice(-1)]);
    const { prefix } = this;
    const apart = position > prefix.length ? length : Math.min(length, prefix.length - position);
    if (apart > 0) this.note(target.subarray(0, apart), position, 0);
    if (apart < length) {
      const checksum = this.note(target.subarray(apart, length), prefix.length, prefix.checksum);
      this.prefix = { length: position + length, checksum };
    }
    return length;
  }

  private note(bytes: Uint8Array, position: number, seed: number): number {
    const checksum = crc32(bytes, seed);
    this.reads.push({ position, length: bytes.length, seed, checksum });
    return checksum;
  }

  private async hasChangedSince(before: FileInfo): Promise<boolean> {
    const { file } = this;
    const now = await file.stat();
    if (now.size < this.last.size) throw inputChanged(this.path, 'was cut short');
    if (now.size === file.info.size && now.modified !== file.info.modified && (await file.stat()).size === now.size)
      throw inputChanged(this.path, 'was overwritten');
    this.last = now;
    return now.size !== before.size || now.changed !== before.changed;
  }

  private async compare(reads: Read[]): Promise<void> {
    for (const { position, length, seed, checksum } of reads) {
      const bytes = Buffer.allocUnsafe(length);
      const found = bytes.subarray(0, await this.file.read(bytes, position));
      if (crc32(found, seed) !== checksum) throw inputChanged(this.path, 'was overwritten');
    }
  }
}
