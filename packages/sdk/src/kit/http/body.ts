import type { Readable, Transform } from 'node:stream';
import { createBrotliDecompress, createGunzip, createUnzip } from 'node:zlib';
import { classify, HttpError } from './http-error.ts';

export const ACCEPT_ENCODING = 'gzip, br';

const DECOMPRESSORS = new Map<string, () => Transform>([
  ['gzip', createGunzip],
  ['x-gzip', createGunzip],
  ['deflate', createUnzip],
  ['br', createBrotliDecompress],
]);

/** Labels that are no compression, such as `identity` or a misplaced `utf-8`, are passed over as browsers do. */
function decompressed(raw: Readable, contentEncoding: string | undefined): Readable {
  let stream = raw;
  for (const label of contentEncoding?.toLowerCase().split(',').reverse().slice(0, 3) ?? []) {
    const next = DECOMPRESSORS.get(label.trim())?.();
    if (next) stream = stream.on('error', (error) => next.destroy(error)).pipe(next);
  }
  return stream;
}

export async function* limited(chunks: AsyncIterable<Buffer>, maxBytes: number): AsyncIterable<Buffer> {
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > maxBytes) throw new HttpError('too-large', `the body is larger than the limit of ${maxBytes} bytes`);
    yield chunk;
  }
}

/** A body's bytes, decompressed. It ends with an error, never quietly, if it is cut off or passes the limit. */
export async function* bodyChunks(
  raw: Readable,
  contentEncoding: string | undefined,
  maxBytes: number,
): AsyncGenerator<Buffer> {
  try {
    if (raw.errored) throw raw.errored;
    yield* limited(decompressed(raw, contentEncoding), maxBytes);
  } catch (error) {
    // Some servers label every answer, and zlib takes no bytes at all for data that is cut off.
    if (raw.readableEnded && !raw.readableDidRead) return;
    throw Object.assign(classify(error), { wasSent: true });
  } finally {
    raw.destroy();
  }
}

export async function gather(chunks: AsyncIterable<Uint8Array>): Promise<Buffer> {
  const parts: Uint8Array[] = [];
  for await (const chunk of chunks) parts.push(chunk);
  return Buffer.concat(parts);
}
