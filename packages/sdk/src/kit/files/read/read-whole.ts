import { type Batch, StepBatch } from '@millrace/records/batch';
import {
  type Context,
  decodeChunk,
  Fault,
  MemoryState,
  newRunStamp,
  type SourceContext,
  type SourceDefinition,
} from '../../../index.ts';
import { fileReader } from './file-reader.ts';
import { readConfig } from './read-settings.ts';

export function tooLargeToHold(file: string, maxBytes: number): Fault {
  return new Fault('file_too_large', `${file} holds more than the limit of ${maxBytes / 2 ** 20} MB. Split it.`);
}

/** All of a file in memory, as ReadFile reads it with these parsed settings. One bad record is a Fault. */
export async function readWhole(given: { path: string }, context: Context, maxBytes = Infinity): Promise<Batch[]> {
  const source = fileReader() as SourceDefinition<unknown>;
  const config = { ...readConfig.parse({ path: given.path }), ...given, badRecords: 'stop' };
  const reading: SourceContext = {
    ...context,
    processorId: '',
    state: new MemoryState(),
    run: 1,
    runStamp: newRunStamp(),
    position: undefined,
    previousPosition: undefined,
    sampling: false,
    log: context.inform,
    queries: async () => [],
    service: () => Promise.reject(new Error('ReadFile uses no service.')),
  };
  const batches: Batch[] = [];
  let size = 0;
  for await (const chunk of source.read(config, reading)) {
    const { records } = await decodeChunk(source, chunk, config);
    size += records.byteSize();
    if (size > maxBytes) throw tooLargeToHold(given.path, maxBytes);
    const typed = StepBatch.draftOf(records);
    source.refine?.(typed, config);
    const failed = typed.failures();
    if (failed.size > 0) throw new Fault('bad_table', failed.attribute(0, 'error.message') as string);
    batches.push(typed);
  }
  return batches;
}
