import { isDeepStrictEqual } from 'node:util';
import { crc32 } from 'node:zlib';
import { type Cursor, FormatError } from '@millrace/records/formats';
import { bytesOf, sliceOf } from '../file-system.ts';
import type { Input } from './inputs.ts';
import { type Place, type Reading, readInput } from './read-input.ts';

/** Where the records end that are whole within the first `size` bytes, whatever follows them. */
async function endOfWhole(reading: Reading, input: Input, from: Cursor, size: number): Promise<Cursor> {
  let [end, hasTotals] = [from, false];
  const context = { signal: reading.context.signal, warn: (code: string) => (hasTotals ||= code === 'totals_skipped') };
  try {
    for await (const { place } of readInput(
      { ...reading, context },
      input,
      { cursor: from },
      { size, isGrowing: true },
    )) {
      // A row of totals is skipped only as the last one.
      if (!hasTotals) end = place.cursor;
    }
  } catch (error) {
    if (!(error instanceof FormatError)) throw error;
  }
  return end;
}

/**
 * Where to read on in a file that has become longer. Undefined unless it still starts with what was read, and that would
 * have given the same records had the file been this long from the start.
 */
export async function placeAfterGrowth(
  reading: Reading,
  input: Input,
  { cursor, read }: Place,
): Promise<Place | undefined> {
  const { files, context } = reading;
  if (!read || ((await files.stat(input.path))?.size ?? 0) <= read.size) return undefined;
  let checksum = 0;
  for await (const bytes of bytesOf(files, input.path, { end: read.length, signal: context.signal }))
    checksum = crc32(bytes, checksum);
  if (checksum !== read.checksum) return undefined;
  const { size, beforeEnd } = read;
  if (!beforeEnd) return { cursor, read };
  const end = await endOfWhole(reading, input, beforeEnd, size);
  if (end.offset > cursor.offset || isDeepStrictEqual(plain(end), plain(cursor))) return { cursor, read };
  // A last line with no end was whole if the addition starts by ending it.
  const [lineEnd] = /^\r?\n/.exec((await sliceOf(files, input.path, size, size + 2)).toString()) ?? [];
  const ended = lineEnd && (await endOfWhole(reading, input, beforeEnd, size + lineEnd.length));
  if (!ended || ended.offset !== cursor.offset + lineEnd.length) return undefined;
  if (!isDeepStrictEqual(plain(ended).state, plain(cursor).state)) return undefined;
  return { cursor: ended, read: { ...read, length: size + lineEnd.length, checksum: crc32(lineEnd, checksum) } };
}

/** As it is once it has been stored. */
const plain = (cursor: Cursor): Cursor => JSON.parse(JSON.stringify(cursor));
