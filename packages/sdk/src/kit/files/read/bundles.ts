import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Batch, NewRecords } from '@millrace/records/batch';
import type { Chunk, Decoded } from '../../../index.ts';
import { SMALL_FILE_BYTES } from '../local-files.ts';

// A commit costs a hundred times as much as a small file, so such files travel together.

const MOST = { files: 500, bytes: 256 * 1024 };
/** Small files are read without waiting, so other work is let in this often. */
const TURN_MS = 10;

export interface Bundle {
  parts: { length: number; detail: unknown }[];
}

function bundleOf(chunks: Chunk[]): Chunk {
  const last = chunks.at(-1) as Chunk;
  if (chunks.length === 1) return last;
  const parts = chunks.map(({ bytes, detail }) => ({ length: bytes.length, detail }));
  const bytes = Buffer.concat(chunks.map((chunk) => chunk.bytes));
  return { bytes, detail: { parts } satisfies Bundle, position: last.position };
}

/** Joins small chunks that follow one another, where `mayJoin` agrees. An error comes after all that was read. */
export async function* bundled(
  chunks: AsyncIterable<Chunk>,
  mayJoin: (last: Chunk, next: Chunk) => boolean,
): AsyncIterable<Chunk> {
  const held: Chunk[] = [];
  let bytes = 0;
  let turnStart = performance.now();
  function* flush(): Iterable<Chunk> {
    bytes = 0;
    if (held.length > 0) yield bundleOf(held.splice(0));
  }
  try {
    for await (const chunk of chunks) {
      const last = held.at(-1);
      const isLarge = chunk.bytes.length > SMALL_FILE_BYTES;
      if (isLarge || (last && !mayJoin(last, chunk))) yield* flush();
      bytes += chunk.bytes.length;
      if (held.push(chunk) >= MOST.files || bytes >= MOST.bytes || isLarge) yield* flush();
      if (performance.now() - turnStart < TURN_MS) continue;
      await nextTurn();
      turnStart = performance.now();
    }
  } catch (error) {
    yield* flush();
    throw error;
  }
  yield* flush();
}

function addAll(records: NewRecords, batch: Batch): void {
  for (const [index, text] of batch.texts().entries()) records.addText(text, { heirOf: [batch, index] });
}

/** Decodes each part by itself, so that its records and their attributes are those that it would have alone. */
export async function decodeBundle(
  bytes: Uint8Array,
  { parts }: Bundle,
  decode: (chunk: Omit<Chunk, 'position'>) => Promise<Decoded>,
): Promise<Decoded> {
  const [records, unreadable] = [new NewRecords(), new NewRecords()];
  let start = 0;
  for (const { length, detail } of parts) {
    const decoded = await decode({ bytes: bytes.subarray(start, start + length), detail });
    addAll(records, decoded.records);
    if (decoded.unreadable) addAll(unreadable, decoded.unreadable);
    start += length;
  }
  return { records: records.toBatch(), unreadable: unreadable.toBatch() };
}
