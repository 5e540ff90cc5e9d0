import { rm } from 'node:fs/promises';
import { crc32 } from 'node:zlib';
import { GROUP_ATTRIBUTE, type NewRecordOptions, type StepBatch } from '@millrace/records/batch';
import { Fault, type Kept, type OwnedStep, type StatefulContext } from '@millrace/sdk';

/** A hook stops here, and fires again. */
const CHARACTERS_AT_ONCE = 4 * 2 ** 20;
const PROGRESS = 'progress';
/** Even no input can have a result, such as a count, which must come only once. */
const IS_DONE = 'done';

export interface Result extends NewRecordOptions {
  text: string;
}

/** A record of the input, which has its id and attributes but may no longer have its fields. */
export type Place = [batch: StepBatch, index: number];

/** The records that a step has kept, and a folder for what does not fit in memory. */
export interface Input {
  batches: Kept['batches'];
  folder(): Promise<string>;
  signal: AbortSignal;
}

/** How many results have been committed, and their checksum. */
type Progress = { count: number; checksum: number };

export function madeFrom(text: string, relationship: string, parent: Place, other?: Place): Result {
  const id = parent[0].id(parent[1]);
  return { text, relationship, heirOf: parent, parents: other ? [id, other[0].id(other[1])] : [id] };
}

/** A result with a parent is known well enough by that and its length, which is far cheaper than by its text. */
function include(progress: Progress, { text, heirOf }: Result): void {
  progress.count++;
  progress.checksum =
    (Math.imul(progress.checksum, 0x01000193) + (heirOf ? heirOf[1] * 1021 + text.length : crc32(text))) | 0;
}

/** After a crash the results are computed anew, and those that were committed are passed over. */
async function* resuming(results: AsyncIterable<Result[]>, committed: Progress): AsyncGenerator<Result[]> {
  const passed = { count: 0, checksum: 0 };
  const check = (): void => {
    if (passed.count === committed.count && passed.checksum === committed.checksum) return;
    const advice = 'Start over, with --fresh on the command line.';
    throw new Fault('cannot_resume', `It was interrupted amid its results, which are now different. ${advice}`);
  };
  for await (const list of results) {
    for (const result of list.splice(0, committed.count - passed.count)) include(passed, result);
    if (list.length === 0) continue;
    check();
    yield list;
  }
  check();
}

/**
 * A step that computes its results from all of its input, at the run's end. The engine keeps the input where it was
 * queued, so nothing is copied. `compute` must give the same results in the same order each time.
 */
export function wholeInputStep(
  context: StatefulContext,
  compute: (input: Input) => AsyncIterable<Result[]>,
  check?: (batch: StepBatch) => void,
): OwnedStep {
  const { state, kept, signal } = context;
  let folder: Promise<string> | undefined;
  let results: AsyncGenerator<Result[]> | undefined;
  let progress: Progress = { count: 0, checksum: 0 };
  const input: Input = {
    batches: (name) => kept.batches(name),
    folder: () => (folder ??= context.scratchFolder()),
    signal,
  };

  const close = async (): Promise<void> => {
    await results?.return(undefined);
    if (folder) await rm(await folder, { recursive: true, force: true });
    results = folder = undefined;
  };
  return {
    onBatch(batch) {
      check?.(batch);
      batch.setAttributeAll(GROUP_ATTRIBUTE, groupOf(context));
      batch.each((index) => batch.useUp(index));
      kept.add(batch);
      state.delete(IS_DONE);
    },
    async onRunEnd(batch) {
      if (await state.get(IS_DONE)) return;
      if (!results) {
        progress = ((await state.get(PROGRESS)) as Progress | undefined) ?? { count: 0, checksum: 0 };
        results = resuming(compute(input), { ...progress });
      }
      for (let characters = 0; characters < CHARACTERS_AT_ONCE; ) {
        const { done, value } = await results.next();
        if (done) {
          state.delete(PROGRESS);
          state.set(IS_DONE, true);
          await kept.clear();
          await close();
          return;
        }
        for (const result of value) {
          batch.emitted.addText(result.text, result);
          include(progress, result);
          characters += result.text.length;
        }
      }
      state.set(PROGRESS, progress);
    },
    close,
  };
}

/** Stands for all records that a step gets in a run. */
export function groupOf({ runStamp, processorId }: StatefulContext): string {
  return `${runStamp.id.slice(0, 12)}${crc32(processorId).toString(36)}`;
}
