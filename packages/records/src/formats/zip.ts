import { Readable } from 'node:stream';
import { promisify } from 'node:util';
import { crc32 } from 'node:zlib';
import yauzl from 'yauzl';
import { FormatError, type RandomAccess } from './format.ts';
import { rangeOf } from './whole.ts';

/** Their list is held in memory. */
const MAX_MEMBERS = 100_000;
const [STORED, DEFLATED] = [0, 8];
/** The library reads the list of members a few bytes at a time. */
const WINDOW_BYTES = 64 * 1024;

export interface ZipMember {
  name: string;
  /** Unpacked. No more bytes than these are given. */
  size: number;
  /** It ends with an error if they do not match their checksum. */
  bytes(): AsyncIterable<Buffer>;
}

class Ranges extends yauzl.RandomAccessReader {
  private window = { start: 0, bytes: Buffer.of() as Buffer };

  constructor(private readonly whole: RandomAccess) {
    super();
  }

  override _readStreamForRange(start: number, end: number): Readable {
    return Readable.from(this.chunks(start, end), { objectMode: false });
  }

  private async *chunks(start: number, end: number): AsyncIterable<Uint8Array> {
    if (start < 0 || end > this.whole.size) throw new Error('a part lies beyond its end');
    if (end - start > WINDOW_BYTES) return yield* rangeOf(this.whole, start, end);
    let { window } = this;
    if (start < window.start || end > window.start + window.bytes.length)
      window = { start, bytes: await this.whole.slice(start, Math.min(this.whole.size, start + WINDOW_BYTES)) };
    this.window = window;
    yield window.bytes.subarray(start - window.start, end - window.start);
  }
}

async function* bytesOf(zip: yauzl.ZipFile, entry: yauzl.Entry): AsyncIterable<Buffer> {
  if (entry.isEncrypted()) throw new FormatError('zip_unsupported', 'It has a password. Pack it again without one.');
  if (entry.compressionMethod !== STORED && entry.compressionMethod !== DEFLATED)
    throw new FormatError('zip_unsupported', 'It is packed in another way than Deflate. Pack it again, or unpack it.');
  let sum = 0;
  for await (const chunk of await promisify<yauzl.Entry, Readable>(zip.openReadStream).call(zip, entry)) {
    sum = crc32(chunk, sum);
    yield chunk;
  }
  if (sum !== entry.crc32) throw new Error(`the checksum of ${entry.fileName.replace(/^.*\/|\..*$/g, '')} is wrong`);
}

/** The files in a zip archive, in its own order. `code` is that of the error if it is damaged. */
export async function zipMembers(whole: RandomAccess, code: string): Promise<ZipMember[]> {
  function refuse(error: unknown): never {
    if (error instanceof FormatError || (error instanceof Error && 'syscall' in error)) throw error;
    const why = (error as Error).message.split('.')[0];
    throw new FormatError(code, `It is cut off or damaged (${why}). Get the whole file.`);
  }
  const open = promisify<Ranges, number, yauzl.Options, yauzl.ZipFile>(yauzl.fromRandomAccessReader);
  const zip = await open(new Ranges(whole), whole.size, { autoClose: false, lazyEntries: true }).catch(refuse);
  if (zip.entryCount > MAX_MEMBERS)
    throw new FormatError('zip_too_large', `It has more than the limit of ${MAX_MEMBERS} files. Split it.`);
  const entries: yauzl.Entry[] = [];
  zip.on('entry', (entry: yauzl.Entry) => {
    entries.push(entry);
    zip.readEntry();
  });
  await new Promise((resolve, reject) => zip.on('end', resolve).on('error', reject).readEntry()).catch(refuse);
  // Members that share their bytes let a small archive unpack without bound.
  if (entries.reduce((sum, entry) => sum + entry.compressedSize, 0) > whole.size)
    refuse(new Error('its files overlap'));
  return entries
    .filter(({ fileName }) => !fileName.endsWith('/'))
    .map((entry) => ({
      name: entry.fileName,
      size: entry.uncompressedSize,
      async *bytes() {
        try {
          yield* bytesOf(zip, entry);
        } catch (error) {
          refuse(error);
        }
      },
    }));
}
