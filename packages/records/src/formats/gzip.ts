import { pipeline, Readable } from 'node:stream';
import { createGunzip, createGzip, gzipSync } from 'node:zlib';
import { type Format, FormatError } from './format.ts';
import { chunksOf, StreamSource } from './stream-source.ts';

const chunkSize = 2 ** 18;

export const isGzipName = (name: string): boolean => /\.gz$/i.test(name);
export const isGzip = (head: Uint8Array): boolean => head[0] === 0x1f && head[1] === 0x8b;

/** Unpacks every member. Data that is cut off or damaged is an error. */
export async function* gunzip(chunks: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
  try {
    yield* pipeline(Readable.from(chunks, { objectMode: false }), createGunzip({ chunkSize }), () => {});
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (!code?.startsWith('Z_')) throw error;
    if (code === 'Z_BUF_ERROR')
      throw new FormatError('truncated_gzip', 'The gzip data is cut off. Get the whole file.');
    throw new FormatError('invalid_gzip', `The gzip data is damaged (${message}). Get the file again.`);
  }
}

/** Writes each addition as a gzip member of its own, so that the file can be cut back to any commit and added to. */
export function gzipped(format: Format): Format {
  const { rewriting } = format;
  return {
    ...format,
    add(encoded, known, options) {
      const { parts, layout } = format.add(encoded, known, options);
      return { parts: [gzipSync(Buffer.concat(parts), { chunkSize })], layout };
    },
    end(layout, options) {
      const ending = format.end?.(layout, options) ?? '';
      return ending.length === 0 && layout !== undefined ? ending : gzipSync(ending);
    },
    lineEnd: gzipSync('\n'),
    rewriting: rewriting && {
      ...rewriting,
      rewrite(source, layout, options, isHeadless) {
        const plain = rewriting.rewrite(new StreamSource(gunzip(chunksOf(source))), layout, options, isHeadless);
        return pipeline(Readable.from(plain, { objectMode: false }), createGzip({ chunkSize }), () => {});
      },
    },
  };
}
