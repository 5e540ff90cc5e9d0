import { type ByteSource, FormatError, type RandomAccess } from './format.ts';
import { chunksOf } from './stream-source.ts';

const MAX_HELD_BYTES = 512 * 2 ** 20;
const CHUNK_BYTES = 2 ** 18;

/** For formats that cannot be read from start to end in one go. */
export async function wholeOf(source: ByteSource): Promise<RandomAccess> {
  if (source.whole) return source.whole;
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of chunksOf(source)) {
    size += chunk.length;
    if (size > MAX_HELD_BYTES) {
      const limit = `the limit of ${MAX_HELD_BYTES / 2 ** 20} MB for this format as a stream`;
      throw new FormatError('stream_too_large', `It is over ${limit}. Save it as a plain file first.`);
    }
    chunks.push(Buffer.from(chunk));
  }
  const bytes = Buffer.concat(chunks);
  return { size, slice: async (start, end) => Buffer.from(new Uint8Array(bytes.subarray(start, end)).buffer) };
}

export async function* rangeOf(whole: RandomAccess, start: number, end: number): AsyncIterable<Uint8Array> {
  for (let at = start; at < end; at += CHUNK_BYTES) yield await whole.slice(at, Math.min(end, at + CHUNK_BYTES));
}
