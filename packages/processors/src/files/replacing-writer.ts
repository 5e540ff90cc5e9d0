import { constants } from 'node:fs';
import { copyFile, rename, rm, stat } from 'node:fs/promises';
import path from 'node:path';
import type { RunEnd } from '../define.ts';
import { errorCode, ifAbsent } from './file-fault.ts';
import { cannotContinue, damaged, FileWriter, idOf, type Progress, rewritePath } from './file-writer.ts';
import { OutputFile, syncFolder } from './output-file.ts';
import { PARTIAL } from './paths.ts';

/** Writes NAME.partial, and renames it to NAME when the run ends clean. */
export class ReplacingWriter extends FileWriter {
  private readonly partial = this.output.path + PARTIAL;

  async onRunEnd({ clean }: RunEnd): Promise<void> {
    if (this.progress.isFinished) return;
    const file = await this.fileToWrite();
    if (!clean) {
      const until = 'It takes the place of the file once they are retried or dropped.';
      this.context.warn('output_waits', `Failures are held, so the output waits in ${this.partial}. ${until}`);
      this.save({});
      return;
    }
    await this.checkStillThere(file);
    if (file.extent.length !== this.progress.extent.length) throw damaged(this.partial);
    if (this.needsRewrite(this.progress.layout)) await this.installRewritten(file);
    else {
      await file.add(this.ending());
      await this.install(file);
    }
    await this.finish();
  }

  protected async resume(saved: Progress | undefined): Promise<void> {
    if (!saved || (saved.extent.length === 0 && !saved.isFinished)) return;
    this.progress = saved;
    if (saved.isFinished) return;
    if (await this.wasInstalled()) return this.finish();
    if (saved.path !== this.output.path) await this.follow(saved.path);
    if ((await idOf(this.partial)) === undefined) throw damaged(this.partial);
    this.file = await OutputFile.open(this.partial);
    if (!(await this.file.holds(saved.extent))) throw damaged(this.partial);
    await this.file.cutBack(saved.extent);
    const successor = this.needsRewrite(saved.layout) ? await this.reserveRewrite() : this.file.id;
    this.save({ path: this.output.path, successor });
  }

  protected async fileToWrite(): Promise<OutputFile> {
    if (this.file) return this.file;
    await rm(rewritePath(this.output.path), { force: true });
    if (this.progress.isFinished) this.file = await this.reopenFinished();
    if (!this.file) {
      this.progress = this.blank();
      this.file = await this.create(this.partial);
    }
    this.progress = { ...this.progress, successor: this.file.id };
    return this.file;
  }

  private ending(): Buffer {
    return Buffer.from(this.output.format.end?.(this.progress.layout) ?? '');
  }

  private async finish(): Promise<void> {
    await this.close();
    await rm(this.progress.path + PARTIAL, { force: true });
    this.save({ isFinished: true, successor: undefined });
  }

  /** Whether the process died between the rename and the commit that would have recorded it. */
  private async wasInstalled(): Promise<boolean> {
    const { path: target, successor, extent, layout } = this.progress;
    if (successor === undefined || (await idOf(target)) !== successor) return false;
    const file = await OutputFile.open(target);
    try {
      await syncFolder(path.dirname(target));
      if (!this.needsRewrite(layout)) return await file.holds(extent);
      this.noteRewritten(file);
      return true;
    } finally {
      await file.handle.close();
    }
  }

  /** The path was edited during the run: what has been written moves along. */
  private async follow(oldPath: string): Promise<void> {
    await rename(oldPath + PARTIAL, this.partial).catch((error) => {
      if (errorCode(error) !== 'EXDEV') return ifAbsent(error);
      const why = `The path changed after ${oldPath + PARTIAL} was begun on another disk. Move that to ${this.partial}`;
      throw cannotContinue('output_settings_changed', why);
    });
    await rm(rewritePath(oldPath), { force: true });
    await syncFolder(path.dirname(this.partial));
  }

  /** Records that come after the run has ended, such as replayed ones, are added to a copy of its file. */
  private async reopenFinished(): Promise<OutputFile | undefined> {
    const { path: finished, spelling, extent } = this.progress;
    const size = finished === this.output.path ? (await stat(finished).catch(ifAbsent))?.size : undefined;
    if (size === undefined) {
      const holds = `${this.output.path} holds only the records that came after the run had ended`;
      this.context.warn('output_restarted', `${holds}. The others were written to ${finished}.`);
      return undefined;
    }
    await copyFile(finished, this.partial, constants.COPYFILE_FICLONE);
    const file = await OutputFile.open(this.partial);
    if (
      spelling !== this.output.spelling ||
      size !== extent.length + this.ending().length ||
      !(await file.holds(extent))
    ) {
      await file.handle.close();
      await rm(this.partial);
      const why = `More records came for ${finished}, but it or its format has changed since it was written. Move it away`;
      throw cannotContinue('output_changed', why);
    }
    await file.cutBack(extent);
    await syncFolder(path.dirname(finished));
    return file;
  }
}
