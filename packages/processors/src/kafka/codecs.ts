import { promisify } from 'node:util';
import { gunzip, gzip as pack } from 'node:zlib';
import { Fault } from '@millrace/sdk';
import { decompress as unpackZstd } from 'fzstd';
import { compressSync, uncompressSync } from 'snappy';

/** Java's clients frame Snappy in blocks, after this mark and two version numbers. Others send one bare block. */
const FRAMED = Buffer.from('\x82SNAPPY\0', 'latin1');
const FRAME_HEADER_BYTES = 16;

function unpackSnappy(bytes: Buffer): Buffer {
  if (!bytes.subarray(0, FRAMED.length).equals(FRAMED)) return uncompressSync(bytes) as Buffer;
  const blocks: Buffer[] = [];
  for (let at = FRAME_HEADER_BYTES; at < bytes.length; ) {
    const end = at + 4 + bytes.readUInt32BE(at);
    blocks.push(uncompressSync(bytes.subarray(at + 4, end)) as Buffer);
    at = end;
  }
  return Buffer.concat(blocks);
}

export const snappy = {
  compress: async ({ buffer }: { buffer: Buffer }): Promise<Buffer> => compressSync(buffer),
  decompress: async (bytes: Buffer): Promise<Buffer> => unpackSnappy(bytes),
};

/** The library's own unpacks 16 KB at a time, with a turn of the event loop for each. */
export const gzip = {
  compress: ({ buffer }: { buffer: Buffer }): Promise<Buffer> => promisify(pack)(buffer),
  decompress: (bytes: Buffer): Promise<Buffer> =>
    promisify(gunzip)(bytes, { chunkSize: Math.min(1024 + 10 * bytes.length, 2 ** 22) }),
};

export const zstd = { decompress: async (bytes: Buffer): Promise<Buffer> => Buffer.from(unpackZstd(bytes)) };

export function unsupported(codec: string): never {
  const advice = "Set the topic's compression.type to gzip, snappy or zstd, or have its producers use one of those.";
  throw new Fault('unsupported_codec', `The topic has messages in ${codec}, which cannot be read. ${advice}`);
}
