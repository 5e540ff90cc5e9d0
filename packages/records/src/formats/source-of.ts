import type { ByteSource } from './format.ts';
import { gunzip, isGzip } from './gzip.ts';
import { peek, StreamSource, toUtf8 } from './stream-source.ts';

/** The bytes, unpacked if they are gzip. */
export async function* unpacked(chunks: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
  const { head, all } = await peek(chunks, 2);
  yield* isGzip(head) ? gunzip(all) : all;
}

/** What a format reads of any stream. A format that `isRaw` takes no encoding and no offset here. */
export function sourceOf(chunks: AsyncIterable<Uint8Array>, encoding?: string, offset = 0): ByteSource {
  return new StreamSource(encoding ? toUtf8(unpacked(chunks), encoding) : unpacked(chunks), offset);
}
