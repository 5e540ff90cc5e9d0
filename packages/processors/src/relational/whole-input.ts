import { rm } from 'node:fs/promises';
import { crc32 } from 'node:zlib';
import { GROUP_ATTRIBUTE, type StepBatch } from '@millrace/records/batch';
import type { Kept, OwnedStep, StatefulContext } from '@millrace/sdk';
import { Output, type Progress } from './output.ts';

const PROGRESS = 'progress';
/** Even no input can have a result, such as a count, which must come only once. */
const IS_DONE = 'done';

/** The records that a step has kept, and a folder for what does not fit in memory. */
export interface Input extends Pick<Kept, 'batches' | 'count'> {
  folder(): Promise<string>;
  signal: AbortSignal;
}

export interface Computation {
  /** Sees each batch as it arrives, and may fail records. After a crash, it has not seen all that is kept. */
  take?(batch: StepBatch): void | Promise<void>;
  /** Must give the same results in the same order each time. It yields whenever the output is full. */
  compute(output: Output): AsyncGenerator<void>;
}

/**
 * A step that computes its results from all of its input, at the run's end. The engine keeps the input where it was
 * queued, so nothing is copied.
 */
export function wholeInputStep(context: StatefulContext, begin: (input: Input) => Computation): OwnedStep {
  const { state, kept, signal } = context;
  let folder: Promise<string> | undefined;
  let running: { output: Output; parts: AsyncGenerator<void> } | undefined;
  const input: Input = {
    batches: (name) => kept.batches(name),
    count: () => kept.count(),
    folder: () => (folder ??= context.scratchFolder()),
    signal,
  };
  let computation = begin(input);

  const close = async (): Promise<void> => {
    await running?.parts.return(undefined);
    if (folder) await rm(await folder, { recursive: true, force: true });
    running = folder = undefined;
    computation = begin(input);
  };
  return {
    async onBatch(batch) {
      await computation.take?.(batch);
      batch.setAttributeAll(GROUP_ATTRIBUTE, groupOf(context));
      batch.each((index) => batch.useUp(index));
      kept.add(batch);
      state.delete(IS_DONE);
    },
    async onRunEnd({ emitted }) {
      if (await state.get(IS_DONE)) return;
      if (!running) {
        const output = new Output(((await state.get(PROGRESS)) as Progress | undefined) ?? { count: 0, checksum: 0 });
        running = { output, parts: computation.compute(output) };
      }
      const { output, parts } = running;
      emitted.pool = groupOf(context);
      output.open(emitted);
      if (!(await parts.next()).done) return state.set(PROGRESS, { ...output.progress });
      output.check();
      state.delete(PROGRESS);
      state.set(IS_DONE, true);
      await kept.clear();
      await close();
    },
    close,
  };
}

/** Stands for all records that a step gets in a run. */
export function groupOf({ runStamp, processorId }: StatefulContext): string {
  return `${runStamp.id.slice(0, 12)}${crc32(processorId).toString(36)}`;
}
