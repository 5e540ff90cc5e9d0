import { Batch } from '@millrace/records/batch';
// biome-ignore lint/style/noRestrictedImports: this is where a source's records pass to the engine.
import type * as layout from '@millrace/records/layout';
import type { Chunk, Decoded, SourceDefinition } from './definition.ts';

type LaidOut = { records: layout.Batch; unreadable?: layout.Batch };

export async function decodeChunk(
  source: SourceDefinition<unknown>,
  chunk: Omit<Chunk, 'position'>,
  config: unknown,
): Promise<LaidOut> {
  return (source.decode ? await source.decode(chunk, config) : decodeLines(chunk.bytes, source.type)) as LaidOut;
}

/** JSON Lines that a source of this type has made itself. */
export function decodeLines(bytes: Uint8Array, type: string): Decoded {
  const records = Batch.ofLines(bytes, ({ reason }) => {
    throw new Error(`${type} made a record that cannot be kept: ${reason}.`);
  });
  return { records };
}
