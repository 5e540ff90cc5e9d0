import { crc32, inflateRawSync } from 'node:zlib';
import { RecordError } from '../../record-error.ts';
import { type ByteSource, type Cursor, FormatError, type ReadPiece } from '../format.ts';
import { type ParsedRow, piecesOfRows, rowsDone } from '../parsed-rows.ts';
import { chunksOf } from '../stream-source.ts';
import { AvroDecoder, EndOfData, invalid } from './decoder.ts';
import { parseSchema, type Schema } from './schema.ts';

export const MAGIC = Buffer.from('Obj\x01');
export const SYNC_BYTES = 16;
const MAX_BLOCK_BYTES = 256 * 2 ** 20;
/** A record may take no bytes at all, so a block's size does not bound their number. */
const MAX_EMPTY_RECORDS = 2 ** 20;
const TOO_LARGE = `it is over the limit of ${MAX_BLOCK_BYTES / 2 ** 20} MB`;
const BAD_TEXT = { code: 'invalid_encoding', reason: 'a string in it is not valid UTF-8' };

type Codec = (block: Buffer) => Buffer | Promise<Buffer>;

const CODECS = new Map<string, Codec>([
  ['null', (block) => block],
  ['deflate', (block) => inflateRawSync(block, { maxOutputLength: MAX_BLOCK_BYTES })],
  [
    'snappy',
    async (block) => {
      const bytes = (await import('snappy')).uncompressSync(block.subarray(0, -4)) as Buffer;
      if (crc32(bytes) !== block.readUInt32BE(block.length - 4)) throw invalid('its checksum is wrong');
      return bytes;
    },
  ],
  ['zstandard', async (block) => Buffer.from((await import('hyparquet-compressors')).decompressZstd(block))],
]);

/** Reads parts whose length shows only in reading them. */
class Parts {
  private held = Buffer.of();
  private readonly chunks: AsyncIterator<Uint8Array>;

  constructor(source: ByteSource) {
    this.chunks = chunksOf(source)[Symbol.asyncIterator]();
  }

  async hasMore(): Promise<boolean> {
    return this.held.length > 0 || this.grow();
  }

  async next<Part>(read: (decoder: AvroDecoder) => Part): Promise<Part> {
    for (;;) {
      const decoder = new AvroDecoder(this.held);
      try {
        const part = read(decoder);
        this.held = this.held.subarray(decoder.at);
        return part;
      } catch (error) {
        if (!(error instanceof EndOfData)) throw error;
        if (this.held.length > MAX_BLOCK_BYTES) throw invalid(TOO_LARGE);
        if (!(await this.grow())) throw invalid('the file ends in the middle of it');
      }
    }
  }

  /** By doubling, so that a large part is not copied and tried once for each chunk. */
  private async grow(): Promise<boolean> {
    const parts: Uint8Array[] = [this.held];
    for (let added = 0; added <= this.held.length; ) {
      const { done, value } = await this.chunks.next();
      if (done) break;
      parts.push(value);
      added += value.length;
    }
    this.held = Buffer.concat(parts);
    return parts.length > 1;
  }
}

function headerOf(decoder: AvroDecoder) {
  if (!decoder.take(MAGIC.length).equals(MAGIC))
    throw new FormatError('invalid_avro', 'It is not an Avro file: it does not start with "Obj". Check its format.');
  const meta = new Map<string, string>();
  decoder.eachItem(() => meta.set(decoder.text(), decoder.text()));
  const sync = decoder.take(SYNC_BYTES);
  const codec = meta.get('avro.codec') ?? 'null';
  const unpack = CODECS.get(codec);
  if (unpack) return { schema: parseSchema(meta.get('avro.schema') ?? ''), sync, unpack };
  const advice = 'Write it with deflate, snappy or zstandard.';
  throw new FormatError('unsupported_codec', `It is compressed with ${codec}, which cannot be read. ${advice}`);
}

/** All at once: damage may show only at the block's end, and no record of such a block can be trusted. */
function rowsOf(bytes: Buffer, count: number, schema: Schema, before: number): ParsedRow[] {
  if (count < 0 || count > Math.max(bytes.length, MAX_EMPTY_RECORDS)) throw invalid(`it claims ${count} records`);
  const decoder = new AvroDecoder(bytes);
  let size = 0;
  const rows = Array.from({ length: count }, (_, at): ParsedRow => {
    const text = decoder.record(schema);
    size += text.length;
    if (size > 4 * MAX_BLOCK_BYTES) throw invalid(TOO_LARGE);
    return { line: before + at + 1, text, ...(decoder.hasBadText && { problem: BAD_TEXT }) };
  });
  if (!decoder.isAtEnd) throw invalid('it has bytes after its last record');
  return rows;
}

async function unpacked(block: Buffer, unpack: Codec): Promise<Buffer> {
  try {
    return await unpack(block);
  } catch (error) {
    throw invalid((error as Error).message);
  }
}

async function* blocksOf(source: ByteSource, done: number): AsyncIterable<Iterable<ParsedRow>> {
  const parts = new Parts(source);
  let [where, before] = ['Its Avro header', 0];
  try {
    const { schema, sync, unpack } = await parts.next(headerOf);
    while (await parts.hasMore()) {
      where = `The block that starts with record ${before + 1}`;
      const [count, block, end] = await parts.next((it) => [it.count(), it.take(), it.take(SYNC_BYTES)] as const);
      if (!end.equals(sync)) throw invalid('it does not end with the marker of the file');
      const isDone = count > 0 && before + count <= done;
      yield isDone ? new Array(count) : rowsOf(await unpacked(block, unpack), count, schema, before);
      before += count;
    }
  } catch (error) {
    if (!(error instanceof RecordError)) throw error;
    throw new FormatError('invalid_avro', `${where} cannot be read: ${error.message}.`);
  }
}

export async function* readAvro(source: ByteSource, from: Cursor): AsyncIterable<ReadPiece> {
  let failure: { error: unknown } | undefined;
  // The records before a damaged block are given first.
  async function* soundBlocks(): AsyncIterable<Iterable<ParsedRow>> {
    try {
      yield* blocksOf(source, rowsDone(from));
    } catch (error) {
      failure = { error };
    }
  }
  yield* piecesOfRows(soundBlocks(), from);
  if (failure) throw failure.error;
}
