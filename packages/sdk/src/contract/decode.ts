import { Batch } from '@millrace/records/batch';
import type { Chunk, Decoded, SourceDefinition } from './definition.ts';

export async function decodeChunk(
  source: SourceDefinition<unknown>,
  chunk: Omit<Chunk, 'position'>,
  config: unknown,
): Promise<Decoded> {
  return source.decode ? source.decode(chunk, config) : decodeLines(chunk.bytes, source.type);
}

/** JSON Lines that a source of this type has made itself. */
export function decodeLines(bytes: Uint8Array, type: string): Decoded {
  const records = Batch.ofLines(bytes, ({ reason }) => {
    throw new Error(`${type} made a record that cannot be kept: ${reason}.`);
  });
  return { records };
}
