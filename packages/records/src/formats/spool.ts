import { decodeValue } from '../json-text.ts';
import type { ValueObject } from '../value.ts';
import type { ByteSource } from './format.ts';
import { chunksOf } from './stream-source.ts';

/** The records of a format that is made at the end, which wait as JSON Lines until then. */
export async function* spooledRecords(source: ByteSource): AsyncIterable<{ records: ValueObject[]; length: number }> {
  let open: Uint8Array[] = [];
  for await (const chunk of chunksOf(source)) {
    const end = chunk.lastIndexOf(0x0a);
    if (end >= 0) {
      const text = Buffer.concat([...open, chunk.subarray(0, end)]).toString();
      open = [];
      yield { records: text.split('\n').map((line) => decodeValue(line) as ValueObject), length: text.length };
    }
    open.push(chunk.subarray(end + 1));
  }
}
