import { crc32 } from 'node:zlib';
import type { OutputFile } from './output-file.ts';

// A writer commits what it is about to add before it adds it. After a crash, that tells its own bytes from those that
// another program has added since, and from those that it committed itself later than a backup that was restored.

const NEWLINE = 0x0a;
/** A write that is cut short by a kill or a full disk ends with a block. */
const BLOCK_BYTES = 4096;
/** How much others may have added between an announcement and its write. */
const SEARCH_BYTES = 256 * 1024;

export type Announcement = {
  at: number;
  length: number;
  firstByte: number;
  /** A CRC-32 for each line, or for each block's part of one, so that a write that was cut short is known too. */
  checksums: string;
  /** How many of the bytes are a header or the like, which others' rows may come to need. */
  headLength?: number;
};

export type Range = { at: number; length: number };

export const endOf = ({ at, length }: Range): number => at + length;

/** Calls `visit` with each piece's checksum until it gives false, and gives the length of those that passed. */
function walk(bytes: Buffer, at: number, visit: (checksum: number) => unknown): number {
  let start = 0;
  for (let lineEnd = 0; start < bytes.length; ) {
    if (lineEnd <= start) lineEnd = bytes.indexOf(NEWLINE, start) + 1 || bytes.length;
    const end = Math.min(lineEnd, start + BLOCK_BYTES - ((at + start) % BLOCK_BYTES));
    if (!visit(crc32(bytes.subarray(start, end)))) break;
    start = end;
  }
  return start;
}

export function announce(bytes: Buffer, at: number): Announcement {
  const checksums: number[] = [];
  walk(bytes, at, (checksum) => checksums.push(checksum));
  const packed = Buffer.from(Uint32Array.from(checksums).buffer).toString('base64');
  return { at, length: bytes.length, firstByte: bytes[0] ?? 0, checksums: packed };
}

/** The part of a file that an announced write has made, if any. */
export async function findAnnounced(
  file: OutputFile,
  announced: Announcement,
  isGzip: boolean,
): Promise<Range | undefined> {
  const { at, length, firstByte } = announced;
  const checksums = new Uint32Array(Uint8Array.from(Buffer.from(announced.checksums, 'base64')).buffer);
  const found = await file.read(at, SEARCH_BYTES + length);
  const rest = file.length - at;
  for (
    let start = 0;
    start >= 0 && start < Math.min(found.length, SEARCH_BYTES);
    start = found.indexOf(firstByte, start + 1)
  ) {
    if (start > 0 && !isGzip && found[start - 1] !== NEWLINE) continue;
    let next = 0;
    const matched = walk(found.subarray(start, start + length), at, (checksum) => checksum === checksums[next++]);
    if (matched === length) return { at: at + start, length };
    // A line with no end, just where the write broke off, is its own. A power cut may have made zeros of it.
    const isLast = rest - start <= length && !found.includes(NEWLINE, start + matched);
    const isOwnStart = matched > 0 || found[start] === firstByte || found[start] === 0;
    if (isLast && isOwnStart && (start === 0 || matched > 0)) return { at: at + start, length: rest - start };
    if (matched > 0 && start === 0) return { at, length: matched };
  }
  return undefined;
}
