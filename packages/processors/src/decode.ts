import { Base, Batch } from '@millrace/records/batch';
import type { Chunk, Decoded, SourceDefinition } from './define.ts';

export async function decodeChunk(
  source: SourceDefinition<unknown>,
  chunk: Omit<Chunk, 'position'>,
  config: unknown,
): Promise<Decoded> {
  if (source.decode) return source.decode(chunk, config);
  const base = new Base(chunk.bytes);
  const [problem] = base.index.problems;
  if (problem) throw new Error(`${source.type} made a record that cannot be kept: ${problem.reason}.`);
  return { records: new Batch(base, base.index.records) };
}
