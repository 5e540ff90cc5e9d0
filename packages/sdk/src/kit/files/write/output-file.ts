import { type FileHandle, open, truncate } from 'node:fs/promises';
import type { ByteSource } from '@millrace/records/formats';
import { fileSource } from '../read/open-input.ts';
import type { Range } from './announcement.ts';

const TAIL_BYTES = 48;

/** How long a file is and how it ends: enough to tell later that it is still the same one. */
export type Extent = { length: number; tail: string };

export const EMPTY: Extent = { length: 0, tail: '' };

/** An open file that only ever grows at its end, or is cut back. */
export class OutputFile {
  private constructor(
    readonly path: string,
    readonly handle: FileHandle,
    /** Tells this file from any other that exists at the same time, whatever it is renamed to. */
    readonly id: string,
    public length: number,
    private tail: Buffer,
  ) {}

  static async open(file: string, mode?: number): Promise<OutputFile> {
    const handle = await open(file, 'a+', mode);
    const { ino, size } = await handle.stat({ bigint: true });
    const length = Number(size);
    return new OutputFile(file, handle, `${ino}`, length, await tailOf(handle, length));
  }

  static async using<Result>(file: string, use: (open: OutputFile) => Promise<Result>): Promise<Result> {
    const open = await OutputFile.open(file);
    return use(open).finally(() => open.handle.close());
  }

  get extent(): Extent {
    return { length: this.length, tail: this.tail.toString('base64') };
  }

  get endsWithLineEnd(): boolean {
    return this.tail.at(-1) === 0x0a;
  }

  /** Whether the file starts with the content that the extent was taken of. */
  async holds({ length, tail }: Extent): Promise<boolean> {
    return this.length >= length && (await tailOf(this.handle, length)).toString('base64') === tail;
  }

  async extentAt(length: number): Promise<Extent> {
    return length === this.length
      ? this.extent
      : { length, tail: (await tailOf(this.handle, length)).toString('base64') };
  }

  /** Fewer bytes, if the file ends before. */
  async read(at: number, length: number): Promise<Buffer> {
    const bytes = Buffer.allocUnsafe(Math.max(0, Math.min(length, this.length - at)));
    return bytes.subarray(0, (await this.handle.read(bytes, 0, bytes.length, at)).bytesRead);
  }

  source({ at, length }: Range): ByteSource {
    const read = async (target: Uint8Array, position: number): Promise<number> =>
      (await this.handle.read(target, 0, target.length, position)).bytesRead;
    return fileSource({ read }, at, at + length);
  }

  async cutTo(length: number): Promise<void> {
    // Windows refuses to cut a file through a handle that appends.
    await (process.platform === 'win32' ? truncate(this.path, length) : this.handle.truncate(length));
    this.length = length;
    this.tail = await tailOf(this.handle, length);
  }

  async add(bytes: Uint8Array): Promise<void> {
    for (let done = 0; done < bytes.length; ) done += (await this.handle.write(bytes, done)).bytesWritten;
    this.length += bytes.length;
    this.tail = Buffer.concat([this.tail, bytes.subarray(-TAIL_BYTES)]).subarray(-TAIL_BYTES);
  }

  /** Adds to a file that others may add to at the same moment, and gives the place where the bytes have landed. */
  async addAmongOthers(bytes: Buffer): Promise<number> {
    const from = this.length;
    await this.add(bytes);
    await this.refresh();
    if (this.length === from + bytes.length) return from;
    return from + Math.max(0, (await this.read(from, this.length - from)).indexOf(bytes));
  }

  /** Takes in what other programs have added. */
  async refresh(): Promise<void> {
    const { size } = await this.handle.stat();
    if (size === this.length) return;
    this.length = size;
    this.tail = await tailOf(this.handle, size);
  }
}

async function tailOf(handle: FileHandle, length: number): Promise<Buffer> {
  const tail = Buffer.alloc(Math.min(TAIL_BYTES, length));
  await handle.read(tail, 0, tail.length, length - tail.length);
  return tail;
}
