import { AppendingWriter } from './appending-writer.ts';
import { lockFile, type Unlock } from './file-lock.ts';
import { FileSet, type Part } from './file-set.ts';
import { cannotContinue, type Progress } from './file-writer.ts';

/** A file that gets no record for this long is let go, so that it may be moved and an endless run's state stays small. */
const IDLE_MS = 5000;

/** Files that grow as records come. */
export class AppendedFiles extends FileSet<AppendingWriter> {
  /** Each open file has a lock, which takes a descriptor too. */
  protected override readonly keptOpen = 24;
  private readonly lastUse = new WeakMap<AppendingWriter, number>();
  /** The one path stays locked for all of a run, also while its file is let go. */
  private unlock: Unlock | undefined;

  /** The one commit comes before the first record is written, or a crash would keep a part of the batch twice. */
  async write(parts: Part[]): Promise<void> {
    const groups = await this.byTarget(parts);
    if (groups.length === 0) return;
    await this.begin(groups.map(([target]) => target));
    const work = new Map(groups.map(([target, own]) => [this.find(target) as AppendingWriter, own]));
    await this.each([...work.keys()], async (writer) => {
      this.lastUse.set(writer, Date.now());
      if (this.fixed !== undefined) this.unlock ??= await lockFile(writer.output.path, this.context);
      await writer.stage(work.get(writer) ?? []);
    });
    await this.context.commitState();
    await this.each([...work.keys()], (writer) => writer.flush());
  }

  override async onTimer(): Promise<void> {
    await this.release(this.writers.filter((writer) => (this.lastUse.get(writer) ?? 0) + IDLE_MS < Date.now()));
  }

  async onRunEnd(): Promise<void> {
    await this.release(this.writers);
    await this.releaseLock();
  }

  override async close(): Promise<void> {
    await super.close();
    await this.releaseLock();
  }

  protected async resume(saved: Progress[], fixed: string | undefined): Promise<void> {
    const { context } = this;
    if (fixed !== undefined && context.isEndless) this.unlock = await lockFile(fixed, context);
    for (const progress of saved) {
      const isUntouched = progress.extent.length === 0 && progress.mode !== 'append';
      if (progress.run !== context.run || progress.isFinished || isUntouched) {
        await this.leave(progress);
        continue;
      }
      if (fixed !== undefined && fixed !== progress.path && progress.extent.length > 0) {
        const why = `The path changed after records were added to ${progress.path}. Change it back until the run has ended`;
        throw cannotContinue('output_settings_changed', why);
      }
      const isEmpty = progress.extent.length === 0;
      const output = await (isEmpty ? this.outputAt(progress.path) : this.outputFor(progress));
      const writer = this.keep(new AppendingWriter(output, context, { ...progress, spelling: output.spelling }));
      // It is not idle before the records that it was interrupted with have had time to come again.
      this.lastUse.set(writer, Date.now());
    }
    await this.each(this.writers, (writer) => writer.recover());
    if (fixed !== undefined) await this.begin([fixed]);
  }

  private async releaseLock(): Promise<void> {
    const { unlock } = this;
    this.unlock = undefined;
    await unlock?.();
  }

  private async begin(targets: string[]): Promise<void> {
    const writers: AppendingWriter[] = [];
    for (const target of targets.filter((it) => !this.find(it))) {
      writers.push(this.keep(new AppendingWriter(await this.outputAt(target), this.context)));
    }
    await this.each(writers, (writer) => writer.begin());
  }

  private async release(writers: AppendingWriter[]): Promise<void> {
    await this.each(writers, (writer) => writer.complete());
    for (const writer of writers) this.drop(writer);
    if (writers.length > 0) await this.context.commitState();
  }
}
