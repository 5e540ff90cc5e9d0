import { hash } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { Fault, type RunEnd } from '../../../index.ts';
import { keyOf } from '../paths.ts';
import { FileSet, type Part } from './file-set.ts';
import { idOf, PROGRESS, type Progress } from './file-writer.ts';
import { outputAsBegun } from './output.ts';
import { ReplacingWriter } from './replacing-writer.ts';
import { partialOf } from './rewriting.ts';

/** Each takes memory until the run ends. */
const MAX_FILES = 100_000;

/** The state's key for the last run that replaced a file. For a fixed path, the engine knows that. */
const replacedKey = (file: string): string => `replaced:${hash('sha1', keyOf(file), 'base64url')}`;

/** Files that replace the old ones when their run ends clean. Records that come later are added to what is there. */
export class ReplacedFiles extends FileSet<ReplacingWriter> {
  /** The partial files of other runs, which wait for those runs' failures. */
  private readonly others = new Map<string, Progress>();

  async write(parts: Part[]): Promise<void> {
    const work = new Map<ReplacingWriter, Part[]>();
    const beginning = new Map<ReplacingWriter, boolean>();
    for (const [target, own] of await this.byTarget(parts)) {
      const known = this.find(target) ?? (await this.adoptOther(target));
      if (!known && this.context.isReopened) await this.refuseReplaced(target);
      const writer = known ?? this.keep(new ReplacingWriter(await this.outputAt(target), this.context));
      if (!known || known.progress.isFinished) beginning.set(writer, known !== undefined || this.context.isReopened);
      work.set(writer, own);
    }
    if (beginning.size > 0 && this.writers.length > MAX_FILES) {
      const fix = 'Split by a field with fewer values';
      throw new Fault('too_many_files', `The path has given more than the limit of ${MAX_FILES} files. ${fix}.`);
    }
    await this.each([...beginning.keys()], (writer) => writer.begin(beginning.get(writer) ?? false));
    await this.each([...work.keys()], async (writer) => {
      for (const part of work.get(writer) ?? []) await writer.write(part);
    });
  }

  async onRunEnd({ clean, settledRuns = [], pendingRuns }: RunEnd): Promise<void> {
    const { context, fixed } = this;
    if (fixed !== undefined && !context.isReopened && this.writers.length === 0) {
      const empty = this.keep(new ReplacingWriter(await this.outputAt(await this.targetOf(fixed)), context));
      await this.each([empty], () => empty.begin(false));
    }
    for (const { path, run } of this.others.values()) {
      if (
        settledRuns.includes(run) &&
        !this.find(path) &&
        (fixed === undefined || (await this.targetOf(fixed)) === path)
      ) {
        await this.adoptOther(path);
      }
    }
    if (pendingRuns) await this.discardOthers(pendingRuns);
    const unfinished = this.writers.filter(({ progress }) => !progress.isFinished);
    const isDue = ({ progress }: ReplacingWriter): boolean =>
      progress.run === context.run ? clean : settledRuns.includes(progress.run);
    const due = unfinished.filter(isDue);
    for (const writer of due) {
      writer.save({ isComplete: true });
      if (fixed === undefined) context.state.set(replacedKey(writer.output.path), writer.progress.run);
    }
    if (due.length > 0) await context.commitState();
    await this.each(due, (writer) => writer.complete());
    const [first, ...more] = unfinished.filter((writer) => !isDue(writer));
    if (!first) return;
    const where = more.length > 0 ? `${first.partial} and ${more.length} more` : first.partial;
    const whose = clean ? 'Failures of another run' : 'Failures';
    const until = 'It takes the place of the file once they are retried or dropped.';
    context.warn('output_waits', `${whose} are held, so the output waits in ${where}. ${until}`);
  }

  protected async resume(saved: Progress[], fixed: string | undefined): Promise<void> {
    const { context } = this;
    const own: Progress[] = [];
    for (const progress of saved) {
      const isOwn = progress.run === context.run;
      const isWaiting = !progress.isFinished && progress.mode === 'replace';
      if (isOwn && !progress.isFinished && progress.extent.length > 0) own.push(progress);
      else if (isOwn && (fixed ?? progress.path) === progress.path && progress.mode === 'replace') {
        // Until something is written, any setting may change.
        const output = await this.outputAt(progress.path);
        this.keep(new ReplacingWriter(output, context, { ...progress, spelling: output.spelling, layout: undefined }));
      } else if (!isOwn && isWaiting && (await idOf(partialOf(this.files, progress.path))))
        this.others.set(progress.path, progress);
      else {
        if (isOwn && isWaiting) await rm(partialOf(this.files, progress.path), { force: true });
        context.state.delete(PROGRESS + progress.path);
      }
    }
    for (const progress of own) {
      const writer = new ReplacingWriter(await this.outputFor(progress), context, progress);
      await writer.recover();
      const moves = fixed !== undefined && fixed !== progress.path && own.length === 1 && !writer.progress.isFinished;
      if (!moves) this.keep(writer);
      else await this.keep(new ReplacingWriter(await this.outputFor(progress, fixed), context, progress)).follow();
    }
  }

  /** Removes the partial files that no run will complete any more. */
  private async discardOthers(pendingRuns: number[]): Promise<void> {
    const dead = [...this.others.values()].filter(({ path, run }) => !pendingRuns.includes(run) && !this.find(path));
    for (const progress of dead) {
      const writer = new ReplacingWriter(
        await outputAsBegun(this.files, progress.path, progress.spelling),
        this.context,
        progress,
      );
      await writer.discard();
      writer.forget();
      this.others.delete(progress.path);
    }
  }

  private async refuseReplaced(target: string): Promise<void> {
    const { state, run } = this.context;
    const last = (await state.get(replacedKey(target))) as number | undefined;
    if (last === undefined || last <= run || !(await this.files.stat(target))) return;
    const why = `Records of run ${run} are not added to ${target}, since run ${last} has replaced it`;
    throw new Fault('output_replaced', `${why}. Empty the queue, or run the flow again, which sets them aside.`);
  }

  /** A late record joins the partial file that is at its path, whichever run's it is. */
  private async adoptOther(target: string): Promise<ReplacingWriter | undefined> {
    const other = this.context.isReopened ? this.others.get(target) : undefined;
    if (!other) return undefined;
    const writer = this.keep(new ReplacingWriter(await this.outputFor(other), this.context, other));
    await writer.recover();
    return writer;
  }
}
